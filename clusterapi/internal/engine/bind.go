package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// In a burst of claims, each new Machine and each new Node calls for a step. A whole
// live read for each would make the burst cost the square of its size.

// onlyBinds reports whether a step does no more than give a few claims their Machines.
func onlyBinds(step planner.Step, claims []planner.Claim) bool {
	return step.Write == nil && len(step.Counted) == 0 && len(step.Edits) <= parallelEdits &&
		!slices.ContainsFunc(step.Answers, func(a planner.Answer) bool {
			return a.Machine.Name == "" || slices.ContainsFunc(claims, func(c planner.Claim) bool { return c.ID == a.Request && c.Stage == planner.GivingUp })
		}) &&
		!slices.ContainsFunc(step.Edits, func(e planner.Edit) bool {
			// An earlier write for the claim may yet land on another Machine, which the cache lacks.
			return e.Op != planner.Bind || !slices.ContainsFunc(claims, func(c planner.Claim) bool {
				return c.ID == e.Value && c.Counted && (c.Machine == "" || c.Machine == e.Machine)
			})
		})
}

// bind carries out such a step from the cache, if the group and the Machines that it writes are
// as the cache has them. It reports whether the next step may be decided from the cache too.
func (g *group) bind(ctx context.Context, f platform.GroupObjects, step planner.Step, calls map[string]*call) bool {
	if len(step.Edits) > 0 {
		live, err := g.engine.api.Confirm(ctx, f, step.Edits)
		if err == nil && g.troubled(calls, step) {
			return false
		}
		if err == nil {
			err = g.apply(ctx, live, step, calls)
		}
		if err != nil {
			return g.catchUp(err, f)
		}
	}
	g.answer(step, calls)
	return true
}

// catchUp reports whether err is over a Machine that has changed since f, as one does by joining, and the cache has that now.
func (g *group) catchUp(err error, f platform.GroupObjects) bool {
	changed, ok := errors.AsType[*platform.ChangedError](err)
	if !ok {
		return false
	}
	g.engine.machines.refresh(changed.Now)
	return !slices.Contains(f.Machines, g.engine.machines.get(changed.Now.Namespace, changed.Now.Name))
}

// troubled reports whether a claim that the step binds has been ended meanwhile, or has had a write fail.
// A try from the cache beside each live one would use up its tries in half the time.
func (g *group) troubled(calls map[string]*call, step planner.Step) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endStalled()
	return slices.ContainsFunc(step.Edits, func(e planner.Edit) bool {
		c := calls[e.Value]
		return c.stalled || c.faults > 0 || g.calls[e.Value] != c
	})
}
