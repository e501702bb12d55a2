package wire

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Machine has the fields of a Machine.
type Machine struct {
	Object              *unstructured.Unstructured
	Labels, Annotations map[string]string
	ProviderID          string
	// NodeName is the name that the spec gives the Node, in spec.metadata.
	NodeName       string
	Infrastructure Ref
	Status         MachineStatus
}

// MachineStatus has the fields of a Machine's status.
type MachineStatus struct {
	Status

	// NodeName and NodeUID are those of status.nodeRef.
	NodeName                  string
	NodeUID                   types.UID
	Addresses                 []string
	Phase                     string
	ErrorReason, ErrorMessage string
	ObservedGeneration        int64
	// InstanceID and ProviderConditions are in status.providerStatus.
	InstanceID         string
	ProviderConditions []Condition
}

// ReadMachine reads a Machine.
func ReadMachine(u *unstructured.Unstructured) Machine {
	f := FieldsOf(u)
	spec, status := f.Object("spec"), f.Object("status")
	node, provider := status.Object("nodeRef"), status.Object("providerStatus")
	return Machine{
		Object:         u,
		Labels:         u.GetLabels(),
		Annotations:    u.GetAnnotations(),
		ProviderID:     spec.Text("providerID"),
		NodeName:       spec.Object("metadata").Text("name"),
		Infrastructure: readRef(spec.Object("infrastructureRef")),
		Status: MachineStatus{
			Status:             ReadStatus(status),
			NodeName:           node.Text("name"),
			NodeUID:            types.UID(node.Text("uid")),
			Addresses:          Objects(status, "addresses", func(a Fields) string { return a.Text("address") }),
			Phase:              status.Text("phase"),
			ErrorReason:        status.Text("errorReason"),
			ErrorMessage:       status.Text("errorMessage"),
			ObservedGeneration: status.Number("observedGeneration"),
			InstanceID:         provider.Text("instanceId"),
			ProviderConditions: Objects(provider, "conditions", readCondition),
		},
	}
}

// Malformed reports whether a field that has been read so far was of the wrong type.
func (m *Machine) Malformed() bool { return m.Status.Fields.Err() != nil }

// MayHaveNode reports whether the Machine is linked to a Node, or is so malformed that we cannot tell.
func (m *Machine) MayHaveNode() bool { return m.Status.NodeName != "" || m.Malformed() }
