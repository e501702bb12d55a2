package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// This file has the reconciler's part in holding the Nodes of an all-or-nothing scale-up, and in rolling them back.

// onlyHolds reports whether a step does no more than taint the Nodes that have just joined.
func onlyHolds(step planner.Step) bool {
	rest := step
	rest.NodeEdits = nil
	return rest.Idle() && !slices.ContainsFunc(step.NodeEdits, func(e planner.NodeEdit) bool { return !e.To.Tainted || e.From.ScaleUp != "" })
}

// podsByMachine has an entry for each Machine whose Node was looked at. It names a pod that would be lost with the Node, or is empty.
type podsByMachine map[string]string

func (p podsByMachine) addTo(v *planner.View) {
	for _, m := range v.PodsToList() {
		m.OtherPod, m.PodsListed = p[m.Name]
	}
}

// listPods looks at the Nodes that a rollback is about to remove. It comes before the live read of the
// group, so that it does not widen the gap between that read and the decrement. A Node whose list fails has to wait.
func (r *reconciler) listPods(ctx context.Context) podsByMachine {
	objects, found := r.cache.Objects(r.id)
	if !found || objects.Group.Ledger().AllOrNothing() == nil {
		return nil
	}
	view, _ := r.viewer.view(objects, r.cache.Nodes(), forReader)
	machines, pods := view.PodsToList(), podsByMachine{}
	var mu sync.Mutex
	err := r.inParallel(len(machines), func(i int) error {
		pod, known, err := r.podOf(ctx, machines[i])
		if known {
			mu.Lock()
			defer mu.Unlock()
			pods[machines[i].Name] = pod
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.config.Log.Error(err, "A rollback holds back the Nodes whose pods are unknown", "group", r.id.String())
	}
	return pods
}

// podOf returns a pod that would be lost with a Machine. That is not known for a Node which exists and which our watch has yet to deliver.
func (r *reconciler) podOf(ctx context.Context, m *planner.Machine) (pod string, known bool, err error) {
	if m.Node != "" {
		pod, err = r.workload.otherPod(ctx, m.Node)
		return pod, err == nil, err
	}
	object := r.cache.Machine(r.id.Namespace, m.Name)
	if object == nil || object.NodeName == "" {
		return "", object != nil, nil // The platform has found the Node gone, and has dropped its reference to it.
	}
	known, err = r.workload.isGone(ctx, object.NodeName)
	return "", known, err
}
