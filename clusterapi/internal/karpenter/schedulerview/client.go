// Package schedulerview is the client that Karpenter's core is given. It amends what the core's scheduler sees: the claims and
// Nodes that go into the core's in-memory state, the NodePools and pods that it lists, and the claims that it creates.
// Every other call passes through. It tells the core's controllers apart by the name in their context.
//
//   - client.go decides which call gets which change.
//   - claims.go shows a claim that is still launching as a node to come, and hides a protected one, or a booked Node, from disruption.
//   - poolcopies.go shows each NodePool as several, so that pods can select the labels and tolerate the taints of its groups.
//     restore.go undoes that for what comes back from the scheduler.
//   - references.go finds the node labels that pods, DaemonSets and volumes refer to.
//   - pods.go hides the pods over which the core would panic.
package schedulerview

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// The names of the core's controllers.
const (
	// claimStateController copies NodeClaims into the state from which the core schedules and disrupts. It writes nothing.
	claimStateController = "state.nodeclaim"
	// nodeStateController does the same with Nodes.
	nodeStateController = "state.node"
	// These two simulate scheduling, and write no NodePool.
	provisioningController = "provisioner"
	disruptionController   = "disruption"
)

// disruptionReferenceAge is how old the label references may be for consolidation, which simulates many times in a row.
const disruptionReferenceAge = 10 * time.Second

// Engine is the part of the engine that lists the groups' templates.
type Engine interface {
	Templates() []engine.Group
}

// Preselector names the group on a claim before the claim is created, where it can.
type Preselector interface {
	Preselect(ctx context.Context, claim *karpv1.NodeClaim)
	PreselectReplacement(ctx context.Context, claim *karpv1.NodeClaim)
}

// Client wraps the core's own client.
type Client struct {
	client.Client
	Engine      Engine
	Catalog     *catalog.Catalog
	Preselector Preselector
	Scheduler   host.Scheduler

	references referenceCache
}

// Get amends the claims and the Nodes that go into the core's state.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if err := c.Client.Get(ctx, key, obj, opts...); err != nil {
		return err
	}
	switch obj := obj.(type) {
	case *karpv1.NodeClaim:
		if injection.GetControllerName(ctx) == claimStateController {
			templates := sync.OnceValue(c.Engine.Templates)
			c.amendClaim(ctx, obj, templates)
			addExpectedLabels(obj, templates)
		}
	case *corev1.Node:
		if injection.GetControllerName(ctx) == nodeStateController {
			c.amendNode(obj)
		}
	}
	return nil
}

// List amends the NodePools and the pods from which the core simulates scheduling.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := c.Client.List(ctx, list, opts...); err != nil {
		return err
	}
	controller := injection.GetControllerName(ctx)
	if controller != provisioningController && controller != disruptionController {
		return nil
	}
	switch list := list.(type) {
	case *karpv1.NodePoolList:
		var maxAge time.Duration
		if controller == disruptionController {
			maxAge = disruptionReferenceAge
		}
		references, err := c.references.get(ctx, c.Client, c.Scheduler.Now(), maxAge)
		if err != nil {
			return err
		}
		list.Items = c.poolCopies(ctx, list.Items, references)
	case *corev1.PodList:
		list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return wouldPanicCore(&pod) })
	}
	return nil
}

// Create gives a new claim what would otherwise take a write each: the core's finalizer, and the group to try first.
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	claim, isClaim := obj.(*karpv1.NodeClaim)
	if !isClaim || !catalog.IsOurNodeClass(claim.Spec.NodeClassRef) {
		return c.Client.Create(ctx, obj, opts...)
	}
	controllerutil.AddFinalizer(claim, karpv1.TerminationFinalizer)
	restoreClaim(claim)
	if injection.GetControllerName(ctx) == disruptionController {
		c.Preselector.PreselectReplacement(ctx, claim)
	} else {
		c.Preselector.Preselect(ctx, claim)
	}
	if err := c.Client.Create(ctx, claim, opts...); err != nil {
		return err
	}
	// The core now puts this copy of the claim in its state, and never stores it. claimStateController may
	// have got there first with an amended copy, which this one would overwrite. So this one is amended too.
	c.amendClaim(ctx, claim, c.Engine.Templates)
	return nil
}
