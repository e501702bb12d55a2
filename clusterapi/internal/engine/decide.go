package engine

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
)

// decide asks the planner for the next step, and asks recovery only if the planner has nothing to do.
func (r *reconciler) decide(view planner.View) (step planner.Step, byRecovery bool) {
	now := r.host.Now()
	if !r.viewer.role.ours.Load() && view.Group.MaybeOtherCluster.Holds() {
		return planner.Step{}, false // It is another cluster's group, and so is left to that cluster's scaletx.
	}
	if !r.config.ReadOnly {
		if step = planner.Next(view, now); !step.Idle() {
			return step, false
		}
	}
	next := recovery.Next(view, now)
	if r.config.ReadOnly {
		next.Write, next.Edits = nil, nil
	}
	// What the planner was waiting for still holds.
	next.Blocked, next.Overdue = step.Blocked, step.Overdue
	for _, wake := range []time.Time{step.Wake, view.Process.Reconnected, r.viewer.observer.nextDeleteTry()} {
		if wake.After(now) && (next.Wake.IsZero() || wake.Before(next.Wake)) {
			next.Wake = wake
		}
	}
	return next, true
}

// decideLive is decide for a step that will be carried out.
//
// Recovery deletes a Machine for having no Node. Say that our watch of the Nodes has hung for ten minutes, and that
// the Machine has joined meanwhile. So before recovery acts, we list the Nodes from the API server, and decide again on those.
func (r *reconciler) decideLive(ctx context.Context, live *platform.Live, pods podsByMachine) (planner.Step, callsByID, error) {
	viewWith := func(nodes watchcache.Nodes) (planner.View, callsByID) {
		view, calls := r.viewer.view(live.GroupObjects, nodes, fromLiveRead)
		pods.addTo(&view)
		return view, calls
	}
	view, calls := viewWith(r.cache.Nodes())
	step, byRecovery := r.decide(view)
	if !byRecovery || step.Idle() {
		return step, calls, nil
	}

	nodes, err := r.cache.ListNodes(ctx)
	if ctx.Err() != nil {
		return planner.Step{}, nil, ctx.Err()
	}
	if err != nil {
		r.config.Log.Error(err, "Recovery holds back", "group", r.id.String())
		r.viewer.observer.noteNodeListFailed(r.host.Now())
		view, calls = viewWith(r.cache.Nodes())
		step, byRecovery = r.decide(view)
		if byRecovery {
			step.Write, step.Edits = nil, nil // Without the Nodes, recovery may not even close its record.
		}
		return step, calls, nil
	}
	// Without the right to delete, a record of recovery would keep the group backing off for nothing.
	if failed := recovery.Assess(view, r.host.Now()).Failed; len(failed) > 0 && step.Write != nil {
		if err := live.TryDelete(ctx, failed[0].Machine.Name); apierrors.IsForbidden(err) {
			r.viewer.observer.noteDeleteDenied(r.host.Now())
		}
	}
	view, calls = viewWith(nodes)
	step, _ = r.decide(view)
	return step, calls, nil
}
