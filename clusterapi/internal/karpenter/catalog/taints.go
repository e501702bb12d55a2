package catalog

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// A group has two sorts of taint. A declared one is written on the group, and a NodePool gets the group only if it has that
// taint too. A learned one has only been seen on the group's Nodes. It leaves the group in its NodePools, but keeps pods off it.

// DeclaredTaintsNotIn returns the group's declared taints that keep pods off, and that are in neither list.
func (g Group) DeclaredTaintsNotIn(taints, startupTaints []corev1.Taint) []corev1.Taint {
	// The template lists the learned taints last.
	declared := g.Template.Taints[:len(g.Template.Taints)-len(g.Template.ObservedTaints)]
	return blockingTaintsNotIn(declared, taints, startupTaints)
}

// LearnedTaintsNotIn returns the group's learned taints that keep pods off, and that are in neither list.
func (g Group) LearnedTaintsNotIn(taints, startupTaints []corev1.Taint) []corev1.Taint {
	return blockingTaintsNotIn(g.Template.ObservedTaints, taints, startupTaints)
}

func (g Group) declaredTaintsAreIn(taints, startupTaints []corev1.Taint) bool {
	return len(g.DeclaredTaintsNotIn(taints, startupTaints)) == 0
}

func blockingTaintsNotIn(groupTaints, taints, startupTaints []corev1.Taint) []corev1.Taint {
	known := slices.Concat(taints, startupTaints)
	return slices.DeleteFunc(slices.Clone(groupTaints), func(taint corev1.Taint) bool {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule || scheduling.IsKnownEphemeralTaint(&taint) {
			return true
		}
		return slices.ContainsFunc(known, func(k corev1.Taint) bool { return k.MatchTaint(&taint) && k.Value == taint.Value })
	})
}

// TaintNames spells each taint as key=value:Effect.
func TaintNames(taints []corev1.Taint) []string {
	var names []string
	for _, taint := range taints {
		names = append(names, taint.ToString())
	}
	return names
}
