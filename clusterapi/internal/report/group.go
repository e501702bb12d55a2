package report

import (
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Group remembers what has been reported of one group. It is not safe for concurrent use.
type Group struct {
	reporter *Reporter
	// ongoing holds the notes that were true of the group at the last look.
	ongoing []txn.Note
	// refusal is the note on the last write that was turned down, until one succeeds.
	refusal txn.Note
	// unconfirmed is the last write that returned an error, until one succeeds.
	unconfirmed *unconfirmedWrite
}

type unconfirmedWrite struct {
	write planner.Write
	notes []txn.Note
}

// ForGroup returns an empty memory for one group.
func (r *Reporter) ForGroup() Group { return Group{reporter: r} }

// Ongoing takes all that is true of the group now, and reports those notes that were not true at the last call.
func (g *Group) Ongoing(group *platform.Scalable, notes []txn.Note) {
	before := g.ongoing
	g.ongoing = notes
	for _, n := range notes {
		if !slices.Contains(before, n) {
			g.reporter.Report(group, n)
		}
	}
}

// Written reports what a write to the group has done.
func (g *Group) Written(group *platform.Scalable, notes []txn.Note) {
	g.unconfirmed, g.refusal = nil, txn.Note{}
	g.reporter.Report(group, notes...)
}

// MaybeWritten keeps the notes of a write that returned an error. If only its reply was lost, [Group.Confirm] reports them.
func (g *Group) MaybeWritten(write planner.Write, notes []txn.Note) {
	g.unconfirmed = &unconfirmedWrite{write, notes}
}

// Confirm reports the notes of such a write if this version of the group shows that it has landed.
func (g *Group) Confirm(group *platform.Scalable) {
	u := g.unconfirmed
	if u == nil || u.write.Replicas != group.Replicas {
		return
	}
	sent, sentErr := u.write.Ledger.Encode()
	stored, storedErr := group.Ledger().Encode()
	if sentErr == nil && storedErr == nil && sent == stored {
		g.unconfirmed = nil
		g.reporter.Report(group, u.notes...)
	}
}

// Refused reports, once, that admission or a missing right turns our writes down.
// unrecovered is the failure of a Machine whose replacement waits for the write, if there is one.
func (g *Group) Refused(group *platform.Scalable, err error, unrecovered txn.Failure) {
	note := txn.Note{Reason: txn.WriteRefused, Message: safetext.Clean(err.Error()) + "; what is open stays open, and is retried"}
	if unrecovered.Class != "" {
		note.Message += "; a Machine that failed with " + unrecovered.Error() + " is not replaced meanwhile, unless you delete it"
	}
	if note != g.refusal {
		g.refusal = note
		g.reporter.Report(group, note)
	}
}
