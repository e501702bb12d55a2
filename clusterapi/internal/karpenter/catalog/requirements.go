package catalog

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// customLabelValues returns the values in use for each custom label that a claim of the NodePool can require.
func customLabelValues(pool *karpv1.NodePool, openedKeys []string, groups []Group) map[string][]string {
	byKey := map[string][]string{}
	for _, key := range openedKeys {
		byKey[key] = nil
	}
	for key, requirement := range PoolRequirements(pool) {
		if !karpv1.WellKnownLabels.Has(key) {
			byKey[key] = requirement.Values()
		}
	}
	for key, values := range byKey {
		for _, g := range groups {
			if value, has := g.NodeLabels[key]; has && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		byKey[key] = values
	}
	return byKey
}

// offeringRequirements turns a group's requirements into those of its offering.
//
// The core's WorstLaunchPrice finds no price for an offering that requires a value of a custom label. It does find one if the
// offering rules out every other value. So where the tiers are web and db, tier=web is written as "tier NotIn [db]".
func offeringRequirements(group scheduling.Requirements, customValues map[string][]string) scheduling.Requirements {
	offering := scheduling.NewRequirements()
	for key, requirement := range group {
		values, claimsCanRequire := customValues[key]
		if karpv1.WellKnownLabels.Has(key) || (claimsCanRequire && requirement.Operator() == corev1.NodeSelectorOpDoesNotExist) {
			offering.Add(requirement)
			continue
		}
		if others := slices.DeleteFunc(slices.Clone(values), requirement.Has); len(others) > 0 {
			offering.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpNotIn, others...))
		}
	}
	return offering
}

func sameRequirement(a, b *scheduling.Requirement) bool {
	return a.Operator() == b.Operator() && sets.New(a.Values()...).Equal(sets.New(b.Values()...))
}

// union returns the requirements that a node of a or of b meets. It leaves out a custom label that only one of them has.
// It keeps a well-known one, since the core takes the zones and regions of a topology spread from here.
func union(a, b scheduling.Requirements) scheduling.Requirements {
	both := scheduling.NewRequirements()
	for key, inA := range a {
		if !b.Has(key) {
			continue
		}
		inB := b.Get(key)
		if inA.Operator() != inB.Operator() && (IsCustomLabel(key) || key == LearnedTaintsLabel) {
			continue
		}
		both.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, slices.Concat(inA.Values(), inB.Values())...))
	}
	return both
}

// hideEmptyZone takes the empty zone out of the types' requirements, if there is a real one. The core would count it as a zone
// that pods must spread to, and then find no room there. With no real zone it stays, as a pod's affinity needs some zone to go to.
func hideEmptyZone(types map[string]*cloudprovider.InstanceType) {
	hasRealZone := func(t *cloudprovider.InstanceType) bool { return len(realZones(t)) > 0 }
	if !slices.ContainsFunc(slices.Collect(maps.Values(types)), hasRealZone) {
		return
	}
	for _, t := range types {
		if zones := realZones(t); len(zones) > 0 {
			t.Requirements[corev1.LabelTopologyZone] = scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zones...)
		} else {
			delete(t.Requirements, corev1.LabelTopologyZone)
		}
	}
}

func realZones(t *cloudprovider.InstanceType) []string {
	return slices.DeleteFunc(t.Requirements.Get(corev1.LabelTopologyZone).Values(), func(zone string) bool { return zone == "" })
}
