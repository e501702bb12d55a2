package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Await returns once the engine has no transaction left open in a group, no write that may yet open one, and
// no mark or taint left to take off. [Config.Reported] tells how each ended. If one is stuck past its deadline, or
// the group is paused, the error is an [ErrOwed] that says why, and the transaction stays open. If another
// writer has replaced the ledger while one was open, the error is a [txn.ErrSuperseded].
func (s *Scaler) Await(ctx context.Context, id machineapi.ID) (err error) {
	defer wrap(&err, "waiting for %s", id)
	g, err := s.groups.writable(ctx, id)
	if err != nil {
		return err
	}
	g.loop.trigger()
	var outcome error
	var due time.Time
	err = host.Poll(ctx, s.host, func() bool {
		objects, view, found := s.groups.peek(id)
		deadline, open := unfinished(view)
		// A transaction that was overdue before we came still gets its time from now.
		if !open || deadline.After(due) || due.IsZero() {
			due = later(deadline, s.host.Now())
		}
		switch frozen := cmp.Or(view.Group.Paused, view.Group.Unusable); {
		case !found:
			outcome = ErrNotFound
		case !open:
			if !g.isQuiet(objects.Group) {
				return false
			}
			outcome = g.tracker.takeWiped(view.Machines)
		case !s.term.isCurrent():
			outcome = ErrNotLeader
		case frozen.Holds(), s.host.Now().After(due.Add(rollbackTimeout)):
			outcome = fmt.Errorf("%w: %s", ErrOwed, cmp.Or(frozen, g.calls.lastObstacle(), noAnswer))
		default:
			return false
		}
		return true
	})
	if err = cmp.Or(err, outcome); err == nil {
		s.awaitTidying(ctx, id)
	}
	return err
}

// isQuiet reports whether all that there is to report of a group has been reported.
//
// The cache shows a commit as soon as its write returns, and the loop reports it a moment later. A command that
// exited in between would lose that Event. The loop may also start while we ask the tracker, so we look at it on both sides.
func (g *group) isQuiet(cached *platform.Scalable) bool {
	return !g.loop.isRunning() && !g.tracker.isBehind(cached) && !g.loop.isRunning()
}

const tidyTime = 10 * time.Second

// awaitTidying gives housekeeping a moment to take off the platform's copies of a closed ledger. They do no harm if they stay.
func (s *Scaler) awaitTidying(ctx context.Context, id machineapi.ID) {
	ctx, cancel := s.host.WithTimeout(ctx, tidyTime)
	defer cancel()
	_ = host.Poll(ctx, s.host, func() bool {
		objects, view, found := s.groups.peek(id)
		return !found || view.Group.Paused.Holds() || !objects.KeepsOldLedger()
	})
}

// unfinished reports whether a process has work left in a group, and the last deadline for that.
func unfinished(v planner.View) (deadline time.Time, open bool) {
	for _, t := range transactions(v) {
		if t.Caller == v.Process.Caller || v.Process.TakesOver {
			deadline, open = later(deadline, t.Deadline), true
		}
	}
	if v.Group.Relay != planner.RelayNone {
		deadline, open = later(deadline, v.RelayEnds()), true
	}
	toTakeOff := func(m planner.Machine) bool {
		marked := m.OurMarkID != ""
		return !m.Deleting() && (marked && !m.Paused || !marked && m.Booking.Unreleased())
	}
	return deadline, open || !v.Ledger.Busy() && slices.ContainsFunc(v.Machines, toTakeOff)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
