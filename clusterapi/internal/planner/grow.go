package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// errWait means that a grow is neither granted nor refused yet.
var errWait = errors.New("waiting")

// commit closes the grows whose Machines have all joined.
func (p *plan) commit() {
	for _, g := range p.recount() {
		if g.Owed {
			continue
		}
		p.record(txn.ScaleUpCommitted, g.ID, "the new Machines have joined; replicas are %d", p.replicas)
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
				txn.ErrBounds, r.Delta, p.replicas-p.owed(), p.Group.Max)
		}
		if err == nil && r.Delta > p.ledgerRoom() {
			err = fmt.Errorf("%w: at most %d replicas can be on their way at once", txn.ErrBounds, maxOpenReplicas)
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
		p.answer(r.ID, fmt.Errorf("%w while the outcome of our write was unknown", txn.ErrSuperseded))
	case p.reached(r.Deadline):
		p.answer(r.ID, txn.ErrExpired)
	default:
		return true
	}
	return false
}

// admission says why no grow may open now.
func (p *plan) admission(claims bool) error {
	failed := p.slots(func(s PendingReplica) bool { return s.Failed(p.now) && !s.ScaleUp.Owed })
	failing := p.slots(func(s PendingReplica) bool {
		return s.Machine != nil && !s.GivenUp() && s.Failure.Class != "" && s.Failure.Class != txn.Timeout && s.FailsAt.Before(p.now.Add(verdictWait))
	})
	shrink := p.draft.Decrement
	switch {
	case p.Group.Misconfigured.Holds():
		return fmt.Errorf("%w: %s", txn.ErrUnusable, p.Group.Misconfigured.String())
	case p.draft.Backoff.Active(p.now):
		return p.draft.Backoff.refusal()
	case len(failed) > 0:
		return fmt.Errorf("%w until its failed replicas are given up: %w", txn.ErrBackoff, failed[0].Failure)
	case len(p.draft.ScaleUps) > 0 && p.draft.NewMachines.Claims != claims:
		return fmt.Errorf("%w: %s is scaling it; give each group to one autoscaler", txn.ErrUnusable, p.draft.ScaleUps[0].Caller)
	case len(p.draft.ScaleUps) >= maxGrows && !p.compact():
		return fmt.Errorf("%w: %d callers have transactions open", txn.ErrUnusable, maxGrows)
	case p.Process.CannotDelete && len(p.slots(p.dead)) > 0:
		return fmt.Errorf("%w until the rollback of its failed Machines is done", txn.ErrBackoff)
	case len(failing) > 0:
		// The caller may be asking again for the very replicas that are about to fail.
		p.step.Blocked = cause.TODO(fmt.Sprintf("Machine %s shows an error that has yet to pass or to last: %v", failing[0].Machine.Name, failing[0].Failure))
		return errWait
	case length(p.census.Live) > p.replicas && !p.Group.Rollout.Holds():
		p.step.Blocked = cause.TODO(surplus)
		return errWait
	case shrink.lowered() && !p.reached(shrink.Deadline):
		// The platform might see the decrement and the increment as one, and keep the victims.
		p.step.Blocked = cause.TODO(cmp.Or(p.step.Blocked.String(), "an earlier decrement has not yet taken effect"))
		return errWait
	}
	return nil
}

// dead reports whether an owed slot's Machine would fail at once in a new grow.
func (p *plan) dead(s PendingReplica) bool {
	return s.ScaleUp.Owed && s.Machine != nil && p.assign(p.newGrow("", 1), s.Machine).Failed(p.now)
}

func (p *plan) newGrow(id string, count int32) ScaleUp {
	return ScaleUp{ID: id, Count: count, Started: p.now, Deadline: p.now.Add(p.Process.Policy.JoinTimeout), Hold: p.Process.Hold}
}

func (p *plan) owed() int32 {
	return length(p.slots(func(s PendingReplica) bool { return s.ScaleUp.Owed }))
}

// headroom is the largest grow that the group's maximum allows.
func (p *plan) headroom() int32 { return max(0, p.Group.Max-(p.replicas-p.owed())) }

// ledgerRoom is how many more replicas the open grows may have.
func (p *plan) ledgerRoom() int32 {
	room := int32(maxOpenReplicas)
	for _, g := range p.draft.ScaleUps {
		room -= g.Count
	}
	return room
}

// raise opens a grow. It takes over owed replicas first, so that a retry never
// stacks on a failure.
func (p *plan) raise(id string, count int32, claims bool) {
	owed := p.slots(func(s PendingReplica) bool { return s.ScaleUp.Owed })
	taken := owed[len(owed)-min(len(owed), int(count)):]
	for _, s := range taken {
		p.release(s.ScaleUp.ID)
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
		p.record(txn.ScaleUpStarted, id, "replicas %d -> %d", before, p.replicas)
	} else {
		p.record(txn.ScaleUpStarted, id, "replicas %d -> %d, taking over %d that awaited rollback", before, p.replicas, len(taken))
	}
}

// open adds a grow of ours to the draft.
func (p *plan) open(g ScaleUp, claims bool) {
	if len(p.draft.ScaleUps) == 0 {
		p.draft.NewMachines = MachinesAfter(p.census.Live)
		p.draft.NewMachines.Claims = claims
	}
	g.Caller, g.Started, g.Deadline = p.Process.Caller, stamp(g.Started), stamp(g.Deadline)
	p.draft.ScaleUps = append(p.draft.ScaleUps, g)
	p.dirty = true
	p.recount()
}

// release takes one replica off a grow's count.
func (p *plan) release(id string) {
	if i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool { return g.ID == id }); i >= 0 {
		p.draft.ScaleUps[i].Count--
		p.dirty = true
	}
}
