package platform

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func clusterAPIMachine(m *Machine, u *unstructured.Unstructured, wire wireMachine) []cloudError {
	status := &wire.Status.wireStatus
	is := func(conditionType string, s metav1.ConditionStatus) bool {
		return len(status.conditions(conditionType, s)) > 0
	}
	// Some releases that serve only v1beta1 do not copy annotations.
	m.AcksMarks = !strings.HasSuffix(u.GetAPIVersion(), "/v1beta1")
	m.State.Unobserved = provesGeneration(u) && max(wire.Status.ObservedGeneration, status.observed()) < u.GetGeneration()
	m.infraMissing = slices.ContainsFunc(status.conditions("InfrastructureReady", metav1.ConditionFalse), func(c condition) bool {
		return c.Reason == "ObjectDoesNotExist" || c.Reason == "ObjectDeleted"
	})
	if ready := status.conditions("InfrastructureReady", metav1.ConditionTrue); len(ready) > 0 && !m.State.Joined {
		m.provisioned, _ = time.Parse(time.RFC3339, ready[0].LastTransitionTime) // A time that is missing grants nothing.
	}
	m.Infrastructure = wire.Infrastructure.ref()
	m.State.Ready = is("NodeReady", metav1.ConditionTrue)
	m.disconnected = slices.ContainsFunc(status.conditions("NodeReady", metav1.ConditionUnknown), func(c condition) bool {
		return c.Reason == "ConnectionDown"
	})
	if !m.State.Joined || is("NodeHealthy", metav1.ConditionFalse) || is("HealthCheckSucceeded", metav1.ConditionFalse) {
		m.State.Rank = rankUnhealthy
	}

	controlPlane := m.labels.Has(clusterAPIGroup + "/control-plane")
	_, moving := wire.Annotations["clusterctl.cluster.x-k8s.io/delete-for-move"]
	switch {
	case controlPlane:
		m.State.Exempt = cause.TODO(controlPlaneMachine)
	case ownerOf(u, machineapi.MachinePool) != Owner{}:
		m.Set, m.State.Exempt = ownerOf(u, machineapi.MachinePool), cause.TODO("it belongs to a MachinePool, whose provider replaces instances")
	case moving, wire.Status.Phase == "" && len(status.signals[1].Conditions) == 0:
		m.State.Exempt = cause.TODO("it has no status yet, or is being moved")
	case is("OwnerRemediated", metav1.ConditionFalse), is("ExternallyRemediated", metav1.ConditionFalse):
		m.State.Exempt = cause.TODO(beingRemediated)
	}
	return errorsOf(status, "InfrastructureReady")
}

// provesGeneration reports whether a Machine's status tells which generation is in the cache from which its MachineSet picks victims.
func provesGeneration(u *unstructured.Unstructured) bool {
	return strings.HasSuffix(u.GetAPIVersion(), "/v1beta2") && ownerOf(u, machineapi.MachineSet) != Owner{}
}

// bumpGeneration changes a Machine's spec in a way that changes nothing. Cluster API then reports the new
// generation as observed, which proves that its cache has the same write's annotations. That proof needs no Node.
//
// spec.minReadySeconds means the same whether it is 0 or unset. Any other value is the MachineSet's, which puts it back.
func bumpGeneration(u *unstructured.Unstructured) {
	spec := fieldsOf(u, new(error)).object("spec")
	const field = "minReadySeconds"
	switch _, set := spec.values[field]; {
	case spec.values == nil:
	case !set:
		spec.values[field] = int64(0)
	case spec.number(field) == 0:
		delete(spec.values, field)
	default:
		spec.values[field] = spec.number(field) + 1
	}
}

// errorsOf collects a status's failure fields, and its false conditions of one type or, for "", of all.
func errorsOf(status *wireStatus, conditionType string) []cloudError {
	var found []cloudError
	for _, s := range status.signals {
		if s.FailureReason != "" || s.FailureMessage != "" {
			found = append(found, cloudError{reason: s.FailureReason, message: s.FailureMessage, terminal: true})
		}
		for _, c := range s.Conditions {
			if c.Status == metav1.ConditionFalse && (conditionType == "" || c.Type == conditionType) {
				found = append(found, cloudError{reason: c.Reason, message: c.Message})
			}
		}
	}
	return found
}
