package txn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// errWait means that a grow is neither granted nor refused yet.
var errWait = errors.New("waiting")

// commit closes the grows whose Machines have all joined.
func (p *plan) commit() {
	for _, g := range p.recount() {
		if g.Owed {
			continue
		}
		p.record(ScaleUpCommitted, g.ID, "the new Machines have joined; replicas are %d", p.replicas)
		if g.Started.After(p.draft.Backoff.Since) {
			p.draft.Backoff = Backoff{}
		}
	}
}

// grow serves the resizes that raise replicas.
func (p *plan) grow() {
	for _, r := range p.Requests.Resizes {
		if r.Delta <= 0 || p.done[r.ID] || !p.mayRetry(r) {
			continue
		}
		err := p.admission(false)
		if err == nil && r.Delta > p.headroom() {
			err = fmt.Errorf("%w: %d more replicas on top of %d would pass the maximum of %d",
				ErrBounds, r.Delta, p.replicas-p.owed(), p.Group.Max)
		}
		if err == nil && r.Delta > p.ledgerRoom() {
			err = fmt.Errorf("%w: at most %d replicas can be on their way at once", ErrBounds, maxOpenReplicas)
		}
		switch {
		case err == nil:
			p.raise(r.ID, r.Delta, false)
			p.served = append(p.served, r.ID)
		case !errors.Is(err, errWait):
			p.answer(r.ID, err)
		}
	}
}

// mayRetry reports whether a resize that the ledger lacks may be written, and refuses it if not.
func (p *plan) mayRetry(r Resize) bool {
	switch {
	case r.Sent.ResourceVersion != "" && r.Sent.Generation != p.Group.Generation:
		// Our write may have landed and been erased. A second one could count twice.
		p.answer(r.ID, fmt.Errorf("%w while the outcome of our write was unknown", ErrSuperseded))
	case p.reached(r.Deadline):
		p.answer(r.ID, ErrExpired)
	default:
		return true
	}
	return false
}

// admission says why no grow may open now.
func (p *plan) admission(claims bool) error {
	failed := p.slots(func(s Slot) bool { return s.Failed(p.now) && !s.Grow.Owed })
	failing := p.slots(func(s Slot) bool {
		return s.Machine != nil && !s.GivenUp() && s.Failure.Class != "" && s.Failure.Class != Timeout && s.FailsAt.Before(p.now.Add(verdictWait))
	})
	shrink := p.draft.Shrink
	switch {
	case p.Group.Misconfigured != "":
		return fmt.Errorf("%w: %s", ErrUnusable, p.Group.Misconfigured)
	case p.draft.Backoff.Active(p.now):
		return p.draft.Backoff.refusal()
	case len(failed) > 0:
		return fmt.Errorf("%w until its failed replicas are given up: %w", ErrBackoff, failed[0].Failure)
	case len(p.draft.Grows) > 0 && p.draft.Pool.Claims != claims:
		return fmt.Errorf("%w: %s is scaling it; give each group to one autoscaler", ErrUnusable, p.draft.Grows[0].Caller)
	case len(p.draft.Grows) >= maxGrows && !p.compact():
		return fmt.Errorf("%w: %d callers have transactions open", ErrUnusable, maxGrows)
	case p.Process.CannotDelete && len(p.slots(p.dead)) > 0:
		return fmt.Errorf("%w until the rollback of its failed Machines is done", ErrBackoff)
	case len(failing) > 0:
		// The caller may be asking again for the very replicas that are about to fail.
		p.step.Blocked = fmt.Sprintf("Machine %s shows an error that has yet to pass or to last: %v", failing[0].Machine.Name, failing[0].Failure)
		return errWait
	case length(p.census.Live) > p.replicas && p.Group.Rollout == "":
		p.step.Blocked = surplus
		return errWait
	case shrink.lowered() && !p.reached(shrink.Deadline):
		// The platform might see the decrement and the increment as one, and keep the victims.
		p.step.Blocked = cmp.Or(p.step.Blocked, "an earlier decrement has not yet taken effect")
		return errWait
	}
	return nil
}

// dead reports whether an owed slot's Machine would fail at once in a new grow.
func (p *plan) dead(s Slot) bool {
	return s.Grow.Owed && s.Machine != nil && p.assign(p.newGrow("", 1), s.Machine).Failed(p.now)
}

func (p *plan) newGrow(id string, count int32) Grow {
	return Grow{ID: id, Count: count, Started: p.now, Deadline: p.now.Add(p.Process.Policy.JoinTimeout), Hold: p.Process.Hold}
}

func (p *plan) owed() int32 { return length(p.slots(func(s Slot) bool { return s.Grow.Owed })) }

// headroom is the largest grow that the group's maximum allows.
func (p *plan) headroom() int32 { return max(0, p.Group.Max-(p.replicas-p.owed())) }

// ledgerRoom is how many more replicas the open grows may have.
func (p *plan) ledgerRoom() int32 {
	room := int32(maxOpenReplicas)
	for _, g := range p.draft.Grows {
		room -= g.Count
	}
	return room
}

// raise opens a grow. It takes over owed replicas first, so that a retry never
// stacks on a failure.
func (p *plan) raise(id string, count int32, claims bool) {
	owed := p.slots(func(s Slot) bool { return s.Grow.Owed })
	taken := owed[len(owed)-min(len(owed), int(count)):]
	for _, s := range taken {
		p.release(s.Grow.ID)
		if p.dead(s) {
			p.edit(Delete, s.Machine, id) // The platform then makes a new one.
		} else if s.marked() {
			p.edit(Unmark, s.Machine, "")
		}
	}
	before := p.replicas
	p.replicas += count - length(taken)
	p.raised[id] = true
	p.open(p.newGrow(id, count), claims)
	if len(taken) == 0 {
		p.record(ScaleUpStarted, id, "replicas %d -> %d", before, p.replicas)
	} else {
		p.record(ScaleUpStarted, id, "replicas %d -> %d, taking over %d that awaited rollback", before, p.replicas, len(taken))
	}
}

// open adds a grow of ours to the draft.
func (p *plan) open(g Grow, claims bool) {
	if len(p.draft.Grows) == 0 {
		p.draft.Pool = NewPool(p.census.Live)
		p.draft.Pool.Claims = claims
	}
	g.Caller, g.Started, g.Deadline = p.Process.Caller, stamp(g.Started), stamp(g.Deadline)
	p.draft.Grows = append(p.draft.Grows, g)
	p.dirty = true
	p.recount()
}

// release takes one replica off a grow's count.
func (p *plan) release(id string) {
	if i := slices.IndexFunc(p.draft.Grows, func(g Grow) bool { return g.ID == id }); i >= 0 {
		p.draft.Grows[i].Count--
		p.dirty = true
	}
}
