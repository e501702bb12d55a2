package catalog

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
)

// The core replaces working nodes when a new one costs less than they do. That must never rest on our estimate. So for
// a group that has no price, it is told that a running node costs next to nothing, and a new one more than any set of
// nodes. Both keep the order of the estimates. Nodes are still removed when their pods fit on the others.
const (
	unpricedRunningFactor = 1e-6
	unpricedLaunchPremium = 1e6
)

// ByPrice orders groups as a claim tries them. Reserved capacity is already paid for, so it comes first.
func ByPrice(a, b Group) int {
	switch {
	case a.isReserved() == b.isReserved():
		return cmp.Compare(a.Template.HourlyPrice, b.Template.HourlyPrice)
	case a.isReserved():
		return -1
	}
	return 1
}

// IsCheaperEquivalentOf reports whether g has the same kind of node as other, for less.
func (g Group) IsCheaperEquivalentOf(other Group) bool {
	if g.Template.HourlyPrice >= other.Template.HourlyPrice || g.isReserved() {
		return false
	}
	if offeringKeyOf(g.NodeLabels) != offeringKeyOf(other.NodeLabels) || g.Template.Devices != other.Template.Devices {
		return false
	}
	// The memory of two like machines differs by a few pages.
	const tolerance = 1.001
	for name, quantity := range other.Template.Allocatable {
		if quantity.AsApproximateFloat64() > tolerance*g.Template.Allocatable.Name(name, "").AsApproximateFloat64() {
			return false
		}
	}
	return true
}

// runningPrice is the least that a node of the group is known to cost. A reservation is paid for whether or not it is used.
func (g Group) runningPrice() float64 {
	if g.isReserved() {
		return 0
	}
	if g.Template.Priced {
		return g.Template.HourlyPrice
	}
	return g.Template.HourlyPrice * unpricedRunningFactor
}

// launchPrice is the most that a new node of the group may cost. A group that has no price is taken to cost less
// than one of the running, priced groups only if it has at most half the size of that one, and of each dearer one.
func (g Group) launchPrice(running []Group) float64 {
	if g.isReserved() || g.Template.Priced {
		return g.runningPrice()
	}
	price := g.Template.HourlyPrice + unpricedLaunchPremium
	for _, other := range running {
		limit := other.runningPrice()
		isTooCloseInSize := func(dearer Group) bool { return dearer.runningPrice() >= limit && !g.isFarSmallerThan(dearer) }
		if limit > 0 && !slices.ContainsFunc(running, isTooCloseInSize) {
			price = min(price, math.Nextafter(limit, 0))
		}
	}
	return max(price, g.runningPrice()) // Any less, and the core would replace the group's nodes with their like.
}

// isFarSmallerThan reports whether g has at most half the CPU and memory of other, no more devices, and the same capacity type.
func (g Group) isFarSmallerThan(other Group) bool {
	for name, quantity := range g.Template.Nominal {
		own := quantity.AsApproximateFloat64()
		theirs := other.Template.Nominal.Name(name, "").AsApproximateFloat64()
		if (name == corev1.ResourceCPU || name == corev1.ResourceMemory) && 2*own > theirs {
			return false
		}
		if isExtended := strings.Contains(string(name), "/"); isExtended && own > theirs {
			return false
		}
	}
	return g.Template.Devices.Count <= other.Template.Devices.Count &&
		g.NodeLabels[karpv1.CapacityTypeLabelKey] == other.NodeLabels[karpv1.CapacityTypeLabelKey]
}

// addRunningOfferings adds an unavailable offering for each node that the NodePool has, at the price of that node's group.
//
// It also keeps a node's instance type listed whatever becomes of its group. The core takes a missing type
// for drift, and a typo in an annotation, or a type's new name, must not replace a group's nodes.
func addRunningOfferings(types map[string]*cloudprovider.InstanceType, groups []Group, claims []karpv1.NodeClaim) {
	priceByGroup := map[string]float64{}
	nodeByClaim := map[string]*engine.Node{}
	for _, g := range groups {
		priceByGroup[g.ID.String()] = g.runningPrice()
		for i := range g.Machines {
			nodeByClaim[g.Machines[i].Claim] = g.Machines[i].Node
		}
	}
	prices := map[offeringKey]float64{}
	for i := range claims {
		claim := &claims[i]
		if claim.Status.ProviderID == "" {
			continue
		}
		price, known := priceByGroup[claim.Annotations[nodeclaim.GroupAnnotation]]
		if !known {
			price = nodetemplate.EstimatePrice(claim.Status.Capacity) * unpricedRunningFactor
		}
		for _, key := range offeringKeysOf(claim, nodeByClaim[string(claim.UID)]) {
			// Where groups share a key, the lowest price counts, so that no node is replaced by its equal.
			if other, seen := prices[key]; !seen || price < other {
				prices[key] = price
			}
			if types[key.instanceType] == nil {
				types[key.instanceType] = placeholderType(key.instanceType, claim)
			}
		}
	}
	for key, price := range prices {
		running := &cloudprovider.Offering{Price: price, Requirements: scheduling.NewLabelRequirements(map[string]string{
			corev1.LabelTopologyZone:    key.zone,
			karpv1.CapacityTypeLabelKey: cmp.Or(key.capacityType, karpv1.CapacityTypeOnDemand),
		})}
		// Consolidation takes a node's price from the first offering that matches it, and the cost metrics take it from the last.
		t := types[key.instanceType]
		t.Offerings = slices.Concat(cloudprovider.Offerings{running}, t.Offerings, cloudprovider.Offerings{running})
	}
}

// offeringKeysOf returns the keys by which the core will look for a launched claim's offering. node may be nil. The core
// looks for drift by the claim's labels, and for the price by the Node's, which a cloud controller may have set later.
func offeringKeysOf(claim *karpv1.NodeClaim, node *engine.Node) []offeringKey {
	keys := []offeringKey{offeringKeyOf(claim.Labels)}
	if node != nil {
		keys = append(keys, offeringKeyOf(labels.Merge(claim.Labels, maps.Collect(node.Placement()))))
	}
	return keys
}

// placeholderType returns the instance type of a running node, when no group has that type any more.
func placeholderType(name string, claim *karpv1.NodeClaim) *cloudprovider.InstanceType {
	return &cloudprovider.InstanceType{
		Name:         name,
		Capacity:     claim.Status.Capacity.DeepCopy(),
		Overhead:     &cloudprovider.InstanceTypeOverhead{},
		Requirements: scheduling.NewLabelRequirements(map[string]string{corev1.LabelInstanceTypeStable: name}),
	}
}
