package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

func poolRequirements(pool *karpv1.NodePool) scheduling.Requirements {
	r := scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...)
	r.Add(scheduling.NewLabelRequirements(pool.Spec.Template.Labels).Values()...)
	return r
}

// poolOf returns a claim's pool, or an empty one if it has none. The result must not be changed.
func (p *provider) poolOf(ctx context.Context, claim *karpv1.NodeClaim) *karpv1.NodePool {
	var pool karpv1.NodePool
	if p.cached.Get(ctx, client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}, &pool, client.UnsafeDisableDeepCopy) != nil {
		return &karpv1.NodePool{}
	}
	return &pool
}

// checkRequirements refuses a pool for which the core could make no claim.
func checkRequirements(pool *karpv1.NodePool) error {
	for key, requirement := range poolRequirements(pool) {
		if !canPickValue(requirement) {
			return fmt.Errorf("NodePool %s has bounds for the label %s within which no value can be picked; keep them from 0 up", pool.Name, key)
		}
	}
	return nil
}

// canPickValue reports whether the core can give a claim a value for a custom label. It panics over a requirement such as "rack Lt 0".
func canPickValue(requirement *scheduling.Requirement) (ok bool) {
	defer func() { ok = recover() == nil }()
	if isCustomLabel(requirement.Key) {
		requirement.Any()
	}
	return true
}

// breaksItsClaim reports whether a pending pod has such a requirement. The pods that shared its claim would get no node either.
func breaksItsClaim(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return false
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	terms := slices.Clone(cmp.Or(affinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{}).NodeSelectorTerms)
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	for _, term := range terms {
		if slices.ContainsFunc(scheduling.NewNodeSelectorRequirements(term.MatchExpressions...).Values(), func(r *scheduling.Requirement) bool { return !canPickValue(r) }) {
			return true
		}
	}
	return false
}
