package watchcache

import (
	"slices"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

func TestStoreNeverGoesBackOrResurrects(t *testing.T) {
	s := newStore(func(n *Node) []indexKey { return []indexKey{{byProviderID, n.ProviderID}} }, func(*Node) {})
	version := func(namespace, rv string) *Node {
		return &Node{Meta: platform.Meta{Namespace: namespace, Name: "n", UID: "u", ResourceVersion: rv}, ProviderID: "id-" + rv}
	}
	holds := func(when string, want ...string) {
		t.Helper()
		var got []string
		for _, n := range s.all() {
			got = append(got, n.ResourceVersion)
			if found := s.lookup(byProviderID, n.ProviderID); len(found) != 1 || found[0] != n {
				t.Errorf("%s: the index has %v for %s", when, found, n.ProviderID)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) || len(s.indexed) != len(want) {
			t.Errorf("%s: got the versions %v and %d index entries, want %v", when, got, len(s.indexed), want)
		}
	}

	s.put(version("a", "9"))
	s.refresh(version("a", "11"))
	s.put(version("a", "10"))
	holds("the watch is behind our write", "11")

	s.remove(key{Namespace: "a", Name: "n"})
	s.refresh(version("a", "12"))
	holds("a reply comes after the deletion")

	s.put(version("a", "20"))
	s.put(version("b", "21"))
	s.replace("a", nil)
	holds("one namespace is listed again", "21")
}
