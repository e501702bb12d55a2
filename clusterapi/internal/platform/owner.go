package platform

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// insistent lists the field managers that put their replica count back whenever
// it differs: a ClusterClass topology, and Flux. Others are found out when they do.
var insistent = []string{topologyManager, fluxManager}

const (
	topologyManager = "capi-topology"
	fluxManager     = "kustomize-controller"
)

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
		if manager == wellknown.FieldManager {
			return ""
		}
		if !slices.Contains(insistent, other) {
			other = safetext.Clean(manager)
		}
	}
	return other
}

// ownedBy says who else is in charge of the replica count, and how to take it from them, or "".
func (c *Client) ownedBy(s *Scalable, annotations map[string]string) string {
	if scaler, set := annotations[managedByAnnotation]; set && scaler != "false" {
		// While the annotation is there, spec.replicas only follows the cloud, and may be behind it.
		return fmt.Sprintf("annotation %s is %q, so another scaler manages it; to have scaletx scale it instead, stop that scaler, "+
			"wait until spec.replicas equals the number of its nodes, and only then take that annotation off", managedByAnnotation, safetext.Abridge(scaler))
	}
	reverts := s.ledger.Backoff.Reverts >= planner.MaxReverts && s.ledger.Backoff.Reverter == s.otherWriter
	if s.Settings.ignoreOwner || s.otherWriter == "" || !reverts && !slices.Contains(insistent, s.otherWriter) {
		return ""
	}
	return s.otherWriter + " owns spec.replicas and would undo our changes; " + c.handover(s)
}
