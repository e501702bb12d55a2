package clusterapi

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// deleteForMoveAnnotation is declared by clusterctl, which is not in Cluster API's module of types.
const deleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

func (clusterAPI) ReadMachine(m wire.Machine) platform.MachineReport {
	const infraReady, nodeReady = clusterv1.MachineInfrastructureReadyCondition, clusterv1.MachineNodeReadyCondition
	status := &m.Status
	errs := status.Errors(infraReady)
	report := platform.MachineReport{
		Ready:  status.Is(nodeReady, metav1.ConditionTrue),
		Errors: errs,
		Unhealthy: !m.MayHaveNode() || slices.ContainsFunc(errs, func(r errorrules.Report) bool { return r.Terminal }) ||
			status.Is(clusterv1.MachineNodeHealthyCondition, metav1.ConditionFalse) ||
			status.Is(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse),
		// Some releases that serve only v1beta1 do not copy annotations.
		AcksMarks:      !strings.HasSuffix(m.Object.GetAPIVersion(), "/v1beta1"),
		Unobserved:     provesGeneration(m.Object) && max(status.ObservedGeneration, status.ConditionsObserved()) < m.Object.GetGeneration(),
		Disconnected:   status.Is(nodeReady, metav1.ConditionUnknown, clusterv1.MachineNodeConnectionDownReason),
		Infrastructure: m.Infrastructure,
		InfraMissing:   status.Is(infraReady, metav1.ConditionFalse, clusterv1.MachineInfrastructureDoesNotExistReason, clusterv1.MachineInfrastructureDeletedReason),
	}
	if ready := status.Conditions(infraReady, metav1.ConditionTrue); len(ready) > 0 && !m.MayHaveNode() {
		report.Provisioned = ready[0].Since()
	}
	if _, controlPlane := m.Labels[clusterv1.MachineControlPlaneLabel]; controlPlane {
		report.Exempt = platform.InControlPlane
		return report
	}
	report.Pool = wire.OwnerOf(m.Object, machineapi.MachinePool)
	report.Exempt = workerExemption(&m, report.Pool)
	return report
}

var (
	inPool      = cause.New("it belongs to a MachinePool, whose provider replaces instances")
	newOrMoving = cause.New("it has no status yet, or is being moved")
)

// workerExemption says why recovery must not replace a Machine that is not part of the control plane.
func workerExemption(m *wire.Machine, pool wire.Owner) cause.Cause {
	status := &m.Status
	_, moving := m.Annotations[deleteForMoveAnnotation]
	// Nothing clears the condition ExternallyRemediated after a remediation that has worked, such as a reboot on Hetzner.
	awaitsExternalRemediation := status.Is(clusterv1.MachineExternallyRemediatedCondition, metav1.ConditionFalse) &&
		status.Is(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse)
	switch {
	case m.Labels[rancherEtcdLabel] == "true":
		return rancherEtcdMember
	case pool != wire.Owner{}:
		return inPool
	case moving, status.Phase == "" && !status.HasConditions():
		return newOrMoving
	case status.Is(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse), awaitsExternalRemediation:
		return platform.BeingRemediated
	}
	return cause.Cause{}
}

// provesGeneration reports whether a Machine's status tells which generation is in the cache from which its MachineSet picks victims.
func provesGeneration(machine *unstructured.Unstructured) bool {
	return strings.HasSuffix(machine.GetAPIVersion(), "/v1beta2") && wire.OwnerOf(machine, machineapi.MachineSet) != wire.Owner{}
}

// AskForProof changes a Machine's spec in a way that changes nothing but its generation.
//
// Say that we mark a Machine and lower replicas at once. The MachineSet controller may see the new count while its
// cache still has the Machine unmarked, and then remove a working one. An annotation does not move the generation, but
// a change of the spec in the same write does. When Cluster API reports that generation as observed, its cache
// has the mark too. This proof needs no Node.
//
// spec.minReadySeconds means the same whether it is 0 or unset. Any other value is the MachineSet's, which puts it back.
func (clusterAPI) AskForProof(machine *unstructured.Unstructured) {
	const field = "minReadySeconds"
	fields := wire.FieldsOf(machine).Object("spec")
	spec := fields.Map()
	if spec == nil || !provesGeneration(machine) {
		return
	}
	_, set := spec[field]
	switch {
	case !set:
		spec[field] = int64(0)
	case fields.Number(field) == 0:
		delete(spec, field)
	default:
		spec[field] = fields.Number(field) + 1
	}
}
