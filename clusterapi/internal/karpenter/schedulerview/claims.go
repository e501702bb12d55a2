package schedulerview

import (
	"context"
	"maps"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// amendClaim changes a claim that is about to go into the core's state. templates lists those of all groups, and is called only if it is needed.
func (c *Client) amendClaim(ctx context.Context, claim *karpv1.NodeClaim, templates func() []engine.Group) {
	hideFromDisruption(claim)
	// A claim that fitted no group is deleted before it names one. It takes a second to go, and a static
	// NodePool makes the next such claim at once. Without a placeholder, they would stop all provisioning.
	deletedBeforeLaunch := claim.Status.ProviderID == "" && claim.DeletionTimestamp != nil
	if nodeclaim.IsInFlight(claim) || deletedBeforeLaunch {
		c.showAsLaunched(ctx, claim, templates())
	}
}

// amendNode changes a Node that is about to go into the core's state. The core reads each Node again every minute, and so sees a booking end.
func (c *Client) amendNode(node *corev1.Node) {
	now := c.Scheduler.Now()
	if now.Sub(node.CreationTimestamp.Time) < engine.LabelTime {
		addExpectedLabels(node, c.Engine.Templates)
	}
	if watchcache.BookingOf(node).Active(now) {
		node.Annotations[karpv1.DoNotDisruptAnnotationKey] = "true"
	}
}

// hideFromDisruption takes off a protected claim the conditions for which the core would disrupt it.
func hideFromDisruption(claim *karpv1.NodeClaim) {
	protection := nodeclaim.ProtectionOf(claim)
	if protection == nodeclaim.Unprotected {
		return
	}
	mayDrift := protection == nodeclaim.NeededForMinimum
	claim.Status.Conditions = slices.DeleteFunc(claim.Status.Conditions, func(c status.Condition) bool {
		return c.Type == karpv1.ConditionTypeConsolidatable || (c.Type == karpv1.ConditionTypeDrifted && !mayDrift)
	})
}

// showAsLaunched gives a claim a placeholder for its provider ID, and the labels, taints and resources of its group's nodes.
//
// The core stops all provisioning while a claim in its state lacks a provider ID, and our Create returns only when there is a Node.
// If the placeholder were stored on the claim, it would take a second write to replace it, and a delayed write could
// bring it back. As it is derived from the claim's annotations, it is right after a restart and leaves nothing behind.
func (c *Client) showAsLaunched(ctx context.Context, claim *karpv1.NodeClaim, templates []engine.Group) {
	// The claim gets its placeholder even if its group is gone, because the core leaks an entry of its state if a claim loses its ID.
	claim.Status.ProviderID = "scaletx://launching/" + string(claim.UID)
	id, _ := machineapi.ParseID(claim.Annotations[nodeclaim.GroupAnnotation])
	i := slices.IndexFunc(templates, func(g engine.Group) bool { return g.ID == id })
	if i < 0 {
		return
	}
	g := c.Catalog.ForClaimAmong(ctx, claim, &templates[i], templates)
	claim.Labels = labels.Merge(claim.Labels, g.NodeLabels)
	// The core's cost metrics go by the first labels that they see, and the claim may yet fall back to another group.
	// They skip a claim that has no zone, so we move the zone to its old key, by which the scheduler knows it too.
	claim.Labels[corev1.LabelFailureDomainBetaZone] = claim.Labels[corev1.LabelTopologyZone]
	delete(claim.Labels, corev1.LabelTopologyZone)
	claim.Spec.Taints = slices.Concat(claim.Spec.Taints, g.LearnedTaintsNotIn(claim.Spec.Taints, claim.Spec.StartupTaints))
	claim.Status.Capacity = g.Template.Capacity.DeepCopy()
	claim.Status.Allocatable = g.Template.Allocatable.DeepCopy()
}

// addExpectedLabels adds to a claim, or to its new Node, the labels that pods select and that the group's earlier Nodes have got.
// Otherwise a pod that waits for an agent to label that Node would have the core buy one node after another meanwhile.
func addExpectedLabels(obj client.Object, templates func() []engine.Group) {
	openedKeys := nodeclaim.OpenedKeys(obj.GetAnnotations())
	if len(openedKeys) == 0 {
		return
	}
	for _, g := range templates() {
		if g.ID.String() == obj.GetAnnotations()[nodeclaim.GroupAnnotation] {
			expected := maps.Clone(g.Template.Labels)
			maps.DeleteFunc(expected, func(key, _ string) bool { return !slices.Contains(openedKeys, key) })
			obj.SetLabels(labels.Merge(expected, obj.GetLabels()))
		}
	}
}
