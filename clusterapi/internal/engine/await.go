package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	// pollTime is how often a wait looks at the caches.
	pollTime = 50 * time.Millisecond
	tidyTime = 10 * time.Second
)

func (e *Engine) poll(ctx context.Context, holds func() bool) error {
	for !holds() {
		if e.pause(ctx, pollTime); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Await returns once the engine has no transaction left open in a group, no write that may yet open one, and
// no mark left to take off. [Config.Reported] tells how each ended. If one is stuck past its deadline, or
// the group is paused, the error is an [ErrOwed] that says why, and the transaction stays open. If another
// writer has replaced the ledger while one was open, the error is a [txn.ErrSuperseded].
func (e *Engine) Await(ctx context.Context, id machineapi.ID) (err error) {
	defer wrap(&err, "waiting for %s", id)
	g, err := e.writable(ctx, id)
	if err != nil {
		return err
	}
	g.kick()
	var stuck error
	var due time.Time
	err = e.poll(ctx, func() bool {
		f, view, found := e.glance(id)
		deadline, open := unfinished(view)
		if now := g.now(); !open || deadline.After(due) || due.IsZero() {
			due = slices.MaxFunc([]time.Time{deadline, now}, time.Time.Compare)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		switch why := cmp.Or(view.Group.Paused.String(), view.Group.Unusable.String()); {
		case !found:
			stuck = ErrNotFound
		case !open:
			// The notes of the last write come after the cache has it.
			if g.working || g.inDoubt(f.Group) || len(g.expected.open) > 0 && e.Leads() {
				return false
			}
			stuck = g.expected.takeLoss(view)
			return true
		case !e.Leads():
			stuck = ErrNotLeader
		case why != "", g.now().After(due.Add(rollbackTimeout)):
			stuck = fmt.Errorf("%w: %s", ErrOwed, cmp.Or(why, g.obstacle, "the API server did not answer"))
		}
		return stuck != nil
	})
	if err = cmp.Or(err, stuck); err == nil {
		e.awaitTidying(ctx, id)
	}
	return err
}

// awaitTidying gives housekeeping a moment to take off the platform's copies of a closed ledger. They do no harm if they stay.
func (e *Engine) awaitTidying(ctx context.Context, id machineapi.ID) {
	ctx, cancel := e.host.WithTimeout(ctx, tidyTime)
	defer cancel()
	_ = e.poll(ctx, func() bool {
		f, view, found := e.glance(id)
		return !found || view.Group.Paused.Holds() || !f.KeepsOldLedger()
	})
}

// inDoubt reports whether a write may yet land on the group as it is cached. It needs the mutex.
func (g *group) inDoubt(cached *platform.Scalable) bool {
	return g.now().Before(g.doubted.until) && !older(g.doubted.Meta, cached.Meta)
}

// unfinished reports whether a process has work left in a group, and the last deadline for that.
func unfinished(v planner.View) (deadline time.Time, open bool) {
	for _, t := range transactions(v) {
		if t.Caller == v.Process.Caller || v.Process.TakesOver {
			open, deadline = true, slices.MaxFunc([]time.Time{deadline, t.Deadline}, time.Time.Compare)
		}
	}
	return deadline, open || !v.Ledger.Busy() && slices.ContainsFunc(v.Machines, func(m planner.Machine) bool { return m.Mark != "" && !m.Deleting() && !m.Paused })
}
