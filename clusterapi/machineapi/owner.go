package machineapi

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// insistent lists the field managers that put their replica count back whenever
// it differs: a ClusterClass topology, and Flux. Others are found out when they do.
var insistent = []string{"capi-topology", "kustomize-controller"}

// otherWriter names a manager of spec.replicas, unless we are one.
func otherWriter(u *unstructured.Unstructured) string {
	other := ""
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "managedFields")
	entries, _ := field.([]any)
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		if _, owns, _ := unstructured.NestedFieldNoCopy(entry, "fieldsV1", "f:spec", "f:replicas"); !owns {
			continue
		}
		manager, _ := entry["manager"].(string)
		if manager == FieldManager {
			return ""
		}
		if !slices.Contains(insistent, other) {
			other = txn.Clean(manager)
		}
	}
	return other
}

// ownedBy says who else is in charge of the replica count, or "".
func (s *Scalable) ownedBy(annotations map[string]string) string {
	if scaler, set := annotations[managedByAnnotation]; set && scaler != "false" {
		return fmt.Sprintf("annotation %s is %q, so another scaler manages it; take that off to have scaletx scale it", managedByAnnotation, abridge(scaler))
	}
	reverts := s.ledger.Backoff.Reverts >= txn.MaxReverts && s.ledger.Backoff.Reverter == s.otherWriter
	if s.Settings.ignoreOwner || s.otherWriter == "" || !reverts && !slices.Contains(insistent, s.otherWriter) {
		return ""
	}
	return fmt.Sprintf("%s owns spec.replicas and would undo our changes; take replicas out of what it applies, or set the annotation %s to \"true\"",
		s.otherWriter, ignoreOwnerAnnotation)
}
