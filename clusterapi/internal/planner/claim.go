package planner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The ledger does not name claims, so that it stays small in a burst. It holds
// as many replicas as there are claims, and a claim finds its Machine by label.
// A claim that asks again after a restart takes one of the replicas left over.

func (p *plan) acknowledgeClaims() {
	slots := p.slotsByMachine()
	for _, c := range p.Requests.Claims {
		m := p.byClaim[c.ID]
		if m == nil || slots[m.Name].Failed(p.now) || p.needsFence(c, m) {
			continue
		}
		// A Machine that has joined after all is kept.
		late := c.Stage == GivingUp && !c.Unwanted
		if c.Stage == Binding || (c.Stage == Launching || late) && m.ProviderID != "" && !m.NodeCreated.IsZero() {
			p.done[c.ID] = true
			p.step.Answers = append(p.step.Answers, Answer{Request: c.ID, Machine: *m})
		}
	}
}

// needsFence reports whether an earlier try of the claim may have sent a Release that can still land on m.
// The Machine would then be rolled back after the claim has been told of it.
func (p *plan) needsFence(c Claim, m *Machine) bool {
	return c.Stage != Idle && c.Machine == "" && m.Mark == "" && len(p.Ledger.ScaleUps) > 0 && p.Ledger.NewMachines.Includes(m)
}

func (p *plan) serveClaims() {
	slots := p.slotsByMachine()
	var waiting, adopting, leaving []Claim
	for _, c := range p.Requests.Claims {
		m := p.byClaim[c.ID]
		switch {
		case c.Stage == GivingUp && !p.done[c.ID]:
			leaving = append(leaving, c)
		case m != nil && p.needsFence(c, m) && !m.Paused && !slots[m.Name].Failed(p.now):
			p.edit(Touch, m, "resumed")
		case m != nil:
			p.watch(c, m, slots[m.Name])
		case c.Stage == Launching, c.Stage == Binding && c.Resumed:
			p.answer(c.ID, p.loss("the Machine was removed before it was a Node"))
		case c.Stage == Binding && c.Adopt != "":
			adopting = append(adopting, c)
		case c.Stage == Binding, c.Counted:
			waiting = append(waiting, c)
		}
	}
	// A claim that has pods waiting comes before one that was made for the Machine's sake.
	spare := p.match(waiting)
	for _, c := range adopting {
		p.adopt(c)
	}
	returning := len(spare) > 0 && p.reached(p.Process.Inherited.Add(inheritGrace))
	for _, c := range leaving {
		p.leave(c, slots, returning)
	}
	if returning {
		if len(leaving) == 0 {
			p.strike(spare[0].ScaleUp.ID, txn.Failure{Class: txn.Timeout, Message: "a claim ended before it had a Machine"})
		}
		p.giveUp(spare...)
	}
}

// watch fails a bound claim whose Machine has failed or is late.
func (p *plan) watch(c Claim, m *Machine, s PendingReplica) {
	c.Deadline = later(later(c.Deadline, m.AllowedUntil), m.Created.Add(p.Group.JoinTimeout))
	if s.Machine == nil && !m.Joined && !m.Ready && !m.Paused && p.MayHaveUnseenNode(m) == "" {
		s.Failure, s.FailsAt = p.Prognosis(m, p.Process.Policy, c.Deadline)
	}
	switch {
	case c.Stage == Idle:
	case !s.FailsAt.IsZero() && p.reached(s.FailsAt):
		p.answer(c.ID, s.Failure)
	case p.reached(c.Deadline):
		p.answer(c.ID, timedOut("Machine "+m.Name+" did not become a Node", m.Fault.Message))
	}
}

// loss explains why a claim's replica is no longer there.
func (p *plan) loss(what string) error {
	if b := p.draft.Backoff; b.Active(p.now) {
		return b.Failure
	}
	return fmt.Errorf("%w: %s", txn.ErrSuperseded, what)
}

