// Package labelset stores a set of labels once for all the objects that have the same ones.
package labelset

import (
	"maps"
	"slices"
	"strings"
	"unique"
)

// Set is an immutable set of labels that a selector can match. Equal sets share their memory, and can be compared with ==.
// The zero Set is empty.
type Set struct{ text unique.Handle[string] }

// New returns the set of these labels. Neither a key nor a value may contain "=" or ",".
func New(labels map[string]string) Set {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		text.WriteString(key + "=" + labels[key] + ",")
	}
	return Set{unique.Make(text.String())}
}

// All iterates over the labels in the order of their keys.
func (s Set) All(yield func(key, value string) bool) {
	if s == (Set{}) {
		return
	}
	for pair := range strings.SplitSeq(s.text.Value(), ",") {
		if key, value, found := strings.Cut(pair, "="); found && !yield(key, value) {
			return
		}
	}
}

// Lookup returns the value of a label, and whether the set has it.
func (s Set) Lookup(key string) (string, bool) {
	for name, value := range s.All {
		if name == key {
			return value, true
		}
	}
	return "", false
}

// Has reports whether the set has a label with this key.
func (s Set) Has(key string) bool {
	_, found := s.Lookup(key)
	return found
}

// Get returns the value of a label, or "" if the set lacks it.
func (s Set) Get(key string) string {
	value, _ := s.Lookup(key)
	return value
}
