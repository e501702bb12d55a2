package planner

import (
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// In a group whose scale-ups are all or nothing, the claims of a burst share one such scale-up. None of them gets a Machine
// while that is open. After its commit they take the Machines as unrequested ones, and after its rollback they all fail.

var awaitingAllNodes = cause.New("the claims get their Machines once all of those have Ready Nodes")

// forClaims reports whether the all-or-nothing scale-up with this ID was opened for claims.
func forClaims(scaleUp string) bool { return strings.HasSuffix(scaleUp, claimsSuffix) }

// sharedByClaims returns the stored all-or-nothing scale-up, if it is for this process's claims, or else nil.
func (v *View) sharedByClaims() *ScaleUp {
	if entry := v.Ledger.AllOrNothing(); entry != nil && forClaims(entry.ID) && entry.Caller == v.Process.Caller {
		return entry
	}
	return nil
}

// goTogether reports whether claims are served by this file. A scale-up that is open ends by the rule under which it began.
func (c claims) goTogether() bool {
	return c.view.sharedByClaims() != nil || c.view.Group.AllOrNothing && !c.view.Ledger.NewMachines.Claims
}

// matchTogether takes the place of match.
func (c claims) matchTogether(waiting []Claim) {
	shared := c.view.sharedByClaims()
	if shared != nil && len(waiting) == 0 && c.clock.reachedOrWake(c.view.Process.Inherited.Add(inheritGrace)) {
		c.rollbacks.oweAll()
	}
	slices.SortStableFunc(waiting, func(a, b Claim) int { return trueFirst(a.Counted, b.Counted) })
	waiting = slices.DeleteFunc(waiting, func(claim Claim) bool {
		if claim.Stage != Idle && c.clock.reachedOrWake(claim.Deadline) {
			c.step.answer(claim.ID, noMachineInTime(c.view.Group.CreateBlocked))
		}
		return claim.Stage == Idle || c.step.answered[claim.ID]
	})
	unserved := c.reuseUnrequested(waiting)

	switch {
	case len(unserved) == 0:
	case shared == nil:
		c.refuse(filter(unserved, func(claim Claim) bool { return claim.Counted }), c.lossError("the claim's replica is gone"))
		c.raiseTogether(c.refuseUntraceable(filter(unserved, func(claim Claim) bool { return !claim.Counted })))
	case shared.State() == RollbackOwed:
		c.refuse(unserved, c.lossError("the scale-up that the claim shared was rolled back"))
	default:
		c.step.blockIfUnexplained(awaitingAllNodes)
		// After a lost reply or a restart, the claims do not know yet that they have replicas.
		stillOpen := c.draft.ledger.hasScaleUp(shared.ID)
		for _, claim := range unserved[:min(length(unserved), shared.Count)] {
			if stillOpen && !claim.Counted {
				c.step.count(claim.ID)
			}
		}
	}
}

// raiseTogether opens one all-or-nothing scale-up for a burst of claims, once no more of them come.
func (c claims) raiseTogether(unserved []Claim) {
	if !c.admit(unserved, commitWhenAllReady) {
		return
	}
	byArrival := func(a, b Claim) int { return a.Asked.Compare(b.Asked) }
	first, last := slices.MinFunc(unserved, byArrival).Asked, slices.MaxFunc(unserved, byArrival).Asked
	if !c.clock.reachedOrWake(earlier(last.Add(burstPause), first.Add(longestBurst))) {
		return
	}
	if n := c.setAside(unserved); n > 0 {
		c.scaleUps.raiseAllOrNothing(c.scaleUps.newScaleUp(c.view.Process.NewID+claimsSuffix, n))
	}
}
