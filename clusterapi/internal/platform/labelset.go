package platform

import (
	"maps"
	"slices"
	"strings"
	"unique"
)

// labelSet holds labels once for all the objects that have the same ones. Neither a key nor a value can have "=" or ",".
type labelSet struct{ text unique.Handle[string] }

func newLabelSet(labels map[string]string) labelSet {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		text.WriteString(key + "=" + labels[key] + ",")
	}
	return labelSet{unique.Make(text.String())}
}

func (s labelSet) all(yield func(key, value string) bool) {
	if s == (labelSet{}) {
		return
	}
	for pair := range strings.SplitSeq(s.text.Value(), ",") {
		if key, value, found := strings.Cut(pair, "="); found && !yield(key, value) {
			return
		}
	}
}

// Lookup, Has and Get let a selector match the set.
func (s labelSet) Lookup(key string) (string, bool) {
	for name, value := range s.all {
		if name == key {
			return value, true
		}
	}
	return "", false
}

func (s labelSet) Has(key string) bool {
	_, found := s.Lookup(key)
	return found
}

func (s labelSet) Get(key string) string {
	value, _ := s.Lookup(key)
	return value
}
