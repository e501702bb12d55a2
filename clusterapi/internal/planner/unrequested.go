package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// An unrequested Machine is one that no claim asked for: the platform made it in a rollout,
// or in the place of one that was deleted. A claim takes it with no change of replicas.

// Why a claim cannot take a Machine. Each text follows the Machine's name.
var (
	machineGone       = cause.New("is gone")
	machineClaimed    = cause.New("serves another claim")
	machineLeaving    = cause.New("is on its way out")
	machineUnwritable = cause.New("cannot be written")
	machineTooNew     = cause.New("is as new as an open scale-up")
)

var replacementComing = cause.New("the platform is about to replace a Machine")

// untakable says why a claim cannot take m as it is, outside a scale-up.
func untakable(l *Ledger, m *Machine) cause.Cause {
	switch {
	case m.Claim != "":
		return machineClaimed
	case m.Deleting(), m.HasDeleteMark, m.OurMarkID != "", l.Decrement.names(m.Name):
		return machineLeaving
	case !m.writable():
		return machineUnwritable
	case len(l.ScaleUps) > 0 && l.NewMachines.Includes(m):
		// With a claim on it, it would pass for one of that scale-up's own.
		return machineTooNew
	}
	return cause.Cause{}
}

// Free reports whether a claim that named m could adopt it now.
func (v *View) Free(m *Machine) bool { return !untakable(&v.Ledger, m).Holds() }

func isUnrequested(g *Group, l *Ledger, m *Machine, now time.Time) bool {
	bookedByAnother := m.Booking.Active(now) && !forClaims(m.Booking.ScaleUp)
	return g.Enrolled && g.SinceEnrolment.Includes(m) && !m.ClaimedByPreviousProvider && !bookedByAnother && !untakable(l, m).Holds()
}

// Unrequested returns the names of the Machines that a claim could take as they are.
func (inv Inventory) Unrequested(v View, now time.Time) map[string]bool {
	names := map[string]bool{}
	for _, m := range inv.Live {
		if isUnrequested(&v.Group, &v.Ledger, m, now) {
			names[m.Name] = true
		}
	}
	return names
}

// Reusable counts the unrequested Machines that a new claim would take.
func (inv Inventory) Reusable(v View, now time.Time) int32 {
	if !v.Group.Enrolled || v.Ledger.Backoff.Active(now) {
		return 0
	}
	return countIf(inv.Live, func(m *Machine) bool { return isReusable(&v, &v.Ledger, m, now) })
}

// isReusable reports whether m is unrequested, and as good as a new Machine.
func isReusable(v *View, l *Ledger, m *Machine, now time.Time) bool {
	lostNode := m.Joined && m.NodeCreated.IsZero()
	recent := now.Before(v.TimerStart(m.Created).Add(v.Process.Policy.JoinTimeout)) || m.Booking.Active(now)
	return isUnrequested(&v.Group, l, m, now) && recent && !lostNode && !m.Outdated && m.Fault.Class == ""
}

// adopt binds a claim to the one Machine that it asks for.
func (c claims) adopt(claim Claim) {
	m := c.machines.byName[claim.Adopt]
	why := machineGone
	if m != nil && (claim.AdoptUID == "" || claim.AdoptUID == m.UID) {
		why = untakable(&c.draft.ledger, m)
	}
	switch {
	case why.Holds():
		c.step.answer(claim.ID, fmt.Errorf("%w: Machine %s %s", txn.ErrSuperseded, claim.Adopt, why))
	case c.clock.reachedOrWake(claim.Deadline):
		c.step.answer(claim.ID, txn.ErrExpired)
	default:
		c.step.edit(Bind, m, claim.ID)
	}
}

// reuseUnrequested serves claims from replicas that the group already has, and returns those that need one more.
func (c claims) reuseUnrequested(unserved []Claim) (rest []Claim) {
	group, ledger := &c.view.Group, &c.draft.ledger
	if len(unserved) == 0 || !group.Enrolled || group.Misconfigured.Holds() || ledger.Backoff.Active(c.clock.now) {
		return unserved
	}
	reusable := filter(c.draft.inventory.Live, func(m *Machine) bool {
		return isReusable(c.view, ledger, m, c.clock.now) && !c.step.edited[m.Name]
	})
	// A Release that lands late leaves a claim's own Machine with a mark and no claim. Once we have unmarked it, it can be reused.
	soonUnmarked := countIf(c.draft.unaccountedMarks(), func(m *Machine) bool { return m.Claim == "" && !m.Paused })
	coming := c.expectedReplacements() + soonUnmarked
	for _, claim := range unserved {
		switch {
		case len(reusable) > 0:
			// The claim keeps to the Machine that it has tried before, or else takes the first.
			i := max(0, slices.IndexFunc(reusable, func(m *Machine) bool { return m.Name == claim.Machine }))
			c.step.edit(Bind, reusable[i], claim.ID)
			reusable = slices.Delete(reusable, i, i+1)
		case coming > 0 && !c.clock.reachedOrWake(claim.Asked.Add(refillWait)):
			coming--
			c.step.block(replacementComing)
		default:
			rest = append(rest, claim)
		}
	}
	return rest
}

// expectedReplacements counts the vacancies that no scale-up has, and for which a Machine is to be expected soon.
// A Machine that is deleting holds its replacement up. It gets refillWait, as Cluster API takes 20 s for even a quick drain.
func (c claims) expectedReplacements() int32 {
	n := c.draft.inventory.unownedVacancies()
	for _, m := range c.view.occupants() {
		if n > 0 && c.clock.reachedOrWake(m.Deleted.Add(refillWait)) {
			n--
		}
	}
	return n
}
