package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// In a burst of claims, each new Machine and each new Node calls for a step. A live read of all the group's Machines for
// each would make the burst cost the square of its size. So a step that only gives claims their Machines takes a short cut.

// onlyBinds reports whether a step does no more than give a few claims their Machines.
func onlyBinds(step planner.Step, claims []planner.Claim) bool {
	if step.Write != nil || len(step.Counted)+len(step.NodeEdits) > 0 || len(step.Edits) > parallelEdits {
		return false
	}
	for _, a := range step.Answers {
		givingUp := slices.ContainsFunc(claims, func(c planner.Claim) bool { return c.ID == a.Request && c.Stage == planner.GivingUp })
		if a.Machine.Name == "" || givingUp {
			return false
		}
	}
	for _, e := range step.Edits {
		// If we have sent the claim to another Machine before, that write may have landed although the cache does not show it.
		safe := slices.ContainsFunc(claims, func(c planner.Claim) bool {
			return c.ID == e.Value && c.Counted && (c.Machine == "" || c.Machine == e.Machine)
		})
		if e.Op != planner.Bind || !safe {
			return false
		}
	}
	return true
}

// bindFromCache carries out such a step after a live read of only the group and the Machines that
// it writes. It reports whether the next step may be decided from the cache too.
func (r *reconciler) bindFromCache(ctx context.Context, objects platform.GroupObjects, step planner.Step, calls callsByID) bool {
	if len(step.Edits) > 0 {
		live, err := r.api.Confirm(ctx, objects, step.Edits)
		if err != nil {
			return r.catchUp(err, objects)
		}
		// After a failure, a try from the cache beside each live one would use up a claim's tries in half the time.
		if !(progress{r.calls, calls}).allBindsOnFirstTry(step) {
			return false
		}
		if err := r.executor.apply(ctx, live, step, calls); err != nil {
			return r.catchUp(err, objects)
		}
	}
	r.calls.answer(step, calls)
	return true
}

// catchUp reports whether err is only that a Machine has changed since the decision, as one does by joining, and the cache now has that change.
func (r *reconciler) catchUp(err error, decidedOn platform.GroupObjects) bool {
	changed, ok := errors.AsType[*platform.ChangedError](err)
	if !ok {
		return false
	}
	r.cache.RememberMachine(changed.Now)
	return !slices.Contains(decidedOn.Machines, r.cache.Machine(changed.Now.Namespace, changed.Now.Name))
}