// match gives unbound claims the unclaimed slots, raises replicas for those
// that are left, and returns the slots that no claim needs.
func (p *plan) match(waiting []Claim) (spare []PendingReplica) {
	unclaimed := p.slots(func(s PendingReplica) bool {
		return p.draft.NewMachines.Claims && !s.claimed() && !s.GivenUp() && !s.Failed(p.now) && !s.paused()
	})
	tried := map[string]string{}
	for _, c := range waiting {
		tried[c.Machine] = c.ID
	}
	var free []PendingReplica
	reserved := map[string]*Machine{}
	for _, s := range slices.Backward(unclaimed) { // the oldest Machines first, vacancies last
		switch m := s.Machine; {
		case m != nil && (m.Marked || m.ClaimedByPreviousProvider):
			spare = append(spare, s)
		case m != nil && tried[m.Name] != "":
			reserved[tried[m.Name]] = m
		default:
			free = append(free, s)
		}
	}
	slices.SortStableFunc(waiting, func(a, b Claim) int { return trueFirst(a.Counted, b.Counted) })

	var fresh []Claim
	for _, c := range waiting {
		m, served := reserved[c.ID]
		if !served && len(free) > 0 {
			m, served, free = free[0].Machine, true, free[1:]
		}
		if served && !c.Counted {
			p.step.Counted = append(p.step.Counted, c.ID)
		}
		switch {
		case c.Stage == Idle:
		case !served && c.Counted:
			p.answer(c.ID, p.loss("the claim's replica is gone"))
		case p.reached(c.Deadline):
			p.answer(c.ID, timedOut("no Machine was created", p.Group.CreateBlocked))
		case !served:
			fresh = append(fresh, c)
		case m != nil:
			p.edit(Bind, m, c.ID)
		}
	}
	p.admitClaims(p.refuseSeconds(p.reuse(fresh)))
	return append(spare, free...)
}

// admitClaims raises replicas once for a whole batch of claims.
func (p *plan) admitClaims(fresh []Claim) {
	if len(fresh) == 0 {
		return
	}
	err := p.admission(true)
	if errors.Is(err, errWait) {
		return
	}
	// The rest of a burst gathers behind its first claim: each grow costs two reads of all the group's Machines.
	if err == nil && slices.ContainsFunc(p.Ledger.ScaleUps, func(g ScaleUp) bool {
		return !g.Owed && g.Caller == p.Process.Caller && !g.Started.After(p.now) && !p.reached(g.Started.Add(gatherTime))
	}) {
		return
	}
	if err == nil {
		n := min(length(fresh), p.headroom())
		for _, c := range fresh[:n] {
			p.served = append(p.served, c.ID)
			p.step.Counted = append(p.step.Counted, c.ID)
		}
		if n > 0 {
			p.raise(p.Process.NewID, n, true)
		}
		fresh, err = fresh[n:], fmt.Errorf("%w: it is at its maximum of %d replicas", txn.ErrBounds, p.Group.Max)
	}
	for _, c := range fresh {
		p.answer(c.ID, err)
	}
}

// leave undoes a claim: the label first, then the replica.
func (p *plan) leave(c Claim, slots map[string]PendingReplica, returning bool) {
	m := p.byClaim[c.ID]
	// The failure counts once, however long the rollback takes.
	if c.Failure.Class != "" && (c.Counted || m != nil) && !p.draft.Backoff.Until.After(c.Asked) {
		p.strike(c.ID, c.Failure)
	}
	if m != nil {
		if s, ok := slots[m.Name]; ok {
			p.giveUp(s)
			return
		}
		if !m.Joined || c.Adopt != "" {
			// It was a stray, or its grow was superseded, so the replica is not ours to take back.
			p.unbind(m, c.Adopt != "")
			return
		}
		// Its grow has committed. The Machine keeps the label, and goes as an orphan.
	}
	// A replica that waits for its Machine may wait for long, and must not keep the claim from another group.
	undoing := returning || len(p.slots(func(s PendingReplica) bool { return s.GivenUp() && (s.Machine != nil || !p.vacanciesWait()) })) > 0
	switch {
	case p.dirty:
	case !undoing || !c.Counted && m == nil && c.Failure.Class == "":
		p.answer(c.ID, nil)
	case p.Group.Rollout.Holds() && !returning:
		p.answer(c.ID, fmt.Errorf("%w: %s", txn.ErrExpired, p.Group.Rollout.String()))
	}
}
