package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Engine is the part of the engine that lists groups.
type Engine interface {
	Groups() []engine.Group
	Templates() []engine.Group
}

// Autoscaler knows which groups cluster-autoscaler scales.
type Autoscaler interface {
	Scales(id machineapi.ID, now time.Time) bool
}

// Catalog turns the engine's groups into what the core can choose from. It is safe for concurrent use.
type Catalog struct {
	Engine     Engine
	Workload   *workload.Client
	Autoscaler Autoscaler
	Scheduler  host.Scheduler
	// OverlaysEnabled is set if the core has its NodeOverlay gate on.
	OverlaysEnabled bool
	// BatchTime is the longest that the core gathers pods before it schedules them.
	BatchTime time.Duration

	// cooldowns come from MarkUnavailable, and fallbacks from BeginFallback.
	cooldowns, fallbacks cooldowns
	listing              sharedListing
}

// Group returns one of the engine's groups by itself, apart from any NodeClass or NodePool.
func (c *Catalog) Group(group *engine.Group) Group {
	g := Group{Group: group, NodeLabels: NodeLabels(group), ScaledByAutoscaler: c.Autoscaler.Scales(group.ID, c.Scheduler.Now())}
	g.Excluded = g.whyExcluded()
	return g
}

// SelectedBy returns those of the engine's groups that a NodeClass selects.
func (c *Catalog) SelectedBy(class *v1alpha1.ClusterAPINodeClass, all []engine.Group) ([]Group, error) {
	selector, err := selectorOf(class)
	if err != nil {
		return nil, err
	}
	var groups []Group
	for i := range all {
		if selects(selector, &all[i]) {
			groups = append(groups, c.Group(&all[i]))
		}
	}
	disambiguateInstanceTypes(groups)
	return groups, nil
}

// ForPool returns the groups of a NodeClass as they would be in a NodePool, with NodeOverlays applied.
func (c *Catalog) ForPool(ctx context.Context, ref *karpv1.NodeClassReference, pool *karpv1.NodePool) ([]Group, error) {
	return c.ForPoolAmong(ctx, ref, pool, c.listing.get(c.Engine.Groups))
}

// ForPoolAmong is [Catalog.ForPool] for a caller that already has the engine's groups, or needs only their templates.
func (c *Catalog) ForPoolAmong(ctx context.Context, ref *karpv1.NodeClassReference, pool *karpv1.NodePool, all []engine.Group) ([]Group, error) {
	class, err := c.Workload.NodeClass(ctx, ref)
	if err != nil {
		return nil, err
	}
	overlays, err := c.nodeOverlays(ctx)
	if err != nil {
		return nil, err
	}
	groups, err := c.SelectedBy(class, all)
	if err != nil {
		return nil, err
	}
	for i, g := range groups {
		groups[i] = g.InPool(pool).withOverlays(overlays, pool)
	}
	return groups, nil
}

// ForClaim returns a group with the labels and resources that a claim's NodeClass and NodePool give it.
// If the NodeClass no longer selects the group, it returns the group by itself.
func (c *Catalog) ForClaim(ctx context.Context, claim *karpv1.NodeClaim, group *engine.Group) Group {
	return c.ForClaimAmong(ctx, claim, group, c.Engine.Templates())
}

// ForClaimAmong is [Catalog.ForClaim] for a caller that already has the templates of all groups.
func (c *Catalog) ForClaimAmong(ctx context.Context, claim *karpv1.NodeClaim, group *engine.Group, templates []engine.Group) Group {
	g := c.Group(group)
	selected, _ := c.ForPoolAmong(ctx, claim.Spec.NodeClassRef, c.Workload.NodePoolOf(ctx, claim), templates)
	i := slices.IndexFunc(selected, func(other Group) bool { return other.ID == group.ID })
	if i < 0 {
		return g
	}
	g.NodeLabels = selected[i].NodeLabels
	if selected[i].overlaid.capacity {
		g = g.withTemplate(selected[i].Template)
	}
	return g
}

// IsOurNodeClass reports whether a NodePool or a NodeClaim refers to a ClusterAPINodeClass, and not to another provider's kind.
func IsOurNodeClass(ref *karpv1.NodeClassReference) bool {
	return ref != nil && ref.Group == v1alpha1.GroupVersion.Group && ref.Kind == "ClusterAPINodeClass"
}

func selectorOf(class *v1alpha1.ClusterAPINodeClass) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(class.Spec.ScalableResourceSelector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, fmt.Errorf("ClusterAPINodeClass %s has a bad spec.scalableResourceSelector: %w; write it as a Kubernetes label selector", class.Name, err)
	}
	return selector, nil
}

func selects(selector labels.Selector, group *engine.Group) bool {
	return group.Settings.Karpenter && selector.Matches(labels.Set(group.Labels))
}
