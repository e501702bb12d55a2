package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// GetInstanceTypes lists a group that cannot grow as an unavailable offering.
// Left out, its nodes would be replaced as drifted.
func (p *provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	offers, err := p.offersOf(ctx, pool.Spec.Template.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	var claims karpv1.NodeClaimList
	if err := p.cached.List(ctx, &claims, client.MatchingLabels{karpv1.NodePoolLabelKey: pool.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	return instanceTypes(pool, offers, claims.Items, p.available), nil
}

// instanceTypes makes the groups that share an instance type's name its offerings.
func instanceTypes(pool *karpv1.NodePool, offers []offer, claims []karpv1.NodeClaim, available func(offer) bool) []*cloudprovider.InstanceType {
	spec, asked := pool.Spec.Template.Spec, poolRequirements(pool)
	prices, alike := map[string]float64{}, map[string][]offer{}
	for _, o := range offers {
		prices[o.ID.String()] = o.Template.HourlyPrice
		if o.Template.Capacity != nil && o.refusal != elsewhere && o.within(spec.Taints, spec.StartupTaints) {
			name := o.labels[corev1.LabelInstanceTypeStable]
			alike[name] = append(alike[name], o)
		}
	}
	byName := map[string]*cloudprovider.InstanceType{}
	for name, offers := range alike {
		byName[name] = instanceType(name, offers, asked, available)
	}
	keepTypesOf(claims, byName, prices)
	return slices.SortedFunc(maps.Values(byName), func(a, b *cloudprovider.InstanceType) int { return cmp.Compare(a.Name, b.Name) })
}

// instanceType has any of the groups' labels, and the least of their sizes.
func instanceType(name string, offers []offer, asked scheduling.Requirements, available func(offer) bool) *cloudprovider.InstanceType {
	// The core prices a node by the first offering that matches. With the cheapest first, no node is replaced by its equal.
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.Template.HourlyPrice, b.Template.HourlyPrice) })
	capacity, allocatable := maps.Clone(offers[0].Template.Capacity), maps.Clone(offers[0].Template.Allocatable)
	for _, o := range offers[1:] {
		keepLeast(capacity, o.Template.Capacity)
		keepLeast(allocatable, o.Template.Allocatable)
	}
	t := &cloudprovider.InstanceType{Name: name, Capacity: capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: resources.Subtract(capacity, allocatable)}}
	for i, o := range offers {
		r := o.requirements()
		offering := &cloudprovider.Offering{Requirements: scheduling.NewRequirements(), Price: o.Template.HourlyPrice, Available: available(o)}
		for key, requirement := range r {
			// Any other key would make the offering fit no claim, as none would define it.
			if karpv1.WellKnownLabels.Has(key) || asked.Has(key) {
				offering.Requirements.Add(requirement)
			}
		}
		if len(o.Template.Allocatable) > len(capacity) {
			offering.CapacityOverride = maps.Clone(o.Template.Allocatable)
			maps.DeleteFunc(offering.CapacityOverride, func(name corev1.ResourceName, _ resource.Quantity) bool { _, shared := capacity[name]; return shared })
		}
		if t.Offerings = append(t.Offerings, offering); i > 0 {
			r = either(t.Requirements, r)
		}
		t.Requirements = r
	}
	return t
}

func keepLeast(least, other corev1.ResourceList) {
	for name, known := range least {
		if quantity, has := other[name]; !has {
			delete(least, name)
		} else if quantity.Cmp(known) < 0 {
			least[name] = quantity
		}
	}
}

func either(a, b scheduling.Requirements) scheduling.Requirements {
	both := scheduling.NewRequirements()
	for key, known := range a {
		if b.Has(key) {
			both.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, slices.Concat(known.Values(), b.Get(key).Values())...))
		}
	}
	return both
}

// keepTypesOf adds an unavailable offering that fits each claim, whatever its other labels. The core takes a missing
// one for drift, and a typo in an annotation, or a type's new name, must not replace a group's nodes.
func keepTypesOf(claims []karpv1.NodeClaim, byName map[string]*cloudprovider.InstanceType, prices map[string]float64) {
	seen := map[place]bool{}
	for i := range claims {
		c := &claims[i]
		k := placeOf(c.Labels)
		if c.Status.ProviderID == "" || seen[k] {
			continue
		}
		seen[k] = true
		t := byName[k.instanceType]
		if t == nil {
			t = &cloudprovider.InstanceType{
				Name: k.instanceType, Capacity: c.Status.Capacity.DeepCopy(), Overhead: &cloudprovider.InstanceTypeOverhead{},
				Requirements: scheduling.NewLabelRequirements(map[string]string{corev1.LabelInstanceTypeStable: k.instanceType}),
			}
			byName[k.instanceType] = t
		}
		price, known := t.OfferingPrice(k.zone, k.capacityType)
		if !known {
			price, known = prices[c.Annotations[groupAnnotation]]
		}
		if !known {
			price = machineapi.EstimatePrice(c.Status.Capacity)
		}
		t.Offerings = append(t.Offerings, &cloudprovider.Offering{Price: price, Requirements: scheduling.NewLabelRequirements(map[string]string{
			corev1.LabelTopologyZone: k.zone, karpv1.CapacityTypeLabelKey: cmp.Or(k.capacityType, karpv1.CapacityTypeOnDemand),
		})})
	}
}
