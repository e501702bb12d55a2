package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

const (
	parallelEdits = 8
	// maxFaults is how many failed writes a resize or a claim sits through.
	maxFaults = 5
	// busyWrites is how many writes in a row a status writer must shut out before we patch.
	busyWrites = 2
)

// apply carries out a step's writes, by the rules in package txn.
func (g *group) apply(ctx context.Context, live *platform.Live, step planner.Step, calls map[string]*call) error {
	decided := g.now()
	if step.Write != nil {
		if err := g.write(ctx, live, step, calls); err != nil {
			return err
		}
	}
	if g.now().Sub(decided) >= planner.StallTime {
		step.Edits = nil // Another process may lead by now. The next step decides afresh.
	}
	g.mu.Lock()
	for _, id := range step.Counted {
		if c := g.calls[id]; c != nil {
			c.claim.Counted = true
		}
	}
	for _, edit := range step.Edits {
		if c := g.calls[edit.Value]; edit.Op == planner.Bind && c != nil {
			c.claim.Machine = edit.Machine
		}
	}
	g.mu.Unlock()

	errs := make([]error, len(step.Edits))
	workers := min(parallelEdits, len(errs))
	var next atomic.Int32
	done := make(chan struct{}, workers)
	for range workers {
		g.engine.host.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(errs); i = int(next.Add(1)) - 1 {
				errs[i] = g.edit(ctx, live, step.Edits[i], calls)
			}
			done <- struct{}{}
		})
	}
	for range workers {
		g.engine.host.Wait(done)
	}
	return cmp.Or(errs...)
}

func (g *group) write(ctx context.Context, live *platform.Live, step planner.Step, calls map[string]*call) error {
	w := *step.Write
	g.mu.Lock()
	for _, id := range w.Requests {
		if c := g.calls[id]; c != nil {
			c.attempted = true
		}
	}
	refused := g.expected.sending(w.Ledger, g.engine.config.Caller)
	g.mu.Unlock()

	before := live.Group
	live.IgnoreStatus = g.busy >= busyWrites
	written, err := live.Write(ctx, w)
	if g.busy++; !errors.Is(err, platform.ErrBusy) {
		g.busy = 0
	}
	sent := planner.Revision{ResourceVersion: live.Group.ResourceVersion, Generation: live.Group.Generation}
	if live.IgnoreStatus {
		sent.Until = g.now().Add(planner.LateWrite)
	}
	g.noteDecrement(before.Ledger().Decrement, w.Ledger.Decrement, sent, err, calls)
	if err == nil {
		g.engine.storeOf(g.id.Kind).refresh(written)
		g.compareLedger(written)
		g.unconfirmed, g.refused = nil, ""
		g.report(written, step.Notes...)
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, id := range w.Requests {
			// Looking for the ID again would count twice if someone erased it first.
			if c := calls[id]; c.resize != nil {
				g.deliver(c, planner.Answer{})
			}
		}
		return nil
	}

	g.unconfirmed = &unconfirmed{write: w, notes: step.Notes}
	if apierrors.IsConflict(err) || refusal(err) {
		g.mu.Lock()
		refused()
		g.mu.Unlock()
	}
	if apierrors.IsConflict(err) {
		return err
	}
	if refusal(err) {
		g.reportRefusal(live.Group, err, w.Ledger.Recovery.Failure)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !refusal(err) {
		g.doubted = lateWrite{live.Group.Meta, g.now().Add(planner.LateWrite)}
	}
	for _, id := range w.Requests {
		c := calls[id]
		if c.resize != nil {
			c.resize.Sent = sent
		}
		g.fault(c, err)
	}
	g.refuseRemovals(calls, err)
	return err
}

// noteDecrement tells each removal whether a decrement for it may have landed, so that it gets no second one if the ledger is wiped.
func (g *group) noteDecrement(stored, written planner.Decrement, sent planner.Revision, err error, calls map[string]*call) {
	if !stored.Open() || !stored.Lowered.IsZero() || apierrors.IsConflict(err) || refusal(err) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range calls {
		switch r := c.removal; {
		case r == nil:
		case !written.Lowered.IsZero():
			r.Lowered, r.Sent = stored.Victims, sent
		case err == nil:
			r.Lowered = nil // This write has shut out any decrement that was still on its way.
		}
	}
}

func (g *group) edit(ctx context.Context, live *platform.Live, edit planner.Edit, calls map[string]*call) error {
	m, err := live.Edit(ctx, edit, g.engine.config.Caller)
	if m != nil {
		g.engine.machines.refresh(m)
	}
	if err == nil && edit.Note.Reason != "" {
		g.report(live.Group, edit.Note)
	}
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch edit.Op {
	case planner.Delete:
		if apierrors.IsForbidden(err) {
			g.deleteDenied = g.now()
			return nil
		}
	case planner.Bind:
		g.fault(calls[edit.Value], err)
	case planner.Mark, planner.Release:
		g.refuseRemovals(calls, err)
	case planner.Unmark, planner.ClearLeftover:
		if i := slices.IndexFunc(live.Machines, func(m *platform.Machine) bool { return m.Name == edit.Machine }); i >= 0 && !refusal(err) {
			g.unmarking = append(g.unmarking, lateWrite{live.Machines[i].Meta, g.now().Add(planner.LateWrite)})
		}
	case planner.Unbind, planner.Disown, planner.Touch:
	}
	return err
}

// fault counts a failed write against a call, and ends the call's tries when
// there is no point in more. It needs the mutex.
func (g *group) fault(c *call, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	if c.faults++; c.faults < maxFaults && !refusal(err) {
		return
	}
	if c.claim != nil {
		g.deliver(c, planner.Answer{Err: err})
	}
	c.expire()
}

// refuseRemovals ends the tries of every removal after a refusal. It needs the mutex.
func (g *group) refuseRemovals(calls map[string]*call, err error) {
	for _, c := range calls {
		if c.removal != nil && refusal(err) {
			c.expire()
		}
	}
}

// refusal reports whether the same request would be turned down again. That ends
// the retries; what became of the write is still learned from a fresh read.
func refusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || errors.Is(err, platform.ErrWouldRoll)
}
