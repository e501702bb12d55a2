package engine

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/report"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// reconciler takes the steps of one group. Its callers hold the group's lock.
type reconciler struct {
	*services
	id          machineapi.ID
	viewer      *viewer
	calls       *callQueue
	executor    *executor
	reports     *report.Group
	housekeeper housekeeper
}

// reconcile takes steps until the group can only wait, and returns the step that says for what.
// A group with nothing to do costs no request, since the first look is at the cache.
func (r *reconciler) reconcile(ctx context.Context) (planner.Step, error) {
	for ctx.Err() == nil {
		objects, found := r.cache.Objects(r.id)
		if !found {
			r.calls.refuseAll(ErrNotFound)
			return planner.Step{}, nil
		}
		if wait, stalled := r.waitAfterStall(); stalled {
			return wait, nil
		}
		r.takeIn(objects.Group)
		view, calls := r.viewer.view(objects, r.cache.Nodes(), fromCache)
		step, _ := r.decide(view)
		if !step.Idle() {
			if onlyBinds(step, view.Requests.Claims) && r.bindFromCache(ctx, objects, step, calls) {
				continue
			}
			// The scheduler is racing us for a new Node, so its taint does not wait for a live read.
			if onlyHolds(step) && r.executor.editNodes(ctx, objects.Group, step.NodeEdits) == nil {
				continue
			}
			err := r.onConflict(ctx, func() (err error) {
				step, err = r.takeLiveStep(ctx)
				return err
			})
			if errors.Is(err, ErrNotFound) {
				r.calls.refuseAll(err)
				return planner.Step{}, nil
			}
			if err != nil {
				return step, err
			}
		}
		if step.Idle() {
			if r.viewer.role.ours.Load() {
				r.reportOngoing(objects.Group, view, step)
				r.housekeeper.queueIfNeeded(objects, view)
			}
			return step, nil
		}
	}
	return planner.Step{}, ctx.Err()
}

// takeLiveStep reads the group from the API server, decides, and carries that out.
func (r *reconciler) takeLiveStep(ctx context.Context) (planner.Step, error) {
	pods := r.listPods(ctx)
	live, err := r.readLive(ctx, r.id)
	if apierrors.IsNotFound(err) || err == nil && !live.Group.IsGroup() {
		err = ErrNotFound
	}
	if err != nil {
		return planner.Step{}, err
	}
	r.cache.Remember(live.GroupObjects)
	r.takeIn(live.Group)
	step, calls, err := r.decideLive(ctx, live, pods)
	if err != nil {
		return step, err
	}
	if wait, stalled := r.waitAfterStall(); stalled {
		return wait, nil
	}
	err = r.executor.apply(ctx, live, step, calls)
	// The answers rest on what was already stored, so they hold even if the writes have failed.
	r.calls.answer(step, calls)
	return step, err
}

// takeIn learns from a version of the group whether someone has wiped its ledger, and whether a write of ours that returned an error has landed.
func (r *reconciler) takeIn(group *platform.Scalable) {
	r.viewer.tracker.compare(group)
	r.reports.Confirm(group)
}

var stoodStill = cause.New("scaletx has stood still, and may no longer lead")

// waitAfterStall returns the step that only waits, for a process that must not write yet.
func (r *reconciler) waitAfterStall() (_ planner.Step, stalled bool) {
	if left := r.stallWait(); left > 0 {
		return planner.Step{Wake: r.host.Now().Add(left), Blocked: stoodStill}, true
	}
	return planner.Step{}, false
}

// reportOngoing reports each lasting trouble of the group once, when it begins.
func (r *reconciler) reportOngoing(group *platform.Scalable, view planner.View, step planner.Step) {
	if r.config.OnDemand {
		return
	}
	notes := slices.Concat(step.Ongoing, r.templates.learnedTaintNotes(group))
	for _, problem := range r.problems(group, view.Group) {
		notes = append(notes, report.BadConfiguration(r.id, problem))
	}
	// Where a Machine ties with the marked ones just by booting, that is no trouble: it ends when the Machine joins.
	tied := slices.IndexFunc(view.Machines, func(m planner.Machine) bool { return m.TiesWithMarked() && (m.Joined || !m.Tie.Holds()) })
	if tied >= 0 && !view.Group.Paused.Holds() {
		notes = append(notes, txn.Note{Reason: txn.Blocked, Message: planner.TieCause(&view.Machines[tied]).String()})
	}
	if step.Overdue {
		notes = append(notes, txn.Note{Reason: txn.Blocked, Message: "a decrement is overdue and stays owed: " + step.Blocked.String()})
	}
	r.reports.Ongoing(group, notes)
}
