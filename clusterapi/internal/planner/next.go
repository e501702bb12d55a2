package planner

import (
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// plan builds one Step. Its stages change a draft of the group, and whatever
// they changed goes out as one write.
type plan struct {
	View
	now time.Time

	draft    Ledger
	replicas int32
	dirty    bool
	census   Inventory // of the draft

	byName  map[string]*Machine
	byClaim map[string]*Machine
	edited  map[string]bool
	done    map[string]bool // requests that are answered
	raised  map[string]bool // grows that this step opens
	served  []string        // requests that the write is for
	step    Step
}

// Next decides what to do for a group at now.
func Next(v View, now time.Time) Step {
	if v.atRest() {
		return Step{}
	}
	p := newPlan(v, now)
	p.acknowledge()
	if err := p.frozen(); err != nil {
		p.refuseAll(err)
		return p.step
	}
	if !p.yield() {
		return p.step
	}
	p.commit()
	p.abort()
	p.withdraw()
	p.scaleDown()
	p.giveUpFailed()
	p.collect()
	p.keepJoined()
	p.writeOff()
	p.serveClaims()
	p.verify()
	p.markNewcomers()
	p.grow()
	p.decrement()
	p.sweep()
	p.clearLeftoverMarks()
	p.forgive()
	return p.finish()
}

// atRest reports whether there is plainly nothing to decide, as holds of most groups most of the time.
func (v *View) atRest() bool {
	for i := range v.Machines {
		if m := &v.Machines[i]; m.Mark != "" || m.LeftoverMark && v.Process.ReplacesProvider {
			return false
		}
	}
	return v.Requests.empty() && !v.Group.Paused.Holds() && v.Group.RestoredBy == "" && !v.Ledger.Busy() && v.Ledger.Backoff.Attempts == 0 && !v.Ledger.Recovery.Open()
}

func newPlan(v View, now time.Time) *plan {
	p := &plan{
		View: v, now: now, draft: v.Ledger.clone(), replicas: v.Group.Replicas,
		byName: make(map[string]*Machine, len(v.Machines)), byClaim: map[string]*Machine{},
		edited: map[string]bool{}, done: map[string]bool{}, raised: map[string]bool{},
	}
	for i := range v.Machines {
		m := &v.Machines[i]
		p.byName[m.Name] = m
		if m.Claim != "" && !m.Deleting() {
			p.byClaim[m.Claim] = m
		}
	}
	// A late write can put a claim on a second Machine. The one that it was given counts.
	for _, c := range v.Requests.Claims {
		if m := p.byName[c.Machine]; m != nil && m.Claim == c.ID && !m.Deleting() {
			p.byClaim[c.ID] = m
		}
	}
	if v.Ledger.UID != v.Group.UID {
		// Creation times do not survive a move.
		p.draft.Recovery, p.dirty = Recovery{}, v.Ledger.Recovery.Open()
	}
	p.census = TakeInventory(v)
	return p
}

// acknowledge grants the requests that the stored state already meets. This is
// how a write whose reply was lost is found to have landed.
func (p *plan) acknowledge() {
	for _, r := range p.Requests.Resizes {
		if p.Ledger.hasGrow(r.ID) {
			p.answer(r.ID, nil)
		}
	}
	for _, a := range p.Requests.Aborts {
		p.acknowledgeAbort(a)
	}
	for _, r := range p.Requests.Removals {
		if len(p.remaining(r)) == 0 {
			p.answer(r.ID, nil)
		}
	}
	p.acknowledgeClaims()
}

func (p *plan) frozen() error {
	switch {
	case p.Group.Unusable.Holds():
		return fmt.Errorf("%w: %s", txn.ErrUnusable, p.Group.Unusable.String())
	case p.Group.Paused.Holds():
		p.step.Blocked = p.Group.Paused
		return fmt.Errorf("%w: %s", txn.ErrPaused, p.Group.Paused.String())
	}
	return nil
}

func (p *plan) refuseAll(err error) {
	for _, r := range p.Requests.Resizes {
		p.answer(r.ID, err)
	}
	for _, r := range p.Requests.Removals {
		p.answer(r.ID, err)
	}
	for _, c := range p.Requests.Claims {
		begun := c.Counted || p.byClaim[c.ID] != nil
		if c.Stage == GivingUp || c.Stage != Idle && (!begun || p.Group.Unusable.Holds()) {
			p.answer(c.ID, err)
		}
	}
}

func (p *plan) finish() Step {
	if !p.dirty {
		return p.step
	}
	p.step.Write = p.write(p.draft, p.replicas)
	p.step.Write.Requests = p.served
	return p.step
}

// recount takes the census of the draft, and cuts each grow down to the slots
// that it still has. It returns those of our grows that have none, and drops them.
func (p *plan) recount() []ScaleUp {
	p.census = p.count(p.draft, p.replicas)
	p.draft.NewMachines.Settled = p.census.settled
	counts := map[string]int32{}
	for _, s := range p.census.Pending {
		counts[s.ScaleUp.ID]++
	}
	var closed []ScaleUp
	kept := p.draft.ScaleUps[:0]
	for _, g := range p.draft.ScaleUps {
		if p.raised[g.ID] {
			// An increment is recorded whole, whatever the Machines look like before it.
			kept = append(kept, g)
			continue
		}
		if g.Count = counts[g.ID]; g.Count == 0 && p.ownsGrow(g) {
			closed = append(closed, g)
			p.dirty = true
			continue
		}
		kept = append(kept, g)
	}
	p.draft.ScaleUps = kept
	return closed
}

// owns reports whether this process may act on a transaction.
func (p *plan) owns(caller string, deadline time.Time) bool {
	return caller == p.Process.Caller || p.Process.TakesOver || p.reached(deadline.Add(ForeignGrace))
}

func (p *plan) ownsGrow(g ScaleUp) bool { return p.owns(g.Caller, p.Deadline(g)) }

func (p *plan) ownsShrink() bool {
	s := p.draft.Decrement
	return s.Open() && p.owns(s.Caller, s.Deadline)
}

// slots returns the slots of our grows that pass the test.
func (p *plan) slots(test func(PendingReplica) bool) (passed []PendingReplica) {
	for _, s := range p.census.Pending {
		if p.ownsGrow(s.ScaleUp) && test(s) {
			passed = append(passed, s)
		}
	}
	return passed
}

func (p *plan) slotsByMachine() map[string]PendingReplica {
	if len(p.census.Pending) == 0 {
		return nil
	}
	slots := make(map[string]PendingReplica, len(p.census.Pending))
	for _, s := range p.census.Pending {
		if s.Machine != nil {
			slots[s.Machine.Name] = s
		}
	}
	return slots
}

// reached reports whether t has come, and if not asks to be woken then.
func (p *plan) reached(t time.Time) bool {
	if !p.now.Before(t) {
		return true
	}
	if p.step.Wake.IsZero() || t.Before(p.step.Wake) {
		p.step.Wake = t
	}
	return false
}

func (p *plan) answer(request string, err error) {
	if !p.done[request] {
		p.done[request] = true
		p.step.Answers = append(p.step.Answers, Answer{Request: request, Err: err})
	}
}

// edit adds the first edit that is asked for a Machine. A paused one, or a stand-in, gets none.
func (p *plan) edit(op Op, m *Machine, value string) {
	if !p.edited[m.Name] && !m.Paused && !m.InstanceOnly {
		p.edited[m.Name] = true
		p.step.Edits = append(p.step.Edits, Edit{Op: op, Machine: m.Name, Value: value})
	}
}

// record notes a change to the draft.
func (p *plan) record(reason txn.Reason, transaction, format string, args ...any) {
	p.recordFailure("", reason, transaction, format, args...)
}

func (p *plan) recordFailure(class txn.Class, reason txn.Reason, transaction, format string, args ...any) {
	p.dirty = true
	p.step.Notes = append(p.step.Notes, txn.Note{Reason: reason, Transaction: transaction, Message: fmt.Sprintf(format, args...), Class: class})
}
