package karpenter

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The names of the core's controllers.
const (
	// stateController copies NodeClaims into the state from which the core schedules and disrupts. It writes nothing.
	stateController = "state.nodeclaim"
	// nodeStateController does the same with Nodes.
	nodeStateController = "state.node"
	// These two simulate scheduling, and write no NodePool.
	provisioningController = "provisioner"
	disruptionController   = "disruption"
)

// schedulerView is the core's client. It amends the claims and Nodes that go into the core's state, the pools and pods
// that the scheduler reads, and the claims that the core creates, and nothing else.
//
// The core stops all provisioning while a claim in its state lacks a provider ID, so
// a claim that is in flight appears there with a placeholder. Stored on the claim, that
// would need a second write to be replaced, and a stale write could bring it back.
// Derived from the claim's annotations, it is right after a restart and leaves nothing behind.
type schedulerView struct {
	client.Client
	provider *provider
}

func (v schedulerView) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	err := v.Client.Get(ctx, key, obj, opts...)
	if claim, ok := obj.(*karpv1.NodeClaim); ok && err == nil && injection.GetControllerName(ctx) == stateController {
		v.provider.present(ctx, claim)
		v.provider.expectLabels(claim)
	}
	if node, ok := obj.(*corev1.Node); ok && err == nil && injection.GetControllerName(ctx) == nodeStateController && v.provider.since(node.CreationTimestamp.Time) < engine.LabelTime {
		v.provider.expectLabels(node)
	}
	return err
}

// expectLabels adds to a claim, or to its new Node, the labels that pods ask for and that the group's earlier Nodes have got.
// Otherwise a pod that waits for an agent to label that Node would have the core buy one node after another meanwhile.
func (p *provider) expectLabels(o client.Object) {
	opened := openedKeys(o.GetAnnotations())
	if len(opened) == 0 {
		return
	}
	for _, g := range p.engine.Templates() {
		if g.ID.String() == o.GetAnnotations()[groupAnnotation] {
			expected := maps.Clone(g.Template.Labels)
			maps.DeleteFunc(expected, func(key, _ string) bool { return !slices.Contains(opened, key) })
			o.SetLabels(merged(expected, o.GetLabels()))
		}
	}
}

func (v schedulerView) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := v.Client.List(ctx, list, opts...)
	name := injection.GetControllerName(ctx)
	if err != nil || name != provisioningController && name != disruptionController {
		return err
	}
	switch list := list.(type) {
	case *karpv1.NodePoolList:
		var maxAge time.Duration
		if name == disruptionController {
			maxAge = 10 * time.Second
		}
		asked, err := v.provider.asked.get(ctx, v.Client, v.provider.host.Now(), maxAge)
		if err != nil {
			return err
		}
		list.Items = v.provider.poolCopies(ctx, list.Items, asked)
	case *corev1.PodList:
		list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return breaksItsClaim(&pod) })
	}
	return nil
}

func (v schedulerView) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	claim, ok := obj.(*karpv1.NodeClaim)
	if !ok || !ours(claim.Spec.NodeClassRef) {
		return v.Client.Create(ctx, obj, opts...)
	}
	v.provider.prepare(ctx, claim)
	err := v.Client.Create(ctx, claim, opts...)
	if err == nil {
		// The core only puts this copy in its state, perhaps after stateController has put its own there.
		v.provider.present(ctx, claim)
	}
	return err
}

// inFlight reports whether a claim has a group and awaits its Node.
func inFlight(claim *karpv1.NodeClaim) bool {
	return claim.Status.ProviderID == "" && claim.Annotations[groupAnnotation] != ""
}

func (p *provider) present(ctx context.Context, claim *karpv1.NodeClaim) {
	if kept := keeping(claim.Annotations[keptAnnotation]); kept != "" {
		claim.Status.Conditions = slices.DeleteFunc(claim.Status.Conditions, func(c status.Condition) bool {
			return c.Type == karpv1.ConditionTypeConsolidatable || c.Type == karpv1.ConditionTypeDrifted && kept != keptForMinimum
		})
	}
	// One that fitted no group takes a second to go, and a static pool makes the next at once.
	if !inFlight(claim) && (claim.Status.ProviderID != "" || claim.DeletionTimestamp == nil) {
		return
	}
	// Whatever has become of the group: the core leaks an entry of its state if a claim loses its ID.
	claim.Status.ProviderID = "scaletx://launching/" + string(claim.UID)
	id, _ := machineapi.ParseID(claim.Annotations[groupAnnotation])
	shapes := p.engine.Templates()
	if i := slices.IndexFunc(shapes, func(g engine.Group) bool { return g.ID == id }); i >= 0 {
		o := p.offerAmong(ctx, claim, &shapes[i], shapes)
		claim.Labels = merged(claim.Labels, o.labels)
		// The core's cost metrics go by the first labels that they see, and the claim may yet fall back to another group.
		// They skip a claim that has no zone, so we move the zone to its old key, by which the scheduler knows it too.
		claim.Labels[corev1.LabelFailureDomainBetaZone] = claim.Labels[corev1.LabelTopologyZone]
		delete(claim.Labels, corev1.LabelTopologyZone)
		claim.Spec.Taints = slices.Concat(claim.Spec.Taints, beyond(o.Template.ObservedTaints, claim.Spec.Taints, claim.Spec.StartupTaints))
		claim.Status.Capacity, claim.Status.Allocatable = o.Template.Capacity.DeepCopy(), o.Template.Allocatable.DeepCopy()
	}
}
