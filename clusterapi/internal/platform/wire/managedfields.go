package wire

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// WritersOf returns the entries of an object's managedFields that own the field at this path. An entry of another shape owns nothing.
func WritersOf(u *unstructured.Unstructured, path ...string) (entries []Fields) {
	for _, entry := range Objects(FieldsOf(u).Object("metadata"), "managedFields", func(f Fields) Fields { return f }) {
		owned := entry.Object("fieldsV1")
		for _, name := range path {
			owned = owned.Object("f:" + name)
		}
		if owned.values != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// LastWritten returns a time since which the field at this path has not changed, or zero if that is unknown.
// A condition's own timestamp will not do: it stands still when only the reason changes.
func LastWritten(u *unstructured.Unstructured, path ...string) (last time.Time) {
	for _, entry := range WritersOf(u, path...) {
		at, err := time.Parse(time.RFC3339, entry.Text("time"))
		if err != nil {
			return time.Time{}
		}
		// The timestamp leaves out the fraction of its second.
		at = at.Add(time.Second)
		if at.After(last) {
			last = at
		}
	}
	return last
}
