package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// GetInstanceTypes lists a group that cannot grow as an unavailable offering.
// Left out, its nodes would be replaced as drifted.
func (p *provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	pool, opened := originalOf(pool)
	if err := checkRequirements(pool); err != nil {
		return nil, err
	}
	offers, err := p.offersOf(ctx, pool.Spec.Template.Spec.NodeClassRef, pool)
	if err != nil {
		return nil, err
	}
	var claims karpv1.NodeClaimList
	if err := p.cached.List(ctx, &claims, client.MatchingLabels{karpv1.NodePoolLabelKey: pool.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	return catalog{pool: pool, opened: opened, available: p.available}.instanceTypes(offers, claims.Items), nil
}

// catalog makes the instance types of one pool.
type catalog struct {
	pool *karpv1.NodePool
	// opened lists the keys that [provider.poolCopies] has added to the pool.
	opened    []string
	available func(offer) bool
	// running holds the groups that have a price, and nodes in the pool.
	running []offer
}

// instanceTypes makes the groups that share an instance type's name its offerings.
func (c catalog) instanceTypes(offers []offer, claims []karpv1.NodeClaim) []*cloudprovider.InstanceType {
	spec, alike := c.pool.Spec.Template.Spec, map[string][]offer{}
	inUse := sets.New[string]()
	for i := range claims {
		inUse.Insert(claims[i].Annotations[groupAnnotation])
	}
	for _, o := range offers {
		if o.Template.Priced && inUse.Has(o.ID.String()) {
			c.running = append(c.running, o)
		}
		if o.Template.Capacity != nil && o.refusal != elsewhere && o.within(spec.Taints, spec.StartupTaints) {
			name := o.labels[corev1.LabelInstanceTypeStable]
			alike[name] = append(alike[name], o)
		}
	}
	byName, asked := map[string]*cloudprovider.InstanceType{}, c.askedValues(offers)
	for name, offers := range alike {
		byName[name] = c.instanceType(name, offers, asked)
	}
	hideEmptyZone(byName)
	addRunningOfferings(byName, offers, claims)
	return slices.SortedFunc(maps.Values(byName), func(a, b *cloudprovider.InstanceType) int { return cmp.Compare(a.Name, b.Name) })
}

// hideEmptyZone takes the empty zone out of the types' requirements, if there is a real one. The core would count it as a zone
// that pods must spread to, and then find no room there. With no real zone it stays, as a pod's affinity needs some zone to go to.
func hideEmptyZone(types map[string]*cloudprovider.InstanceType) {
	const key = corev1.LabelTopologyZone
	named := func(t *cloudprovider.InstanceType) []string {
		return slices.DeleteFunc(t.Requirements.Get(key).Values(), func(zone string) bool { return zone == "" })
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(types)), func(t *cloudprovider.InstanceType) bool { return len(named(t)) > 0 }) {
		return
	}
	for _, t := range types {
		if zones := named(t); len(zones) > 0 {
			t.Requirements[key] = scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, zones...)
		} else {
			delete(t.Requirements, key)
		}
	}
}

