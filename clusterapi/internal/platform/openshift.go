package platform

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func openShiftMachine(m *Machine, _ *unstructured.Unstructured, wire wireMachine) []cloudError {
	status := wire.Status
	m.State.Paused = m.State.Paused || status.handedOver()
	if !m.State.Joined {
		m.State.Rank = rankUnhealthy
	}
	if role := m.labels.Get(openShiftGroup + "/cluster-api-machine-role"); role == "master" || role == "control-plane" {
		m.State.Exempt = cause.TODO(controlPlaneMachine)
	} else if _, external := wire.Annotations["host.metal3.io/external-remediation"]; external {
		m.State.Exempt = cause.TODO(beingRemediated)
	}

	errs := errored(m, wire)
	if status.ErrorReason == "InsufficientResources" && status.Phase != "Failed" {
		errs[0].class = waiting // for a bare-metal host
	}
	for _, c := range status.ProviderConditions {
		// Older providers set the condition MachineCreation to true with this reason.
		if c.Status == metav1.ConditionFalse || c.Reason == "MachineCreationFailed" {
			errs = append(errs, cloudError{reason: c.Reason, message: c.Message})
		}
	}
	missing := status.conditions("InstanceExists", metav1.ConditionFalse)
	// AWS's provider asks for a requeue while it waits to see a new instance. A
	// later answer that there is none is never stored.
	awaited := slices.ContainsFunc(status.conditions("InstanceExists", metav1.ConditionUnknown), func(c condition) bool {
		return strings.Contains(c.Message, "requeue in")
	})
	// Once the instance was seen, a false condition may only be stale.
	seen := m.State.ProviderID != "" || len(status.Addresses) > 0 || m.State.Joined
	switch id := status.InstanceID; {
	case slices.ContainsFunc(missing, func(c condition) bool { return c.Reason == "InstanceMissing" }):
		errs = append(errs, cloudError{class: txn.Vanished, reason: "InstanceMissing", message: status.ErrorMessage})
	case (len(missing) > 0 || awaited) && id != "" && !seen:
		// The Machine stays in Provisioning for good, as its provider waits to see the instance.
		errs = append(errs, cloudError{class: txn.Vanished, message: fmt.Sprintf("instance %s was launched, and the cloud no longer finds it", id)})
	}
	return errs
}

// handedOver reports whether Cluster API, and not the Machine API, is in charge of the object.
func (s *wireStatus) handedOver() bool {
	return s.AuthoritativeAPI == "ClusterAPI" || s.AuthoritativeAPI == "Migrating"
}

// openShiftCapacity reads OpenShift's own keys, which are all that its AWS provider writes.
func openShiftCapacity(r *annotationReader, capacity corev1.ResourceList) {
	for _, k := range []struct {
		key  string
		name corev1.ResourceName
		unit int64
	}{
		{"vCPU", corev1.ResourceCPU, 1},
		{"memoryMb", corev1.ResourceMemory, 1 << 20},
		{"GPU", "nvidia.com/gpu", 1},
		{"maxPods", corev1.ResourcePods, 1},
	} {
		if n := r.count(openShiftGroup + "/" + k.key); n != nil && *n > 0 {
			capacity[k.name] = *resource.NewQuantity(int64(*n)*k.unit, resource.BinarySI)
		}
	}
}
