package engine

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
)

// blindTime is how long a failure to read the workload cluster is taken to last.
const blindTime = 10 * time.Second

// decide gives transactions the first word, and recovery the step if they have nothing to do.
func (g *group) decide(view planner.View) (step planner.Step, recovering bool) {
	now := g.now()
	if !g.ours.Load() && view.Group.MaybeOtherCluster.Holds() {
		return planner.Step{}, false // It is another cluster's group, and so is left to that cluster's scaletx.
	}
	if !g.engine.config.ReadOnly {
		if step = planner.Next(view, now); !step.Idle() {
			return step, false
		}
	}
	next := recovery.Next(view, now)
	if g.engine.config.ReadOnly {
		next.Write, next.Edits = nil, nil
	}
	next.Blocked, next.Overdue = step.Blocked, step.Overdue
	g.mu.Lock()
	mayDelete := g.deleteDenied.Add(deleteRetry)
	g.mu.Unlock()
	for _, wake := range []time.Time{step.Wake, view.Process.Reconnected, mayDelete} {
		if wake.After(now) && (next.Wake.IsZero() || wake.Before(next.Wake)) {
			next.Wake = wake
		}
	}
	return next, true
}

// decideLive is decide for a step that will be carried out. Before recovery acts,
// it checks that the Nodes are as the cache has them and that it may delete.
func (g *group) decideLive(ctx context.Context, live *platform.Live) (planner.Step, map[string]*call, error) {
	view, calls := g.view(live.GroupObjects, g.engine.nodes, fresh)
	step, recovering := g.decide(view)
	if !recovering || step.Idle() {
		return step, calls, nil
	}

	nodes, err := g.engine.liveNodes(ctx)
	if ctx.Err() != nil {
		return planner.Step{}, nil, ctx.Err()
	}
	if err != nil {
		g.engine.config.Log.Error(err, "Recovery holds back", "group", g.id.String())
		g.mu.Lock()
		g.sighted = g.now().Add(blindTime)
		g.mu.Unlock()
		view, calls = g.view(live.GroupObjects, g.engine.nodes, fresh)
		// Without a sight of the Nodes, not even the record is closed.
		if step, recovering = g.decide(view); recovering {
			step.Write, step.Edits = nil, nil
		}
		return step, calls, nil
	}
	// Without the right, a record would keep the group backing off for nothing.
	if failed := recovery.Assess(view, g.now()).Failed; len(failed) > 0 && step.Write != nil {
		if err := live.TryDelete(ctx, failed[0].Machine.Name); apierrors.IsForbidden(err) {
			g.mu.Lock()
			g.deleteDenied = g.now()
			g.mu.Unlock()
		}
	}
	view, calls = g.view(live.GroupObjects, nodes, fresh)
	step, _ = g.decide(view)
	return step, calls, nil
}

func (e *Engine) liveNodes(ctx context.Context) (*store[*node], error) {
	ctx, cancel := e.host.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	nodes := newStore(nodeKeys, func(*node) {})
	f := &feed[*node]{store: e.nodes, source: nodeSource(e.workload)}
	list, _, err := pager.New(f.list).List(ctx, metav1.ListOptions{})
	if err == nil {
		err = meta.EachListItem(list, func(o runtime.Object) error {
			n, err := f.parse(o)
			if err == nil {
				nodes.put(n)
			}
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("listing the workload cluster's Nodes: %w", err)
	}
	return nodes, nil
}
