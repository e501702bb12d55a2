package schedulerview

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
)

// wouldPanicCore reports whether a pending pod has a node affinity such as "rack Lt 0". The core would
// panic as it made the pod's claim, and the other pods that shared that claim would get no node either.
func wouldPanicCore(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return false
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	var terms []corev1.NodeSelectorTerm
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = slices.Clone(required.NodeSelectorTerms)
	}
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	for _, term := range terms {
		for _, requirement := range scheduling.NewNodeSelectorRequirements(term.MatchExpressions...) {
			if !catalog.CanPickValue(requirement) {
				return true
			}
		}
	}
	return false
}
