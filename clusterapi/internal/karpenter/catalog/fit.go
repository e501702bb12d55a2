package catalog

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// ClaimFilter applies the scheduler's own test of whether a group can serve one claim.
type ClaimFilter struct {
	claim      *karpv1.NodeClaim
	wanted     scheduling.Requirements
	openedKeys []string
	// onDemandTypes holds the instance types that may serve the claim on demand although it asks for spot.
	onDemandTypes sets.Set[string]
	// nodeDrivers holds the DRA drivers that some group declares.
	nodeDrivers sets.Set[string]
}

// NewClaimFilter returns the filter for a claim of pool. groups are all those of the claim's NodeClass.
func NewClaimFilter(claim *karpv1.NodeClaim, pool *karpv1.NodePool, groups []Group) ClaimFilter {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	f := ClaimFilter{
		claim:         claim,
		wanted:        wanted,
		openedKeys:    nodeclaim.OpenedKeys(claim.Annotations),
		onDemandTypes: onDemandFallbackTypes(wanted, pool, groups),
		nodeDrivers:   sets.New[string](),
	}
	for key, value := range claim.Labels {
		if !f.wanted.Has(key) {
			f.wanted.Add(scheduling.NewLabelRequirements(map[string]string{key: value}).Values()...)
		}
	}
	for _, g := range groups {
		f.nodeDrivers.Insert(g.Template.Devices.Driver)
	}
	return f
}

// Fits reports whether a node of the group would meet all that the claim asks for.
func (f ClaimFilter) Fits(g Group) bool {
	requirements := g.requirements(f.openedKeys...)
	if f.onDemandTypes.Has(g.NodeLabels[corev1.LabelInstanceTypeStable]) {
		delete(requirements, karpv1.CapacityTypeLabelKey)
	}
	return resources.Fits(f.claim.Spec.Resources.Requests, g.Template.Allocatable) &&
		f.hasDrivers(g) &&
		g.declaredTaintsAreIn(f.claim.Spec.Taints, f.claim.Spec.StartupTaints) &&
		requirements.Intersects(f.wanted) == nil
}

// hasDrivers reports whether the group has each DRA driver from which the claim's pods are to get devices.
func (f ClaimFilter) hasDrivers(g Group) bool {
	for driver := range strings.SplitSeq(f.claim.Annotations[karpv1.DRADriversAnnotationKey], ",") {
		// A driver that no group declares has its devices on the network, and not on the node.
		if driver != "" && f.nodeDrivers.Has(driver) && driver != g.Template.Devices.Driver {
			return false
		}
	}
	return true
}

// onDemandFallbackTypes returns the instance types that may serve a claim on demand although it asks for spot.
//
// If a NodePool allows both, consolidation asks for spot whether or not there is any. For a type with no spot
// group, it has gone by the on-demand price. The claim of a pod that needs spot never names such a type.
func onDemandFallbackTypes(wanted scheduling.Requirements, pool *karpv1.NodePool, groups []Group) sets.Set[string] {
	wantedTypes := wanted.Get(corev1.LabelInstanceTypeStable)
	if wantedTypes.Operator() != corev1.NodeSelectorOpIn {
		return nil
	}
	if onlySpot := slices.Equal(wanted.Get(karpv1.CapacityTypeLabelKey).Values(), []string{karpv1.CapacityTypeSpot}); !onlySpot {
		return nil
	}
	if pool.Name == "" || !PoolRequirements(pool).Get(karpv1.CapacityTypeLabelKey).Has(karpv1.CapacityTypeOnDemand) {
		return nil
	}
	types := sets.New(wantedTypes.Values()...)
	for _, g := range groups {
		if key := offeringKeyOf(g.NodeLabels); key.capacityType != karpv1.CapacityTypeOnDemand {
			types.Delete(key.instanceType)
		}
	}
	return types
}
