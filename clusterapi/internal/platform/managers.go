package platform

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// writersOf returns the entries of an object's managedFields that own the field at this path.
func writersOf(u *unstructured.Unstructured, path ...string) (owners []fields) {
	ignored := new(error) // An entry of another shape owns nothing.
	for _, entry := range objects(fieldsOf(u, ignored).object("metadata"), "managedFields", func(f fields) fields { return f }) {
		owned := entry.object("fieldsV1")
		for _, name := range path {
			owned = owned.object("f:" + name)
		}
		if owned.values != nil {
			owners = append(owners, entry)
		}
	}
	return owners
}

// ledgerRestoredBy names whoever has last changed the ledger annotation, unless that was us.
//
// A ledger from a backup can agree with the group in its UID, its replica count and its generation. Only the
// API server's record of who wrote it tells it from a live one. A tool that writes back the value that it
// has just read changes nothing, and so does not become an owner.
func ledgerRestoredBy(u *unstructured.Unstructured) (manager string) {
	for _, entry := range writersOf(u, "metadata", "annotations", wellknown.LedgerAnnotation) {
		if manager = safetext.Clean(entry.text("manager")); manager == wellknown.FieldManager {
			return ""
		}
	}
	return manager
}

// statusWritten returns a time since which an object's status has not changed, or zero if that is unknown.
// A condition's own timestamp will not do: it stands still when only the reason changes.
func statusWritten(u *unstructured.Unstructured) (last time.Time) {
	for _, entry := range writersOf(u, "status") {
		at, err := time.Parse(time.RFC3339, entry.text("time"))
		if err != nil {
			return time.Time{}
		}
		// The timestamp leaves out the fraction of its second.
		if at = at.Add(time.Second); at.After(last) {
			last = at
		}
	}
	return last
}
