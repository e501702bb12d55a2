package wire

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestListIsReadWholeOrNotAtAll(t *testing.T) {
	const list = `{"apiVersion":"v1","items":[{"spec":{"replicas":3}},{"spec":{"replicas":4}}],"kind":"List","metadata":{"continue":"c","resourceVersion":"7"}}`
	var sum int64
	add := func(u *unstructured.Unstructured) {
		n, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
		sum += n
	}
	if meta, err := ReadList(strings.NewReader(list), add); err != nil || sum != 7 || meta.Continue != "c" || meta.ResourceVersion != "7" {
		t.Errorf("got %d replicas, %+v and %v", sum, meta, err)
	}
	broken := []string{`{"kind":"Status"}`, `[]`, `{"items":{}}`, `{"items":[7]}`, `<html>`}
	for cut := range len(list) {
		broken = append(broken, list[:cut])
	}
	for _, text := range broken {
		if _, err := ReadList(strings.NewReader(text), add); err == nil {
			t.Errorf("%s passed for a list", text)
		}
	}
}
