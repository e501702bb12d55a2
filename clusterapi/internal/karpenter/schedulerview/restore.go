package schedulerview

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// These annotations are in the template of a NodePool's copy, and say how to undo it. The core passes them on to
// each claim that it makes from that copy. They are taken off before the claim is created, so neither is stored.
const (
	// poolHashAnnotation has the hash of the real NodePool.
	poolHashAnnotation = "scaletx.dev/pool-hash"
	// addedTaintsAnnotation says how many taints the copy has added, at the end of the list.
	addedTaintsAnnotation = "scaletx.dev/added-taints"
)

// OriginalPool returns the NodePool of which this may be a copy, and the opened keys.
// The core keeps one list of instance types for all copies, so that list must be the original's.
func OriginalPool(pool *karpv1.NodePool) (original *karpv1.NodePool, openedKeys []string) {
	annotations := pool.Spec.Template.Annotations
	if annotations[poolHashAnnotation] == "" {
		return pool, nil
	}
	original = pool.DeepCopy()
	openedKeys = nodeclaim.OpenedKeys(annotations)
	spec := &original.Spec.Template.Spec
	spec.Taints = withoutAddedTaints(spec.Taints, annotations)
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r karpv1.NodeSelectorRequirementWithMinValues) bool {
		return r.Key == catalog.LearnedTaintsLabel || slices.Contains(openedKeys, r.Key)
	})
	return original, openedKeys
}

// restoreClaim turns a claim that was made from a copy into one of the real NodePool. With the copy's hash it would be
// replaced as drifted. With the added taints, the core would put back on the Node one that an agent had taken off.
func restoreClaim(claim *karpv1.NodeClaim) {
	poolHash := claim.Annotations[poolHashAnnotation]
	if poolHash == "" {
		return
	}
	claim.Spec.Taints = withoutAddedTaints(claim.Spec.Taints, claim.Annotations)
	claim.Annotations = nodeclaim.WithAnnotations(claim, map[string]string{
		karpv1.NodePoolHashAnnotationKey: poolHash,
		poolHashAnnotation:               "",
		addedTaintsAnnotation:            "",
	}).Annotations
	// The core has picked or made up a value for each opened key, and would write it over the Node's own.
	openedKeys := nodeclaim.OpenedKeys(claim.Annotations)
	claim.Labels = maps.Clone(claim.Labels)
	maps.DeleteFunc(claim.Labels, func(key, _ string) bool { return slices.Contains(openedKeys, key) })
	claim.Spec.Requirements = slices.DeleteFunc(claim.Spec.Requirements, func(r karpv1.NodeSelectorRequirementWithMinValues) bool {
		return slices.Equal(r.Values, []string{noValue})
	})
}

func withoutAddedTaints(taints []corev1.Taint, annotations map[string]string) []corev1.Taint {
	added, _ := strconv.Atoi(annotations[addedTaintsAnnotation]) // Without the annotation, none was added.
	return taints[:len(taints)-max(0, min(added, len(taints)))]
}
