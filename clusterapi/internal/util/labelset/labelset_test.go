package labelset

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestLabelSetMatchesAsAMapDoes(t *testing.T) {
	plain := labels.Set{"a": "", "b/c": "d", "bc": "b"}
	for _, text := range []string{"a", "a=", "a=b", "b", "!b", "b/c=d", "c=d", "bc in (b)", "bc!=b", "d"} {
		selector, err := labels.Parse(text)
		if err != nil || selector.Matches(New(plain)) != selector.Matches(plain) || selector.Matches(Set{}) != selector.Matches(labels.Set{}) {
			t.Errorf("%q matches differently (%v)", text, err)
		}
	}
}
