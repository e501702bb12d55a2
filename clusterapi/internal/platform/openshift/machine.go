package openshift

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/legacy"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

const (
	roleLabel                     = APIGroup + "/cluster-api-machine-role"
	externalRemediationAnnotation = "host.metal3.io/external-remediation"

	instanceExistsCondition = "InstanceExists"
	instanceMissingReason   = "InstanceMissing"
)

func (openShift) ReadMachine(m wire.Machine) platform.MachineReport {
	status := &m.Status
	report := legacy.ReadErrorFields(status)
	report.Paused = handedOver(status.Fields).Holds()
	report.Unhealthy = !m.MayHaveNode()
	report.Exempt = exemption(&m)

	if status.ErrorReason == "InsufficientResources" && status.Phase != "Failed" {
		report.Errors[0].Class = errorrules.Waiting // The Machine waits for a bare-metal host.
	}
	for _, c := range status.ProviderConditions {
		// Older providers set the condition MachineCreation to true with this reason.
		if c.Status == metav1.ConditionFalse || c.Reason == "MachineCreationFailed" {
			report.Errors = append(report.Errors, errorrules.Report{Reason: c.Reason, Message: c.Message})
		}
	}
	if status.Is(instanceExistsCondition, metav1.ConditionFalse, instanceMissingReason) {
		report.Errors = append(report.Errors, errorrules.Report{Class: txn.Vanished, Reason: instanceMissingReason, Message: status.ErrorMessage})
	} else if vanishedUnseen(&m) {
		message := fmt.Sprintf("instance %s was launched, and the cloud no longer finds it", status.InstanceID)
		report.Errors = append(report.Errors, errorrules.Report{Class: txn.Vanished, Message: message})
	}
	return report
}

func exemption(m *wire.Machine) cause.Cause {
	if role := m.Labels[roleLabel]; role == "master" || role == "control-plane" {
		return platform.InControlPlane
	}
	if _, remediating := m.Annotations[externalRemediationAnnotation]; remediating {
		return platform.BeingRemediated
	}
	return cause.Cause{}
}

// vanishedUnseen reports whether the provider has launched an instance, and the cloud has not shown it since.
//
// Say that AWS accepts a launch, and terminates the instance before the provider first looks for it. The provider has
// stored the instance's ID, so it waits to see that instance, and the Machine stays in Provisioning for good.
func vanishedUnseen(m *wire.Machine) bool {
	status := &m.Status
	// Once the instance has been seen, a false condition may only be stale.
	seen := m.ProviderID != "" || len(status.Addresses) > 0 || m.MayHaveNode()
	if status.InstanceID == "" || seen {
		return false
	}
	// AWS's provider asks for a requeue while it waits to see a new instance. A later answer that there is none is never stored.
	awaited := slices.ContainsFunc(status.Conditions(instanceExistsCondition, metav1.ConditionUnknown), func(c wire.Condition) bool {
		return strings.Contains(c.Message, "requeue in")
	})
	return awaited || status.Is(instanceExistsCondition, metav1.ConditionFalse)
}
