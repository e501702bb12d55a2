package karpenter

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// within reports whether each taint that is declared for the group is among these. A pool gets a tainted group only if it has those taints.
func (o offer) within(taints, startupTaints []corev1.Taint) bool {
	return len(o.declaredTaintsBeyond(taints, startupTaints)) == 0
}

func (o offer) declaredTaintsBeyond(taints, startupTaints []corev1.Taint) []corev1.Taint {
	t := o.Template
	return beyond(t.Taints[:len(t.Taints)-len(t.ObservedTaints)], taints, startupTaints)
}

func (o offer) learnedTaintsBeyond(pool *karpv1.NodePool) []corev1.Taint {
	return beyond(o.Template.ObservedTaints, pool.Spec.Template.Spec.Taints, pool.Spec.Template.Spec.StartupTaints)
}

// beyond returns those of a group's taints that keep pods off, and that a pool does not have.
func beyond(own, taints, startupTaints []corev1.Taint) []corev1.Taint {
	known := slices.Concat(taints, startupTaints)
	return slices.DeleteFunc(slices.Clone(own), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule || scheduling.IsKnownEphemeralTaint(&t) ||
			slices.ContainsFunc(known, func(k corev1.Taint) bool { return k.MatchTaint(&t) && k.Value == t.Value })
	})
}

func taintNames(taints []corev1.Taint) (names []string) {
	for _, t := range taints {
		names = append(names, t.ToString())
	}
	return names
}

// poolTaints lists the taints that the core is about to copy to the Node, so that they are not learned as the group's.
func poolTaints(claim *karpv1.NodeClaim) string {
	var ids []string
	for _, t := range slices.Concat(claim.Spec.Taints, claim.Spec.StartupTaints) {
		ids = append(ids, platform.TaintID(t))
	}
	return cmp.Or(strings.Join(ids, ","), "none")
}