// askedValues returns the values in use for each custom label that a claim of the pool can ask for.
func (c catalog) askedValues(offers []offer) map[string][]string {
	asked := map[string][]string{}
	for _, key := range c.opened {
		asked[key] = nil
	}
	for key, requirement := range poolRequirements(c.pool) {
		if !karpv1.WellKnownLabels.Has(key) {
			asked[key] = requirement.Values()
		}
	}
	for key, values := range asked {
		for _, o := range offers {
			if value, has := o.labels[key]; has && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		asked[key] = values
	}
	return asked
}

// instanceType allows the label values of all its groups, and has the least of their sizes. Each offering's
// overrides hold what its own group has beyond that: the core adds them, although its documentation says that they replace.
func (c catalog) instanceType(name string, offers []offer, asked map[string][]string) *cloudprovider.InstanceType {
	slices.SortStableFunc(offers, byPrice)
	capacity, allocatable := maps.Clone(offers[0].Template.Capacity), maps.Clone(offers[0].Template.Allocatable)
	for _, o := range offers[1:] {
		keepLeast(capacity, o.Template.Capacity)
		keepLeast(allocatable, o.Template.Allocatable)
	}
	reserved := overhead(capacity, allocatable)
	t := &cloudprovider.InstanceType{Name: name, Capacity: capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: reserved}}
	var open []offer
	for i, o := range offers {
		r := o.requirements(c.opened...)
		offering := &cloudprovider.Offering{Requirements: offeringRequirements(r, asked), Price: o.launchPrice(c.running), Available: c.available(o)}
		if o.isReserved() {
			offering.ReservationCapacity = o.room()
		}
		// The core expects to pay for the dearest offering that is available, and we launch from the cheapest.
		// So a dearer group with the same node is hidden for as long as the cheaper one can grow.
		for j, cheaper := range t.Offerings {
			if cheaper.Available && offers[j].standsInFor(o) && maps.EqualFunc(cheaper.Requirements, offering.Requirements, sameRequirement) {
				offering.Available = false
			}
		}
		if offering.Available {
			open = append(open, o)
		}
		offering.CapacityOverride = excess(o.Template.Capacity, capacity)
		if more := excess(overhead(o.Template.Capacity, o.Template.Allocatable), reserved); more != nil {
			offering.OverheadOverride = &cloudprovider.InstanceTypeOverhead{KubeReserved: more}
		}
		o.overlaid.record(t, offering)
		if t.Offerings = append(t.Offerings, offering); i > 0 {
			r = either(t.Requirements, r)
		}
		t.Requirements = r
	}
	if len(open) == 0 {
		open = offers // The core also reads from the type which devices a booting node will have.
	}
	t.DynamicResources = dynamicResources(open)
	return t
}

// standsInFor reports whether o has the same kind of node as other, for less.
func (o offer) standsInFor(other offer) bool {
	a, b := o.Template, other.Template
	if a.HourlyPrice >= b.HourlyPrice || o.isReserved() || placeOf(o.labels) != placeOf(other.labels) || a.Devices != b.Devices {
		return false
	}
	// The memory of two like machines differs by a few pages.
	const tolerance = 1.001
	for name, quantity := range b.Allocatable {
		if quantity.AsApproximateFloat64() > tolerance*a.Allocatable.Name(name, "").AsApproximateFloat64() {
			return false
		}
	}
	return true
}

func sameRequirement(a, b *scheduling.Requirement) bool {
	return a.Operator() == b.Operator() && sets.New(a.Values()...).Equal(sets.New(b.Values()...))
}

// offeringRequirements turns a group's requirements into those of its offering.
//
// The core's WorstLaunchPrice finds no price for an offering that requires a value of a custom label. It does find one if the
// offering rules out every other value. So where the tiers are web and db, tier=web is written as "tier NotIn [db]".
func offeringRequirements(group scheduling.Requirements, asked map[string][]string) scheduling.Requirements {
	out := scheduling.NewRequirements()
	for key, requirement := range group {
		values, isAsked := asked[key]
		if karpv1.WellKnownLabels.Has(key) || isAsked && requirement.Operator() == corev1.NodeSelectorOpDoesNotExist {
			out.Add(requirement)
		} else if others := slices.DeleteFunc(slices.Clone(values), requirement.Has); len(others) > 0 {
			out.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpNotIn, others...))
		}
	}
	return out
}

// overhead returns what the core must take off the capacity to arrive at the allocatable. It takes huge pages off the memory by itself.
func overhead(capacity, allocatable corev1.ResourceList) corev1.ResourceList {
	reserved := resources.Subtract(capacity, allocatable)
	for name, quantity := range capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			memory := reserved.Memory().DeepCopy()
			memory.Sub(quantity)
			reserved[corev1.ResourceMemory] = memory
		}
	}
	return reserved
}

// excess returns the amounts by which own differs from base, or nil.
func excess(own, base corev1.ResourceList) corev1.ResourceList {
	more := resources.Subtract(own, base)
	for name, quantity := range more {
		if quantity.IsZero() {
			delete(more, name)
		}
	}
	if len(more) == 0 {
		return nil
	}
	return more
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

// either returns the requirements that a node of a or of b meets. It leaves out a custom label that only one of them has,
// and keeps a well-known one, since the core takes the zones and regions of a topology spread from here.
func either(a, b scheduling.Requirements) scheduling.Requirements {
	both := scheduling.NewRequirements()
	for key, known := range a {
		if b.Has(key) && (b.Get(key).Operator() == known.Operator() || !isCustomLabel(key) && key != taintsLabel) {
			both.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, slices.Concat(known.Values(), b.Get(key).Values())...))
		}
	}
	return both
}
