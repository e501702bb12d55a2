package planner

import (
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// claims holds the stage that gives each claim a Machine of its own, and takes it back.
//
// The ledger does not name claims, so that it stays small in a burst. It holds as many replicas as there are claims,
// and a claim finds its Machine by label. A claim that asks again after a restart takes one of the replicas left over.
type claims struct {
	view      *View
	machines  machineIndex
	clock     *clock
	draft     *draft
	step      *stepBuilder
	scaleUps  scaleUps
	rollbacks rollbacks
}

// acknowledge answers the claims whose Machine is already what they wait for.
func (c claims) acknowledge() {
	pending := c.draft.inventory.pendingByMachine()
	for _, claim := range c.view.Requests.Claims {
		m := c.machines.byClaim[claim.ID]
		if m == nil || pending[m.Name].Failed(c.clock.now) || c.releaseMayBeInFlight(claim, m) {
			continue
		}
		// A claim that is giving up keeps a Machine that has joined after all.
		wantsNode := claim.Stage == Launching || claim.Stage == GivingUp && !claim.Unwanted
		isNode := m.ProviderID != "" && !m.NodeCreated.IsZero()
		if claim.Stage == Binding || wantsNode && isNode {
			c.step.deliver(claim.ID, m)
		}
	}
}

// releaseMayBeInFlight reports whether an earlier try of the claim may have sent a Release that can still land on m.
//
// Say that a claim gives up Machine c, that the write hangs, and that the claim then asks again. It finds its label
// still on c. If we answered with c and the old write landed afterwards, c would be rolled back under the claim.
// So serve first touches c, which makes the old write conflict.
func (c claims) releaseMayBeInFlight(claim Claim, m *Machine) bool {
	stored := &c.view.Ledger
	boundByEarlierTry := claim.Stage != Idle && claim.Machine == ""
	return boundByEarlierTry && m.OurMarkID == "" && len(stored.ScaleUps) > 0 && stored.NewMachines.Includes(m)
}

// serve moves every claim on, and rolls back the replicas that no claim wants.
func (c claims) serve() {
	pending := c.draft.inventory.pendingByMachine()
	var waiting, adopting, leaving []Claim
	for _, claim := range c.view.Requests.Claims {
		m := c.machines.byClaim[claim.ID]
		switch {
		case claim.Stage == GivingUp && !c.step.answered[claim.ID]:
			leaving = append(leaving, claim)
		case m != nil && c.releaseMayBeInFlight(claim, m) && !m.Paused && !pending[m.Name].Failed(c.clock.now):
			c.step.edit(Touch, m, "resumed")
		case m != nil:
			c.failIfDue(claim, m, pending[m.Name])
		case claim.Stage == Launching, claim.Stage == Binding && claim.Resumed:
			c.step.answer(claim.ID, c.lossError("the Machine was removed before it was a Node"))
		case claim.Stage == Binding && claim.Adopt != "":
			adopting = append(adopting, claim)
		case claim.Stage == Binding, claim.Counted:
			waiting = append(waiting, claim)
		}
	}

	// A claim that has pods waiting comes before one that was made only to adopt a Machine.
	var spare []PendingReplica
	if c.goTogether() {
		c.matchTogether(waiting)
	} else {
		spare = c.match(waiting)
	}
	for _, claim := range adopting {
		c.adopt(claim)
	}

	returningSpare := len(spare) > 0 && c.clock.reachedOrWake(c.view.Process.Inherited.Add(inheritGrace))
	if len(leaving) > 0 {
		progress := rollbackProgress{
			returningSpare: returningSpare,
			vacanciesWait:  riskIn(c.view, c.draft.inventory).fromGivingBackVacancy(),
		}
		for _, claim := range leaving {
			c.leave(claim, pending, progress)
		}
	}
	if returningSpare {
		if len(leaving) == 0 {
			c.draft.backOff(spare[0].ScaleUp.ID, txn.Failure{Class: txn.Timeout, Message: "a claim ended before it had a Machine"})
		}
		c.rollbacks.giveUp(spare...)
	}
}

// failIfDue fails a claim whose Machine has failed or is late. The replica is zero if that Machine is in no scale-up.
func (c claims) failIfDue(claim Claim, m *Machine, replica PendingReplica) {
	if claim.Stage == Idle {
		return
	}
	deadline := later(later(claim.Deadline, m.AllowedUntil), m.Created.Add(c.view.Group.JoinTimeout))
	failure, failsAt := replica.Failure, replica.FailsAt
	if replica.Machine == nil && c.view.canFail(m) {
		failure, failsAt = c.view.Prognosis(m, InScaleUp, deadline)
	}
	switch {
	case !failsAt.IsZero() && c.clock.reachedOrWake(failsAt):
		c.step.answer(claim.ID, failure)
	case c.clock.reachedOrWake(deadline):
		c.step.answer(claim.ID, noNodeInTime(m))
	}
}

// lossError explains why a claim's replica is no longer there: by the group's last failure, or else in the given words.
func (c claims) lossError(what string) error {
	if backoff := &c.draft.ledger.Backoff; backoff.Active(c.clock.now) {
		return backoff.Failure
	}
	return fmt.Errorf("%w: %s", txn.ErrSuperseded, what)
}

// rollbackProgress is what all the claims that are giving up need to know of this step's rollbacks.
type rollbackProgress struct {
	// returningSpare is set if this step gives up the replicas that no claim wants.
	returningSpare bool
	// vacanciesWait is set if an owed vacancy cannot be given back until its Machine appears.
	vacanciesWait bool
}

// leave undoes a claim that is giving up: the label first, then the replica.
// If its Machine has failed, rollbacks.giveUpFailed has already begun that, and this only answers once the replica is given back.
func (c claims) leave(claim Claim, pending map[string]PendingReplica, progress rollbackProgress) {
	m := c.machines.byClaim[claim.ID]
	hadReplica := claim.Counted || m != nil
	// The failure counts once, however long the rollback takes.
	alreadyCounted := c.draft.ledger.Backoff.Until.After(claim.Asked)
	if claim.Failure.Class != "" && hadReplica && !alreadyCounted {
		c.draft.backOff(claim.ID, claim.Failure)
	}
	if m != nil && c.releaseMachine(claim, m, pending) {
		return
	}

	// A vacancy that waits for its Machine may wait for long, and must not keep the claim from trying another group.
	worthWaitingFor := func(r PendingReplica) bool { return r.GivenUp() && (r.hasMachine() || !progress.vacanciesWait) }
	rollingBack := progress.returningSpare || len(c.draft.ourPending(worthWaitingFor)) > 0
	nothingToUndo := !hadReplica && claim.Failure.Class == ""
	switch {
	case c.draft.changed:
		// An answer must rest on what is stored, so the claim waits for the step after this write.
	case !rollingBack || nothingToUndo:
		c.step.answer(claim.ID, nil)
	case c.view.Group.Rollout.Holds() && !progress.returningSpare:
		c.step.answer(claim.ID, fmt.Errorf("%w: %s", txn.ErrExpired, c.view.Group.Rollout))
	}
}

// releaseMachine takes a claim off its Machine, and reports whether that is called for. It is not if the Machine's
// scale-up has committed. Such a Machine keeps the label, and is later removed as an orphan.
func (c claims) releaseMachine(claim Claim, m *Machine, pending map[string]PendingReplica) bool {
	if replica, isPending := pending[m.Name]; isPending {
		c.rollbacks.giveUp(replica)
		return true
	}
	adopted := claim.Adopt != ""
	if m.Joined && !adopted {
		return false
	}
	// The Machine was there without the claim, or its scale-up was superseded. Its replica is not ours to take back.
	op := c.view.Group.unbindOp(m)
	if adopted && !c.view.Group.Enrolled {
		op = Disown // The Machine is older than the enrolment that is yet to come.
	}
	c.step.edit(op, m, "")
	return true
}

// unbindOp returns the edit that takes a claim off a Machine that stays. One from before the enrolment
// keeps the member label, without which it would pass for one to leave alone.
func (g *Group) unbindOp(m *Machine) Op {
	if g.Enrolled && !g.SinceEnrolment.Includes(m) {
		return Disown
	}
	return Unbind
}
