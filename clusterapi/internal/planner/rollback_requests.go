package planner

import (
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// This file has the rollbacks that a caller asks for: an Abort, and a Resize with a negative Delta.

// acknowledge answers the aborts that have nothing left to undo.
func (r rollbacks) acknowledge() {
	for _, abort := range r.view.Requests.Aborts {
		if r.mayStillLand(abort.Sent) || r.view.Ledger.hasScaleUp(abort.ID) {
			continue
		}
		if _, share := mergedShare(r.draft, abort.ID); share == 0 {
			r.step.answer(abort.ID, r.mergedByEarlierProcess())
		}
	}
}

// mayStillLand reports whether a write that was sent against this revision could yet be accepted.
//
// Say that a caller gives up while its increment is in flight. The ledger shows nothing to roll back, but the increment
// could land a moment later. So the abort stays until the group has changed in a way that makes that write conflict.
func (r rollbacks) mayStillLand(sent Revision) bool {
	group := &r.view.Group
	if group.Relay.Undecided() && sent != (Revision{}) {
		return true
	}
	return sent.ResourceVersion == group.ResourceVersion || sent.Generation == group.Generation && !r.clock.reachedOrWake(sent.Until)
}

// mergedByEarlierProcess returns an error if the ledger has a merged scale-up whose parts this process never saw.
// An ID that the ledger lacks may then be one of those parts, and so may not be finished after all.
func (r rollbacks) mergedByEarlierProcess() error {
	for _, scaleUp := range r.view.Ledger.ScaleUps {
		if !scaleUp.mergedFor(r.view.Process.Caller) {
			continue
		}
		sawParts := slices.ContainsFunc(r.view.Process.Opened, func(o ScaleUp) bool { return !o.Started.After(scaleUp.Started) })
		if !sawParts {
			return fmt.Errorf("%w: an earlier process has merged transactions into %s, and this may be one of them", txn.ErrSuperseded, scaleUp.ID)
		}
	}
	return nil
}

// abort makes all that is pending of a scale-up owed.
func (r rollbacks) abort() {
	for _, abort := range r.view.Requests.Aborts {
		scaleUp := r.draft.ledger.scaleUp(abort.ID)
		if scaleUp == nil {
			r.abortMerged(abort.ID)
		} else if scaleUp.State() == ScaleUpOpen {
			r.oweWhole(scaleUp)
		}
	}
	if r.draft.changed {
		r.draft.recountAndClose()
	}
}

// abortMerged takes a request's own share out of a merged scale-up, and makes that owed. It does so for one request in a
// step, since the next one's share depends on this one's being gone.
func (r rollbacks) abortMerged(id string) {
	holder, share := mergedShare(r.draft, id)
	if share == 0 || len(r.draft.requests) > 0 || len(r.draft.ledger.ScaleUps) >= maxStoredScaleUps {
		return
	}
	holder.Count -= share
	r.openOwed(id, share, holder.Started)
	r.draft.requests = append(r.draft.requests, id)
}

// withdraw serves the resizes that give up vacancies: first those of our scale-ups, then any others down to the
// group's minimum.
func (r rollbacks) withdraw() {
	for _, resize := range r.view.Requests.Resizes {
		if resize.Delta > 0 || r.step.answered[resize.ID] {
			continue
		}
		if err := resize.refusal(&r.view.Group, r.clock); err != nil {
			r.step.answer(resize.ID, err)
			continue
		}
		if len(r.draft.ledger.ScaleUps) >= maxScaleUps && !mergeOldest(r.draft) {
			continue // The entries that this write adds can be merged in the next step, which makes room.
		}
		ours, unowned := r.vacanciesFor(resize)
		if len(ours) == 0 && unowned == 0 {
			if givenUpInThisStep := r.view.Ledger.AllOrNothing() != nil && r.draft.changed; !givenUpInThisStep {
				r.step.answer(resize.ID, nil)
			}
			continue
		}
		if r.draft.ledger.AllOrNothing() != nil {
			r.giveUp(ours...) // The next step finds no vacancy left to give up, and answers.
			continue
		}
		for _, replica := range ours {
			r.backOffIfFailed(replica)
		}
		r.oweUnder(resize.ID, ours, unowned)
		r.draft.requests = append(r.draft.requests, resize.ID)
	}
}

// vacanciesFor picks the vacancies that a resize gives up: some of our scale-ups, and a number that no scale-up has.
func (r rollbacks) vacanciesFor(resize Resize) (ours []PendingReplica, unowned int32) {
	ours = r.draft.ourPending(func(replica PendingReplica) bool { return replica.vacant() && !replica.owed() })
	ours = ours[max(0, len(ours)+int(resize.Delta)):]
	// The other vacancies would need an entry of their own, which cannot stand beside an all-or-nothing one.
	if resize.Own || r.draft.ledger.AllOrNothing() != nil {
		return ours, 0
	}
	inventory := r.draft.inventory
	stillWanted := -resize.Delta - length(ours)
	aboveMinimum := r.draft.replicas - length(inventory.Pending) - r.view.Group.Min
	return ours, max(0, min(stillWanted, inventory.unownedVacancies(), aboveMinimum, r.draft.ledger.replicaRoom()))
}
