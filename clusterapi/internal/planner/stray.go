package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// A stray is a Machine that no claim asked for: the platform made it in a rollout,
// or in the place of one that was deleted. A claim takes it with no change of replicas.

// Unrequested returns the names of the Machines that a claim could take as they are.
func (c Inventory) Unrequested(v View) map[string]bool {
	strays := map[string]bool{}
	for _, m := range c.Live {
		if v.Group.Enrolled && v.Group.SinceEnrolment.Includes(m) && !m.ClaimedByPreviousProvider && v.untakable(v.Ledger, m) == "" {
			strays[m.Name] = true
		}
	}
	return strays
}

// Free reports whether a claim that named m could adopt it now.
func (v *View) Free(m *Machine) bool { return v.untakable(v.Ledger, m) == "" }

// unbind takes a claim off a Machine that stays. One from before the enrolment
// keeps the member label, without which it would pass for one to leave alone.
func (p *plan) unbind(m *Machine, adopted bool) {
	if p.Group.Enrolled && !p.Group.SinceEnrolment.Includes(m) || !p.Group.Enrolled && adopted {
		p.edit(Disown, m, "")
		return
	}
	p.edit(Unbind, m, "")
}

// untakable says why a claim cannot have m outside a grow, or "".
func (v *View) untakable(l Ledger, m *Machine) string {
	switch {
	case m.Claim != "":
		return "serves another claim"
	case m.Deleting(), m.Marked, m.Mark != "", l.Decrement.names(m.Name):
		return "is on its way out"
	case m.Paused, m.InstanceOnly:
		return "cannot be written"
	case len(l.ScaleUps) > 0 && l.NewMachines.Includes(m):
		// With a claim on it, it would pass for one of that grow's own.
		return "is as new as an open scale-up"
	}
	return ""
}

// adopt binds a claim to the one Machine that it asks for.
func (p *plan) adopt(c Claim) {
	m, why := p.byName[c.Adopt], "is gone"
	if m != nil && (c.AdoptUID == "" || c.AdoptUID == m.UID) {
		why = p.untakable(p.draft, m)
	}
	switch {
	case why != "":
		p.answer(c.ID, fmt.Errorf("%w: Machine %s %s", txn.ErrSuperseded, c.Adopt, why))
	case p.reached(c.Deadline):
		p.answer(c.ID, txn.ErrExpired)
	default:
		p.edit(Bind, m, c.ID)
	}
}

// reuse serves claims from replicas that the group already has, and returns those that need one more.
func (p *plan) reuse(fresh []Claim) (rest []Claim) {
	if len(fresh) == 0 || !p.Group.Enrolled || p.Group.Misconfigured.Holds() || p.draft.Backoff.Active(p.now) {
		return fresh
	}
	v := p.View
	v.Ledger = p.draft
	usable := slices.DeleteFunc(v.usable(p.census, p.now), func(m *Machine) bool { return p.edited[m.Name] })
	// A Release that lands late leaves a claim's own Machine as a stray, but for its mark.
	coming := p.refills() + length(slices.DeleteFunc(p.littered(), func(m *Machine) bool { return m.Claim != "" || m.Paused }))
	for _, c := range fresh {
		switch i := max(0, slices.IndexFunc(usable, func(m *Machine) bool { return m.Name == c.Machine })); {
		case len(usable) > 0:
			p.edit(Bind, usable[i], c.ID)
			usable = slices.Delete(usable, i, i+1)
		case coming > 0 && !p.reached(c.Asked.Add(refillWait)):
			coming--
			p.step.Blocked = cause.TODO("the platform is about to replace a Machine")
		default:
			rest = append(rest, c)
		}
	}
	return rest
}

// refills counts the vacancies that no grow has, and for which a Machine is to be expected soon.
// A Machine that is deleting holds its replacement up, and Cluster API takes 20 s for even a quick drain.
func (p *plan) refills() int32 {
	n := p.unowned()
	for _, m := range p.occupants() {
		if n > 0 && p.reached(m.Deleted.Add(refillWait)) {
			n--
		}
	}
	return n
}

// refuseSeconds ends the inherited claims that may have had a replica, and returns the rest.
//
// Say that a process labels Machine c for a claim and crashes before the claim names c, and that someone then
// deletes c. All that is left of the claim's replica is a vacancy, or the Machine that the platform has
// made in c's place, which another claim may have adopted by now. To raise replicas would count the claim twice.
func (p *plan) refuseSeconds(fresh []Claim) []Claim {
	return slices.DeleteFunc(fresh, func(c Claim) bool {
		if !c.Inherited {
			return false
		}
		untraceable := p.unowned() > 0 || slices.ContainsFunc(p.census.Live, func(m *Machine) bool { return !m.Created.Before(c.Created) })
		if untraceable {
			p.answer(c.ID, txn.ErrUntraceable)
		}
		return untraceable
	})
}

// usable returns the strays that are as good as a new Machine.
func (v *View) usable(c Inventory, now time.Time) []*Machine {
	strays := c.Unrequested(*v)
	return slices.DeleteFunc(slices.Clone(c.Live), func(m *Machine) bool {
		late := !now.Before(v.TimerStart(m.Created).Add(v.Process.Policy.JoinTimeout))
		return !strays[m.Name] || m.Outdated || m.Fault.Class != "" || m.Joined && m.NodeCreated.IsZero() || late
	})
}

// Reusable counts the strays that a new claim would take.
func (c Inventory) Reusable(v View, now time.Time) int32 {
	if !v.Group.Enrolled || v.Ledger.Backoff.Active(now) {
		return 0
	}
	return length(v.usable(c, now))
}

// unowned counts the vacancies that no grow has.
func (p *plan) unowned() int32 {
	n := p.census.Vacancies
	for _, s := range p.census.Pending {
		if s.Machine == nil {
			n--
		}
	}
	return n
}
