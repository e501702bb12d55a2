package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	karpv1alpha1 "sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
)

// We apply NodeOverlays to the groups ourselves, and leave to the core only their validation. Its own way does not suit
// instance types that change: it matches overlays to them every six hours, it drops a type's DRA devices and an
// offering's own resources as it applies one, and the result never reaches our choice among the groups.

// overlaid says what NodeOverlays have changed of a group.
type overlaid struct{ price, capacity bool }

// record sets the flags from which the core writes a claim's price-overlay-applied and capacity-overlay-applied annotations. It changes no value.
func (o overlaid) record(instanceType *cloudprovider.InstanceType, offering *cloudprovider.Offering) {
	if o.price {
		offering.ApplyPriceOverlay("")
	}
	if o.capacity {
		instanceType.ApplyCapacityOverlay(nil)
	}
}

// nodeOverlays returns the valid NodeOverlays, the heaviest first.
func (c *Catalog) nodeOverlays(ctx context.Context) ([]karpv1alpha1.NodeOverlay, error) {
	if !c.OverlaysEnabled {
		return nil, nil
	}
	var list karpv1alpha1.NodeOverlayList
	if err := c.Workload.Cache.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("listing NodeOverlays: %w", err)
	}
	list.OrderByWeight()
	return slices.DeleteFunc(list.Items, func(overlay karpv1alpha1.NodeOverlay) bool {
		return overlay.StatusConditions().Get(karpv1alpha1.ConditionTypeValidationSucceeded).IsFalse() || overlay.RuntimeValidate(ctx) != nil
	}), nil
}

// withOverlays returns the group with the price and the resources that the overlays give it in a NodePool.
// For the price, and for each resource, the first overlay that sets it counts.
func (g Group) withOverlays(overlays []karpv1alpha1.NodeOverlay, pool *karpv1.NodePool) Group {
	template := g.Template
	added := corev1.ResourceList{}
	for i := range overlays {
		spec := overlays[i].Spec
		if !g.matchesOverlay(spec.Requirements, pool) {
			continue
		}
		if change, ok := priceChange(spec); ok && !g.overlaid.price {
			template.HourlyPrice = cloudprovider.AdjustedPrice(template.HourlyPrice, change)
			template.Priced = template.Priced || spec.Price != nil
			g.overlaid.price = true
		}
		for name, quantity := range spec.Capacity {
			if _, set := added[name]; !set {
				added[name] = quantity
			}
		}
	}
	g.overlaid.capacity = len(added) > 0 && template.Capacity != nil
	if g.overlaid.capacity {
		template = withResources(template, added)
	}
	if g.overlaid.price || g.overlaid.capacity {
		return g.withTemplate(template)
	}
	return g
}

// priceChange returns an overlay's price or its adjustment, if it has one that can be read.
// The core panics on a number that it cannot read, and the CRD lets one of any length pass.
func priceChange(spec karpv1alpha1.NodeOverlaySpec) (change string, ok bool) {
	change = ptr.Deref(cmp.Or(spec.Price, spec.PriceAdjustment), "")
	_, err := strconv.ParseFloat(strings.TrimSuffix(change, "%"), 32)
	return change, err == nil
}

// withResources returns a template that has these resources, with no overhead taken off them.
func withResources(template nodetemplate.Template, added corev1.ResourceList) nodetemplate.Template {
	reserved := overhead(template.Capacity, template.Allocatable)
	template.Capacity = maps.Clone(template.Capacity)
	for name, quantity := range added {
		template.Capacity[name] = quantity
		delete(reserved, name)
	}
	sized := &cloudprovider.InstanceType{Capacity: template.Capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: reserved}}
	template.Allocatable = sized.Allocatable()
	return template
}

// matchesOverlay reports whether an overlay selects the group. One that names a made-up instance type goes on
// doing so when that name changes, as it does when a like group appears or a Node shows its real type or its GPUs.
func (g Group) matchesOverlay(requirements []karpv1alpha1.NodeSelectorRequirement, pool *karpv1.NodePool) bool {
	wanted := scheduling.NewRequirements()
	for _, r := range requirements {
		wanted.Add(scheduling.NewRequirement(r.Key, r.Operator, r.Values...))
	}
	nodeLabels := labels.Merge(g.NodeLabels, pool.Spec.Template.Labels)
	nodeLabels[karpv1.NodePoolLabelKey] = pool.Name
	if !g.Template.DeclaredType {
		wantedTypes := wanted.Get(corev1.LabelInstanceTypeStable).Values()
		for _, name := range g.possibleShapeNames() {
			if slices.Contains(wantedTypes, name) {
				nodeLabels[corev1.LabelInstanceTypeStable] = name
			}
		}
	}
	return scheduling.NewLabelRequirements(nodeLabels).IsCompatible(wanted)
}

// possibleShapeNames returns the made-up instance types that the group may have had, before and after its Nodes showed their resources.
func (g Group) possibleShapeNames() []string {
	asDeclared := engine.Group{ID: g.ID, Template: g.Template}
	asDeclared.Template.Nominal = g.Template.Declared
	return []string{shapeName(g.Template), uniqueShapeName(g.Group), shapeName(asDeclared.Template), uniqueShapeName(&asDeclared)}
}
