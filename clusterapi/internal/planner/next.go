package planner

import (
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Next decides what to do for a group at now. The states that it moves transactions through are in states.go.
//
// Its stages share one draft of the ledger and the replica count, so each sees what the earlier ones changed, and all of
// it goes out as one write. A Machine gets only the first edit that is asked for it, and a request only the first answer.
func Next(v View, now time.Time) Step {
	if v.atRest() {
		return Step{}
	}
	p := newPlan(v, now)
	scaleUps, rollbacks, scaleDowns := p.scaleUps(), p.rollbacks(), p.scaleDowns()
	claims, decrements, marks, bookings := p.claims(), p.decrements(), p.marks(), p.bookings()

	// First answer the requests that the stored state already meets. This is how a write whose reply was lost is found
	// to have landed. Any later, and the request could be served twice, or refused for a pause that began since.
	scaleUps.acknowledge()
	rollbacks.acknowledge()
	scaleDowns.acknowledge()
	claims.acknowledge()

	if err := p.view.frozen(); err != nil {
		p.refuseRequests(err)
		return p.result()
	}

	// Until it is certain whether the last change of the count stands, no request may be refused, and no mark come off.
	if p.view.Group.Relay != RelayNone {
		return p.finishRelay()
	}

	// No stage may act on a scale-up that another writer's count has superseded, or it would subtract from that count.
	if !yieldToOtherWriter(&p.draft) {
		return p.result()
	}

	// This recounts the draft, which every later stage relies on. It also closes what has succeeded before anything
	// can give it up, and resets the backoff before a failure in this same step starts a new one.
	scaleUps.commit()

	// Next come the stages that give replicas up, with the callers' requests first. Say that a caller withdraws a
	// vacancy because it has failed. If giveUpFailed had already taken that one, withdraw would give up another as well.
	rollbacks.abort()
	rollbacks.withdraw()
	scaleDowns.serve()
	// A failure starts the backoff here, before claims.serve or scaleUps.start could add replicas to a failing group.
	rollbacks.giveUpFailed()
	// This follows the stages above, because it passes over a Machine that one of them is editing. It precedes those
	// that use owed replicas, so that a retry takes a marked replica over and does not add another.
	rollbacks.oweMarked()
	// These forgive what cannot be given back, so they need all that is owed. They precede decrements.lower, which
	// marks every Machine that is still owed.
	rollbacks.keepPart()
	bookings.keepBusy()
	rollbacks.keepJoined()
	rollbacks.writeOff()

	// Claims are matched with the replicas that are left. A claim that is giving up is answered only in a step that
	// has changed nothing so far, so this follows the stages that may have started its rollback.
	claims.serve()

	// A lowered decrement holds back both a scale-up and the next decrement. Closing it first lets them go in this write.
	decrements.finish()
	// This needs a decrement that is still open after finish, and not one that decrements.lower is only about to write.
	marks.markLateMachines()

	// A scale-up takes over owed replicas, so it must see them before decrements.lower gives them back. Otherwise the
	// platform would delete a Machine only to make another.
	scaleUps.start()
	// This is the last stage to change the count, so that its safety check sees every edit and request of this step.
	decrements.lower()

	// Only now is it settled which marks a transaction accounts for, and whether the platform has a choice to make.
	marks.removeUnaccounted()
	marks.removeLeftovers()
	// Likewise for which Nodes are still in an all-or-nothing scale-up. Those that have just committed are released after the write.
	bookings.update()
	// The backoff is kept while a scale-up is open, including one that this step has opened.
	p.draft.expireBackoff()

	step := p.result()
	step.Write = p.draft.write()
	return step
}

// atRest reports whether there is plainly nothing to decide, as holds of most groups most of the time.
func (v *View) atRest() bool {
	for i := range v.Machines {
		m := &v.Machines[i]
		if m.OurMarkID != "" || m.LeftoverMark && v.Process.ReplacesProvider || m.Booking.Unreleased() {
			return false
		}
	}
	return v.Requests.empty() && v.Ledger.empty() && !v.Group.Paused.Holds() && v.Group.RestoredBy == "" && v.Group.Relay == RelayNone && !v.mayHaveLostDecrement()
}

// frozen returns an error if nothing may be written to the group.
func (v *View) frozen() error {
	switch {
	case v.Group.Unusable.Holds():
		return fmt.Errorf("%w: %s", txn.ErrUnusable, v.Group.Unusable)
	case v.Group.Paused.Holds():
		return fmt.Errorf("%w: %s", txn.ErrPaused, v.Group.Paused)
	}
	return nil
}

// plan owns the working state of one call of Next, and hands each group of stages the parts that it needs.
type plan struct {
	view     View
	machines machineIndex
	clock    clock
	draft    draft
	step     stepBuilder
}

func newPlan(v View, now time.Time) *plan {
	p := &plan{view: v, clock: clock{now: now}, step: newStepBuilder()}
	p.machines = indexMachines(&p.view)
	p.draft = newDraft(&p.view, &p.clock)
	return p
}

func (p *plan) scaleUps() scaleUps {
	return scaleUps{view: &p.view, clock: &p.clock, draft: &p.draft, step: &p.step}
}

func (p *plan) rollbacks() rollbacks {
	return rollbacks{view: &p.view, clock: &p.clock, draft: &p.draft, step: &p.step}
}

func (p *plan) scaleDowns() scaleDowns {
	return scaleDowns{view: &p.view, machines: p.machines, clock: &p.clock, draft: &p.draft, step: &p.step, rollbacks: p.rollbacks()}
}

func (p *plan) claims() claims {
	return claims{
		view: &p.view, machines: p.machines, clock: &p.clock, draft: &p.draft, step: &p.step,
		scaleUps: p.scaleUps(), rollbacks: p.rollbacks(),
	}
}

func (p *plan) decrements() decrements {
	return decrements{view: &p.view, machines: p.machines, clock: &p.clock, draft: &p.draft, step: &p.step}
}

func (p *plan) marks() marks {
	return marks{view: &p.view, clock: &p.clock, draft: &p.draft, step: &p.step}
}

func (p *plan) bookings() bookings {
	return bookings{view: &p.view, clock: &p.clock, draft: &p.draft, step: &p.step}
}

// result returns the Step so far, without its write.
func (p *plan) result() Step {
	step := p.step.built
	step.Notes = p.draft.notes
	step.Wake = p.clock.wake
	return step
}

// refuseRequests answers the requests of a frozen group with err. Aborts are left waiting. So is a claim that already
// has a replica, if the group is only paused, since it can go on afterwards.
func (p *plan) refuseRequests(err error) {
	onlyPaused := !p.view.Group.Unusable.Holds()
	if onlyPaused {
		p.step.block(p.view.Group.Paused)
	}
	// A request for which a count has been announced waits too, since that count may yet land.
	undecided := p.view.Group.Relay.Undecided()
	for _, resize := range p.view.Requests.Resizes {
		if announced := undecided && resize.Sent != (Revision{}); !announced {
			p.step.answer(resize.ID, err)
		}
	}
	for _, removal := range p.view.Requests.Removals {
		if announced := undecided && p.scaleDowns().isNamed(removal); !announced {
			p.step.answer(removal.ID, err)
		}
	}
	for _, claim := range p.view.Requests.Claims {
		hasReplica := claim.Counted || p.machines.byClaim[claim.ID] != nil
		waitsOutPause := onlyPaused && hasReplica && claim.Stage != GivingUp
		if claim.Stage != Idle && !waitsOutPause {
			p.step.answer(claim.ID, err)
		}
	}
}
