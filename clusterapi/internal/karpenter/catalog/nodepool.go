package catalog

import (
	"fmt"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// PoolRequirements returns what a NodePool requires of its nodes, by its requirements and its labels.
func PoolRequirements(pool *karpv1.NodePool) scheduling.Requirements {
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...)
	requirements.Add(scheduling.NewLabelRequirements(pool.Spec.Template.Labels).Values()...)
	return requirements
}

// ValidatePool returns an error for a NodePool for which the core could make no claim.
func ValidatePool(pool *karpv1.NodePool) error {
	for key, requirement := range PoolRequirements(pool) {
		if !CanPickValue(requirement) {
			return fmt.Errorf("NodePool %s has bounds for the label %s within which no value can be picked; keep them from 0 up", pool.Name, key)
		}
	}
	return nil
}

// CanPickValue reports whether the core can give a claim a value that meets a requirement. The core does that
// for each custom label, and panics over a requirement such as "rack Lt 0". So we try it here first.
func CanPickValue(requirement *scheduling.Requirement) (ok bool) {
	defer func() { ok = recover() == nil }()
	if IsCustomLabel(requirement.Key) {
		requirement.Any()
	}
	return true
}
