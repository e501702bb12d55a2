package nodegroup

import (
	"context"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// In a burst of claims, each new Machine and each new Node calls for a step. A whole
// live read for each would make the burst cost the square of its size.

// onlyBinds reports whether a step does no more than give a few claims their Machines.
func onlyBinds(step txn.Step, claims []txn.Claim) bool {
	return step.Write == nil && len(step.Counted) == 0 && len(step.Edits) <= parallelEdits &&
		!slices.ContainsFunc(step.Answers, func(a txn.Answer) bool {
			return a.Machine.Name == "" || slices.ContainsFunc(claims, func(c txn.Claim) bool { return c.ID == a.Request && c.Stage == txn.GivingUp })
		}) &&
		!slices.ContainsFunc(step.Edits, func(e txn.Edit) bool {
			// An earlier write for the claim may yet land on a Machine that the cache lacks.
			return e.Op != txn.Bind || !slices.ContainsFunc(claims, func(c txn.Claim) bool { return c.ID == e.Value && c.Counted && c.Machine == "" })
		})
}

// bind carries out such a step from the cache, if the group and the Machines
// that it writes are as the cache has them. It reports whether all went well.
func (g *group) bind(ctx context.Context, f machineapi.Family, step txn.Step, calls map[string]*call) bool {
	if len(step.Edits) > 0 {
		live, err := g.engine.api.Confirm(ctx, f, step.Edits)
		if err != nil || g.stalledSince(calls, step) || g.apply(ctx, live, step, calls) != nil {
			return false
		}
	}
	g.answer(step, calls)
	return true
}

// stalledSince reports whether a claim that the step binds has been ended meanwhile.
func (g *group) stalledSince(calls map[string]*call, step txn.Step) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.checkPulse()
	return slices.ContainsFunc(step.Edits, func(e txn.Edit) bool { return calls[e.Value].stalled || g.calls[e.Value] != calls[e.Value] })
}
