// Package nodeclaim is what scaletx records on a NodeClaim, and how that leads to the claim's Machine.
// The provider stores nothing else about a claim, so a new leader carries on from these annotations.
//
// annotations.go has the keys, and machine.go finds the Machine.
package nodeclaim

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// The annotations of a NodeClaim. They are stored in clusters, so none may change.
const (
	// GroupAnnotation names the claim's group. It is written before that group's replicas are raised.
	GroupAnnotation = "scaletx.dev/group"
	// TriedAnnotation lists the groups in which the claim has failed.
	TriedAnnotation = "scaletx.dev/tried"
	// SkippedAnnotation lists the groups that a replacement may not fall back to, as they cost more than the price that justified it.
	SkippedAnnotation = "scaletx.dev/skipped"
	// RevisionAnnotation holds the revision of the group's template at launch.
	RevisionAnnotation = "scaletx.dev/revision"
	// MachineAnnotation holds namespace/name of the claim's Machine.
	MachineAnnotation = "scaletx.dev/machine"
	// AdoptAnnotation holds namespace/name of the existing Machine that the claim was made for.
	AdoptAnnotation = "scaletx.dev/adopt"
	// ProtectionAnnotation holds the [Protection] that keeps the core from disrupting the claim now.
	ProtectionAnnotation = "scaletx.dev/kept"
	// DriftAnnotation repeats our answer to IsDrifted. When it changes, the core asks again at once, and not in 5 minutes.
	DriftAnnotation = "scaletx.dev/drift"
	// OpenedKeysAnnotation lists the label keys that package schedulerview has opened: added to the claim's NodePool, as the
	// scheduler sees it, so that pods can select them. A group that lacks such a label cannot serve a claim that requires it.
	OpenedKeysAnnotation = "scaletx.dev/opened"
	// LegacyMachineAnnotation is what karpenter-provider-cluster-api has in place of MachineAnnotation. We take
	// it off, because the core copies it to the Node, where Cluster API has another use for that key.
	LegacyMachineAnnotation = "cluster.x-k8s.io/machine"
)

// Protection is why the core may not disrupt a claim.
type Protection string

// The values of [ProtectionAnnotation].
const (
	// Unprotected leaves the claim to the core.
	Unprotected Protection = ""
	// NeededForMinimum stops consolidation. Drift goes on, as that Machine is replaced in place.
	NeededForMinimum Protection = "minimum"
	// RemovalBlocked stops both, since the Machine could not be removed once its Node was drained.
	RemovalBlocked Protection = "blocked"
)

// ProtectionOf returns the protection that a claim has now.
func ProtectionOf(claim *karpv1.NodeClaim) Protection {
	return Protection(claim.Annotations[ProtectionAnnotation])
}

// IsInFlight reports whether a claim has a group and awaits its Node.
func IsInFlight(claim *karpv1.NodeClaim) bool {
	return claim.Status.ProviderID == "" && claim.Annotations[GroupAnnotation] != ""
}

// TriedGroups returns the IDs of the groups in which a claim has failed.
func TriedGroups(claim *karpv1.NodeClaim) []string {
	return splitList(claim.Annotations[TriedAnnotation])
}

// OpenedKeys reads [OpenedKeysAnnotation] from the annotations of a claim, of its Node, or of a NodePool's template.
func OpenedKeys(annotations map[string]string) []string {
	return splitList(annotations[OpenedKeysAnnotation])
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// WithAnnotations returns a copy of claim that has these annotations. An empty value removes its annotation.
func WithAnnotations(claim *karpv1.NodeClaim, values map[string]string) *karpv1.NodeClaim {
	changed := claim.DeepCopy()
	for key, value := range values {
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, key, value)
		if value == "" {
			delete(changed.Annotations, key)
		}
	}
	return changed
}

// HasAnnotations reports whether a claim has these annotations. An empty value stands for a missing one.
func HasAnnotations(claim *karpv1.NodeClaim, values map[string]string) bool {
	for key, value := range values {
		if claim.Annotations[key] != value {
			return false
		}
	}
	return true
}
