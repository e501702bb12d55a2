package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	karpv1alpha1 "sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// We apply NodeOverlays to the groups ourselves, and leave to the core only their validation. Its own way does not suit
// instance types that change: it matches overlays to them every six hours, it drops a type's DRA devices and an
// offering's own resources as it applies one, and the result never reaches our choice among the groups.

// overlaid says what NodeOverlays have changed of a group.
type overlaid struct{ price, capacity bool }

// record sets the flags from which the core writes a claim's price-overlay-applied and capacity-overlay-applied annotations. It changes no value.
func (o overlaid) record(t *cloudprovider.InstanceType, offering *cloudprovider.Offering) {
	if o.price {
		offering.ApplyPriceOverlay("")
	}
	if o.capacity {
		t.ApplyCapacityOverlay(nil)
	}
}

// nodeOverlays returns the valid ones, the heaviest first.
func (p *provider) nodeOverlays(ctx context.Context) ([]karpv1alpha1.NodeOverlay, error) {
	if !p.usesOverlays {
		return nil, nil
	}
	var list karpv1alpha1.NodeOverlayList
	if err := p.cached.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("listing NodeOverlays: %w", err)
	}
	list.OrderByWeight()
	return slices.DeleteFunc(list.Items, func(overlay karpv1alpha1.NodeOverlay) bool {
		return overlay.StatusConditions().Get(karpv1alpha1.ConditionTypeValidationSucceeded).IsFalse() || overlay.RuntimeValidate(ctx) != nil
	}), nil
}

// withOverlays returns the group with the price and the resources that the overlays give it in a pool. For each of those, the first overlay counts.
func (o offer) withOverlays(overlays []karpv1alpha1.NodeOverlay, pool *karpv1.NodePool) offer {
	t, added := o.Template, corev1.ResourceList{}
	for i := range overlays {
		spec := overlays[i].Spec
		if !o.matches(spec.Requirements, pool) {
			continue
		}
		// The core panics on a number that it cannot read, and the CRD lets one of any length pass.
		change := ptr.Deref(cmp.Or(spec.Price, spec.PriceAdjustment), "")
		if _, err := strconv.ParseFloat(strings.TrimSuffix(change, "%"), 32); err == nil && !o.overlaid.price {
			t.HourlyPrice, t.Priced, o.overlaid.price = cloudprovider.AdjustedPrice(t.HourlyPrice, change), t.Priced || spec.Price != nil, true
		}
		for name, quantity := range spec.Capacity {
			if _, set := added[name]; !set {
				added[name] = quantity
			}
		}
	}
	if o.overlaid.capacity = len(added) > 0 && t.Capacity != nil; o.overlaid.capacity {
		reserved := overhead(t.Capacity, t.Allocatable)
		t.Capacity = maps.Clone(t.Capacity)
		maps.Copy(t.Capacity, added)
		maps.DeleteFunc(reserved, func(name corev1.ResourceName, _ resource.Quantity) bool { _, set := added[name]; return set })
		t.Allocatable = (&cloudprovider.InstanceType{Capacity: t.Capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: reserved}}).Allocatable()
	}
	if o.overlaid != (overlaid{}) {
		return o.withTemplate(t)
	}
	return o
}

// matches reports whether an overlay selects the group. One that names a made-up instance type goes on
// doing so when that name changes, as it does when a like group appears or a Node shows its real type or its GPUs.
func (o offer) matches(requirements []karpv1alpha1.NodeSelectorRequirement, pool *karpv1.NodePool) bool {
	wanted := scheduling.NewRequirements()
	for _, r := range requirements {
		wanted.Add(scheduling.NewRequirement(r.Key, r.Operator, r.Values...))
	}
	labels := merged(o.labels, merged(pool.Spec.Template.Labels, map[string]string{karpv1.NodePoolLabelKey: pool.Name}))
	if named := wanted.Get(corev1.LabelInstanceTypeStable); !o.Template.DeclaredType {
		unseen := engine.Group{ID: o.ID, Template: o.Template}
		unseen.Template.Nominal = o.Template.Declared
		for _, former := range []string{shapeName(o.Template), ownShapeName(o.Group), shapeName(unseen.Template), ownShapeName(&unseen)} {
			if slices.Contains(named.Values(), former) {
				labels[corev1.LabelInstanceTypeStable] = former
			}
		}
	}
	return scheduling.NewLabelRequirements(labels).IsCompatible(wanted)
}
