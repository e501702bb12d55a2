package karpenter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The core takes every Node that it registers for a new one, and copies the claim's taints, startup
// taints and labels onto it. On a Node that is already in service, a NoExecute taint would evict the
// pods, a startup taint might never be removed, and a changed label would end the pods of a DaemonSet.

// newNodeTime is how long an idle Node counts as new.
const newNodeTime = 5 * time.Minute

// inService returns a Machine's Node if pods may have come to rely on it as it is, or else nil. claimed is when its claim was made.
func (p *provider) inService(ctx context.Context, m engine.Machine, claimed time.Time) *corev1.Node {
	var node corev1.Node
	// A Node that has yet to reach the cache is new.
	if m.Node == nil || p.cached.Get(ctx, client.ObjectKey{Name: m.Node.Name}, &node) != nil {
		return nil
	}
	switch {
	case hasTaint(&node, karpv1.UnregisteredNoExecuteTaint):
		return nil // That taint has kept pods away.
	case p.since(node.CreationTimestamp.Time) >= newNodeTime:
		return &node
	// A Node that was launched for the claim must get the pool's taints, even if a pod has got there first.
	case !node.CreationTimestamp.After(claimed) && p.busy(ctx, node.Name):
		return &node
	}
	return nil
}

func hasTaint(node *corev1.Node, taint corev1.Taint) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}

// missingTaints names those of the taints that a Node lacks.
func missingTaints(node *corev1.Node, taints []corev1.Taint) (names []string) {
	for _, t := range taints {
		if !hasTaint(node, t) {
			names = append(names, t.ToString())
		}
	}
	return names
}

// hosts returns those of the pools that could take a Node in service and change none of its labels. It prefers
// the pool that the Node was in before, which its pods may select, and then those whose taints the Node has.
func hosts(users []user, node *corev1.Node) []user {
	users = slices.DeleteFunc(slices.Clone(users), func(u user) bool {
		for key, allowed := range poolRequirements(u.pool) {
			// An empty zone and a made-up instance type are ours to change.
			if value := node.Labels[key]; value != "" && !strings.HasPrefix(value, platform.ShapePrefix) && !allowed.Has(value) {
				return true
			}
		}
		return false
	})
	for _, worse := range []func(user) bool{
		func(u user) bool { return u.pool.Name != node.Labels[karpv1.NodePoolLabelKey] },
		func(u user) bool { return len(missingTaints(node, u.pool.Spec.Template.Spec.Taints)) > 0 },
	} {
		if better := slices.DeleteFunc(slices.Clone(users), worse); len(better) > 0 {
			return better
		}
	}
	return users
}

// keepLabels gives each custom label that a claim is about to get the value that the Node already has, if the pool allows it.
func (p *provider) keepLabels(ctx context.Context, claim *karpv1.NodeClaim, node *corev1.Node, labels map[string]string) {
	allowed, class := poolRequirements(p.poolOf(ctx, claim)), karpv1.NodeClassLabelKey(claim.Spec.NodeClassRef.GroupKind())
	for key := range merged(claim.Labels, labels) {
		_, alias := karpv1.NormalizedLabels[key]
		if value, has := node.Labels[key]; has && !alias && key != class && !karpv1.WellKnownLabels.Has(key) && allowed.Get(key).Has(value) {
			labels[key] = value
		}
	}
}

// keepTaints has the core leave the taints of a Node in service as they are. The claim keeps its startup taints,
// so that the core still waits for any that the Node has. It tries until ctx ends, since the core registers the
// Node as soon as Create returns. If the core's cache lacks our write by then, its own write meets a conflict.
func (p *provider) keepTaints(ctx context.Context, claim *karpv1.NodeClaim, group machineapi.ID, node *corev1.Node) error {
	if len(claim.Spec.Taints)+len(claim.Spec.StartupTaints) == 0 || node.Labels[karpv1.NodeDoNotSyncTaintsLabelKey] == "true" {
		return nil
	}
	for {
		labelled := node.DeepCopy()
		metav1.SetMetaDataLabel(&labelled.ObjectMeta, karpv1.NodeDoNotSyncTaintsLabelKey, "true")
		err := client.IgnoreNotFound(p.patch(ctx, node, labelled, false))
		if err == nil {
			break
		}
		if ctx.Err() != nil {
			return fmt.Errorf("labelling Node %s: %w", node.Name, err)
		}
		p.engine.Log().Error(err, "Failed to label a Node in service, so its NodeClaim waits", "node", node.Name)
		host.Sleep(p.host, time.Second, ctx.Done())
	}
	if missing := missingTaints(node, claim.Spec.Taints); len(missing) > 0 {
		p.engine.ReportProblem(group, fmt.Sprintf("Node %s was in service before NodeClaim %s took it, so it is not given the taints %s; add them yourself once its pods tolerate them",
			node.Name, claim.Name, strings.Join(missing, ", ")))
	}
	return nil
}
