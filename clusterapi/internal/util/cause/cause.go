// Package cause says why something holds, such as why a group is paused, as a value and not as a sentence.
//
// A package declares its causes as it would declare sentinel errors. Code that decides asks whether a
// cause holds, or which kind it is. Only code that talks to a person asks for its text:
//
//	var clusterPaused = cause.Define("Cluster %s is paused")
//
//	group.Paused = clusterPaused.With(cluster.Name)
//	if group.Paused.Holds() { ... }
//	fmt.Println(group.Paused)
package cause

import (
	"fmt"
	"unique"
)

// Kind is one reason for which something can hold. Two kinds differ even if they have the same text.
type Kind struct{ format string }

// Define declares a kind. Its text has one %s or %q for each argument that [Kind.With] will be given.
func Define(format string) *Kind { return &Kind{format} }

// New declares a kind that has no arguments, and returns its only cause.
func New(text string) Cause { return Define("%s").With(text) }

// maxArguments keeps details comparable, which a slice would not be.
const maxArguments = 4

type details struct {
	kind      *Kind
	count     int
	arguments [maxArguments]string
}

// With returns a cause of this kind. The arguments, at most four, are particulars such as the name of a Machine.
func (k *Kind) With(arguments ...string) Cause {
	d := details{kind: k, count: len(arguments)}
	copy(d.arguments[:d.count], arguments)
	return Cause{unique.Make(d)}
}

// Cause is a kind with its particulars. The zero Cause means that the thing does not hold.
// Causes can be compared with ==, and cmp.Or returns the first that holds.
type Cause struct{ details unique.Handle[details] }

// Holds reports whether there is a cause.
func (c Cause) Holds() bool { return c != Cause{} }

// Is reports whether c is of this kind.
func (c Cause) Is(k *Kind) bool { return c.Holds() && c.details.Value().kind == k }

// Equal is ==, for go-cmp.
func (c Cause) Equal(other Cause) bool { return c == other }

// String returns the text for a person, or "" for the zero Cause.
func (c Cause) String() string {
	if !c.Holds() {
		return ""
	}
	d := c.details.Value()
	arguments := make([]any, d.count)
	for i := range arguments {
		arguments[i] = d.arguments[i]
	}
	return fmt.Sprintf(d.kind.format, arguments...)
}
