package platform

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// WithdrawalDrains is the warning that goes with any advice about a group's [wellknown.MemberLabel].
const WithdrawalDrains = "if you take the label " + wellknown.MemberLabel + " off instead, Karpenter drains and replaces every node that it has in the group"

// replicaOwner is who else has a say in a group's spec.replicas.
type replicaOwner struct {
	// manager names a field manager of spec.replicas, unless we are one.
	manager string
	// inCharge says who would undo our changes, and how to take the count from them.
	inCharge cause.Cause
}

var wouldUndo = cause.Define("%s owns spec.replicas and would undo our changes; %s")

// readReplicaOwner needs the settings and the ledger of s.
func (p *Parser) readReplicaOwner(s *Scalable, manager string, report GroupReport) replicaOwner {
	owner := replicaOwner{manager: manager, inCharge: report.OtherScaler}
	if owner.inCharge.Holds() || owner.manager == "" || s.Settings.IgnoresOwner() {
		return owner
	}
	backoff := s.Ledger().Backoff
	keepsReverting := backoff.Reverts >= planner.MaxReverts && backoff.Reverter == owner.manager
	if keepsReverting || p.conventions.enforces(owner.manager) {
		group := handover.Group{ID: s.ID(), API: p.api, Cluster: s.Cluster, Labels: s.Labels, Replicas: s.Replicas, Manager: owner.manager}
		owner.inCharge = wouldUndo.With(owner.manager, p.platform.HandoverAdvice(group))
	}
	return owner
}

// otherManagerOfReplicas names a field manager of spec.replicas, unless we are one. It prefers one that enforces its count.
func (p *Parser) otherManagerOfReplicas(u *unstructured.Unstructured) (other string) {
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
		if !p.conventions.enforces(other) {
			other = safetext.Clean(manager)
		}
	}
	return other
}
