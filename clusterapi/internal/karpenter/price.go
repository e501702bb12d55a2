package karpenter

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// The core replaces working nodes when a new one costs less than they do. That must never rest on our estimate. So for
// a group that has no price, it is told that a running node costs next to nothing, and a new one more than any set of
// nodes. Both keep the order of the estimates. Nodes are still removed when their pods fit on the others.
const (
	unpricedRunningFactor = 1e-6
	unpricedLaunchPremium = 1e6
)

// launchPrice is the most that a new node of the group may cost. A group that has no price is taken to cost less
// than one of the running, priced groups only if it has at most half the size of that one, and of each dearer one.
func (o offer) launchPrice(running []offer) float64 {
	if o.isReserved() || o.Template.Priced {
		return o.runningPrice()
	}
	price := o.Template.HourlyPrice + unpricedLaunchPremium
	for _, other := range running {
		limit := other.runningPrice()
		if limit > 0 && !slices.ContainsFunc(running, func(dearer offer) bool { return dearer.runningPrice() >= limit && !o.isFarSmallerThan(dearer) }) {
			price = min(price, math.Nextafter(limit, 0))
		}
	}
	return max(price, o.runningPrice()) // Any less, and the core would replace its nodes with their like.
}

// isFarSmallerThan reports whether o has at most half the CPU and memory of other, and no more devices, on the same terms.
func (o offer) isFarSmallerThan(other offer) bool {
	for name, quantity := range o.Template.Nominal {
		own, theirs := quantity.AsApproximateFloat64(), other.Template.Nominal.Name(name, "").AsApproximateFloat64()
		if (name == corev1.ResourceCPU || name == corev1.ResourceMemory) && 2*own > theirs || strings.Contains(string(name), "/") && own > theirs {
			return false
		}
	}
	return o.Template.Devices.Count <= other.Template.Devices.Count && o.labels[karpv1.CapacityTypeLabelKey] == other.labels[karpv1.CapacityTypeLabelKey]
}

// runningPrice is the least that a node of the group is known to cost. A reservation is paid for whether or not it is used.
func (o offer) runningPrice() float64 {
	if o.isReserved() {
		return 0
	}
	if o.Template.Priced {
		return o.Template.HourlyPrice
	}
	return o.Template.HourlyPrice * unpricedRunningFactor
}

// byPrice orders groups as a claim tries them. Reserved capacity is paid for, so it comes first.
func byPrice(a, b offer) int {
	rank := func(o offer) int { return slices.Index([]bool{o.isReserved(), true}, true) }
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Template.HourlyPrice, b.Template.HourlyPrice))
}

// addRunningOfferings adds an unavailable offering for the place of each node that the pool has, at the price of that node's group.
//
// It also keeps a node's type listed whatever becomes of its group. The core takes a missing one
// for drift, and a typo in an annotation, or a type's new name, must not replace a group's nodes.
func addRunningOfferings(byName map[string]*cloudprovider.InstanceType, offers []offer, claims []karpv1.NodeClaim) {
	groupPrices, nodes := map[string]float64{}, map[string]*engine.Node{}
	for _, o := range offers {
		groupPrices[o.ID.String()] = o.runningPrice()
		for i := range o.Machines {
			nodes[o.Machines[i].Claim] = o.Machines[i].Node
		}
	}
	prices := map[place]float64{}
	for i := range claims {
		c := &claims[i]
		if c.Status.ProviderID == "" {
			continue
		}
		price, known := groupPrices[c.Annotations[groupAnnotation]]
		if !known {
			price = platform.EstimatePrice(c.Status.Capacity) * unpricedRunningFactor
		}
		// The core looks for drift by the claim's labels, and for the price by the Node's, which a cloud controller may have set later.
		places := []place{placeOf(c.Labels)}
		if node := nodes[string(c.UID)]; node != nil {
			places = append(places, placeOf(merged(c.Labels, maps.Collect(node.Placement()))))
		}
		for _, at := range places {
			// Where groups share a place, the lowest price counts, so that no node is replaced by its equal.
			if other, seen := prices[at]; !seen || price < other {
				prices[at] = price
			}
			if byName[at.instanceType] == nil {
				byName[at.instanceType] = &cloudprovider.InstanceType{
					Name: at.instanceType, Capacity: c.Status.Capacity.DeepCopy(), Overhead: &cloudprovider.InstanceTypeOverhead{},
					Requirements: scheduling.NewLabelRequirements(map[string]string{corev1.LabelInstanceTypeStable: at.instanceType}),
				}
			}
		}
	}
	for at, price := range prices {
		running := &cloudprovider.Offering{Price: price, Requirements: scheduling.NewLabelRequirements(map[string]string{
			corev1.LabelTopologyZone: at.zone, karpv1.CapacityTypeLabelKey: cmp.Or(at.capacityType, karpv1.CapacityTypeOnDemand),
		})}
		// Consolidation takes a node's price from the first offering of its place, and the cost metrics take it from the last.
		t := byName[at.instanceType]
		t.Offerings = slices.Concat(cloudprovider.Offerings{running}, t.Offerings, cloudprovider.Offerings{running})
	}
}
