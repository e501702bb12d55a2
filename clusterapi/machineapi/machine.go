package machineapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Machine is a Machine.
type Machine struct {
	Meta
	Set Owner
	// NodeName is the Node that the platform has linked to the Machine.
	NodeName string
	// Claimant is the caller that claimed the Machine.
	Claimant string
	// Echoes is set if the platform is sure to copy our mark to the Node.
	Echoes bool
	// State lacks only what the Node and the passing of time add.
	State txn.Machine
}

// Cluster API's deletion priorities. Healthy Machines score under the lowest.
const (
	rankMarked    = 80
	rankUnhealthy = 50
)

func (c *Client) parseMachine(u *unstructured.Unstructured) *Machine {
	annotations := u.GetAnnotations()
	wire, err := decode[wireMachine](u)
	_, paused := annotations[pausedAnnotation]
	_, marked := annotations[c.group+deleteMarkKey]
	m := &Machine{
		Meta:     MetaOf(u),
		Set:      ownerOf(u, MachineSet),
		NodeName: wire.Status.NodeRef.Name,
		Claimant: annotations[ClaimantAnnotation],
		// Some releases that serve only v1beta1 do not copy annotations.
		Echoes: c.version != "v1beta1",
		State: txn.Machine{
			Name:       u.GetName(),
			ProviderID: wire.Spec.ProviderID,
			Created:    u.GetCreationTimestamp().Time,
			// A Machine that we cannot read is taken to be working, and is not touched.
			Joined: wire.Status.NodeRef.Name != "" || err != nil,
			Paused: paused || err != nil,
			Claim:  u.GetLabels()[ClaimLabel],
			Marked: marked,
			Mark:   annotations[MarkAnnotation],
			Fault:  c.classes.classify(errorsOf(wire.Status.wireStatus)),
		},
	}
	if deleted := u.GetDeletionTimestamp(); deleted != nil {
		m.State.Deleted = deleted.Time
	}
	switch {
	case marked:
		m.State.Rank = rankMarked
	case !m.State.Joined,
		len(wire.Status.conditions("NodeHealthy", metav1.ConditionFalse)) > 0,
		len(wire.Status.conditions("HealthCheckSucceeded", metav1.ConditionFalse)) > 0:
		m.State.Rank = rankUnhealthy
	}
	return m
}

// errorsOf collects what a Machine's status says against its infrastructure.
func errorsOf(status wireStatus) []cloudError {
	var found []cloudError
	for _, s := range status.signals() {
		if s.FailureReason != "" || s.FailureMessage != "" {
			found = append(found, cloudError{reason: s.FailureReason, message: s.FailureMessage, terminal: true})
		}
	}
	for _, c := range status.conditions("InfrastructureReady", metav1.ConditionFalse) {
		found = append(found, cloudError{reason: c.Reason, message: c.Message})
	}
	return found
}
