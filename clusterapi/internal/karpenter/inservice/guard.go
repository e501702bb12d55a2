// Package inservice keeps Karpenter's core from disturbing a Node that was in service before it had a NodeClaim.
//
// The core takes every Node that it registers for a new one, and copies the claim's taints, startup taints
// and labels onto it. On a Node that is already in service, a NoExecute taint would evict the pods, a
// startup taint might never be removed, and a changed label would end the pods of a DaemonSet.
package inservice

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// newNodeTime is how long an idle Node counts as new.
const newNodeTime = 5 * time.Minute

// Reporter is the part of the engine that talks to a person.
type Reporter interface {
	Log() logr.Logger
	ReportProblem(id machineapi.ID, problem string)
}

// Guard recognizes the Nodes that are in service, and preserves their labels and taints.
type Guard struct {
	Workload  *workload.Client
	Reporter  Reporter
	Scheduler host.Scheduler
}

// NodeInService returns a Machine's Node if pods may have come to rely on it as it is, or else nil.
// claimCreated is when the Machine's claim was made.
func (g Guard) NodeInService(ctx context.Context, machine engine.Machine, claimCreated time.Time) *corev1.Node {
	if machine.Node == nil {
		return nil
	}
	var node corev1.Node
	if err := g.Workload.Cache.Get(ctx, client.ObjectKey{Name: machine.Node.Name}, &node); err != nil {
		return nil // A Node that has yet to reach the cache is new.
	}
	released := machine.Booking.Until.Add(-planner.BookingTime)
	switch {
	case hasTaint(&node, karpv1.UnregisteredNoExecuteTaint), machine.Booking.Tainted:
		return nil // That taint has kept pods away.
	case machine.Booked && g.Scheduler.Now().Sub(released) < newNodeTime:
		return nil // An all-or-nothing scale-up has just brought it, so it must get the NodePool's taints, even if a pod has got there first.
	case g.Scheduler.Now().Sub(node.CreationTimestamp.Time) >= newNodeTime:
		return &node
	case node.CreationTimestamp.After(claimCreated):
		return nil // It was launched for the claim, so it must get the NodePool's taints, even if a pod has got there first.
	case g.Workload.IsBusy(ctx, node.Name):
		return &node
	}
	return nil
}

// PreserveLabels changes newLabels, which a claim is about to get. Each custom label of the claim
// takes the value that the Node already has, if the NodePool allows that value.
func (g Guard) PreserveLabels(ctx context.Context, claim *karpv1.NodeClaim, node *corev1.Node, newLabels map[string]string) {
	allowed := catalog.PoolRequirements(g.Workload.NodePoolOf(ctx, claim))
	nodeClassLabel := karpv1.NodeClassLabelKey(claim.Spec.NodeClassRef.GroupKind())
	for key := range labels.Merge(claim.Labels, newLabels) {
		if catalog.IsDeprecatedLabel(key) || key == nodeClassLabel || karpv1.WellKnownLabels.Has(key) {
			continue
		}
		if value, has := node.Labels[key]; has && allowed.Get(key).Has(value) {
			newLabels[key] = value
		}
	}
}

// PreserveTaints labels a Node so that the core leaves its taints as they are. The claim keeps its
// startup taints, so that the core still waits for any that the Node has.
//
// It tries until ctx ends, because the core registers the Node as soon as Create returns. The core may then read the Node
// from a cache that lacks our label, and try to add the taints. That write carries the old resourceVersion, and so fails.
func (g Guard) PreserveTaints(ctx context.Context, claim *karpv1.NodeClaim, group machineapi.ID, node *corev1.Node) error {
	if len(claim.Spec.Taints)+len(claim.Spec.StartupTaints) == 0 || node.Labels[karpv1.NodeDoNotSyncTaintsLabelKey] == "true" {
		return nil
	}
	for {
		labelled := node.DeepCopy()
		metav1.SetMetaDataLabel(&labelled.ObjectMeta, karpv1.NodeDoNotSyncTaintsLabelKey, "true")
		err := client.IgnoreNotFound(g.Workload.Patch(ctx, node, labelled))
		if err == nil {
			break
		}
		if ctx.Err() != nil {
			return fmt.Errorf("labelling Node %s: %w", node.Name, err)
		}
		g.Reporter.Log().Error(err, "Failed to label a Node in service, so its NodeClaim waits", "node", node.Name)
		host.Sleep(g.Scheduler, time.Second, ctx.Done())
	}
	if missing := MissingTaints(node, claim.Spec.Taints); len(missing) > 0 {
		g.Reporter.ReportProblem(group, fmt.Sprintf("Node %s was in service before NodeClaim %s took it, so it is not given the taints %s; add them yourself once its pods tolerate them",
			node.Name, claim.Name, strings.Join(catalog.TaintNames(missing), ", ")))
	}
	return nil
}

// MissingTaints returns those of the taints that a Node lacks.
func MissingTaints(node *corev1.Node, taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool { return hasTaint(node, taint) })
}

func hasTaint(node *corev1.Node, taint corev1.Taint) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}
