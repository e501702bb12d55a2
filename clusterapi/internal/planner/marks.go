package planner

import (
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// marks holds the stages that look after the delete marks of Machines that are in no transaction.
// Those marks are all that steers the platform's choice, so none comes off while it may be choosing.
type marks struct {
	view  *View
	clock *clock
	draft *draft
	step  *stepBuilder
}

var markStillNeeded = cause.Define("the mark on Machine %s stays until the MachineSet has acted on its replica count")

// removeUnaccounted takes off marks of ours that no transaction accounts for, such as those
// of a dropped scale-down or one whose write landed late.
func (k marks) removeUnaccounted() {
	editsBefore := k.step.editCount()
	anyUnclaimed := false
	for _, m := range k.draft.unaccountedMarks() {
		if m.HasDeleteMark && k.draft.platformMayBeChoosing() {
			k.step.blockIfUnexplained(markStillNeeded.With(m.Name))
			continue
		}
		k.step.edit(Unmark, m, "")
		anyUnclaimed = anyUnclaimed || m.Claim == ""
	}
	if k.step.editCount() == editsBefore || k.draft.changed {
		return
	}

	// Say that we send a decrement for the owed Machine c, and that the request hangs. Then c joins, so it leaves the
	// rollback and we unmark it. If the decrement landed after that, the platform could remove any Machine. The same goes
	// for a decrement from another process, which counts the replicas differently. Only a write that changes the group
	// makes that request conflict, and this step has none so far. So we move a deadline by a millisecond.
	for i := range k.draft.ledger.ScaleUps {
		entry := &k.draft.ledger.ScaleUps[i]
		if entry.State() == RollbackOwed || anyUnclaimed {
			entry.Deadline = entry.Deadline.Add(time.Millisecond)
			k.draft.changed = true
			return
		}
	}
}

// markLateMachines marks the Machines that the platform has made for replicas that were already given back.
//
// Say that we give back a replica that has no Machine, and that the MachineSet controller, whose cache is
// behind, then makes Machine d for it. Once that controller sees the lower count it has a Machine too many.
// If d has joined by then, nothing but a mark tells it from the Machines that run pods.
func (k marks) markLateMachines() {
	decrement := &k.draft.ledger.Decrement
	id, since := decrement.ID, decrement.Lowered.Add(-createWait/2)
	switch {
	case k.view.Group.Rollout.Holds():
		return
	case k.view.mayHaveLostDecrement():
		id, since = k.view.Process.NewID, time.Time{}
	case !decrement.State().Lowered() || !k.draft.ownsDecrement():
		return
	}
	live := k.draft.inventory.Live
	alreadyMarked := countIf(k.draft.unaccountedMarks(), func(m *Machine) bool { return m.HasDeleteMark })
	extra := length(live) - k.draft.replicas - alreadyMarked
	if extra <= 0 {
		return
	}
	pending := k.draft.inventory.pendingByMachine()
	for _, m := range live {
		// The decrement waited until no Machine had been made for createWait, unless every replica had one.
		late := m.Created.After(since)
		_, isPending := pending[m.Name]
		unused := !m.Joined && !m.Ready && m.Claim == "" && !isPending
		if extra > 0 && late && unused && m.OurMarkID == "" {
			k.step.edit(Mark, m, id)
			extra--
		}
	}
}

// mayHaveLostDecrement reports whether the controller has yet to act on a decrement of ours that the ledger does not
// have, as when someone has wiped that. The count is then still ours, and lower than the number of Machines.
func (v *View) mayHaveLostDecrement() bool {
	g := &v.Group
	return !v.Ledger.Busy() && g.OtherWriter == "" && g.Lagging.Holds() && length(v.Machines) > g.Replicas
}

// leftoverWait is how long the previous provider's mark must have been there with no decrement to follow it.
const leftoverWait = 30 * time.Second

// removeLeftovers takes off the delete marks that the previous provider left. That provider marks a Machine and
// lowers replicas in two writes. If it stopped between them, the mark stays on a Machine that may be busy again by now,
// and would block every scale-down of ours. If it did lower replicas, the mark stays until the platform has acted on it.
func (k marks) removeLeftovers() {
	if !k.view.Process.ReplacesProvider || k.draft.ledger.Decrement.State() != Closed || k.draft.platformMayBeChoosing() {
		return
	}
	for _, m := range k.draft.inventory.Live {
		if m.LeftoverMark && !m.Paused && !k.step.edited[m.Name] && k.clock.reachedOrWake(m.LeftoverSeen.Add(leftoverWait)) {
			message := "took the delete mark off Machine " + m.Name + ": the previous provider had set it, and had not lowered replicas"
			k.step.add(Edit{Op: ClearLeftover, Machine: m.Name, Note: txn.Note{Reason: txn.LeftoverRemoved, Message: message}})
		}
	}
}
