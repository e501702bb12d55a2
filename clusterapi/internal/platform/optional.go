package platform

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// A [Platform] implements any of the interfaces in this file only if it needs to.

// Fallback is the platform that is assumed when an API group is unknown. Only one may implement it.
type Fallback interface {
	// Renamed returns the platform as it is when it is served under another API group.
	Renamed(apiGroup string) Platform
}

// ClusterReader is a platform whose groups belong to objects of the kind Cluster, which can pause them,
// and whose Nodes may be in another cluster than its Machines.
type ClusterReader interface {
	// ReadCluster reports whether a Cluster's status says that the platform can reach the workload cluster, and whether it says that it cannot.
	ReadCluster(status wire.Status) (connected, disconnected bool)
	// HidesPause says why a group's own status, read through this API version, would not show that its Cluster is paused.
	// That matters to those who may not read Clusters.
	HidesPause(version string, status wire.Status) cause.Cause
	// ClusterOf returns namespace/name of the Cluster that a Node's annotations name, or "".
	ClusterOf(nodeAnnotations map[string]string) string
}

// MarkProver is a platform that can be made to prove that its controller has seen a delete mark come or go.
type MarkProver interface {
	// AskForProof changes a Machine that is about to be written with such a change, so that [MachineReport.Unobserved]
	// holds until the controller has seen that write. It may set the direct fields of the spec, and no deeper ones.
	AskForProof(machine *unstructured.Unstructured)
}

// Tidier is a platform whose MachineDeployment controller copies annotations to its MachineSets, and never takes a copy off.
// [Live.Tidy] takes off the copies of our ledger, and has the platform clean up whatever else our writes have caused.
type Tidier interface {
	// NeedsTidying reports whether a MachineSet's annotations call for a write, even with no ledger among them.
	NeedsTidying(annotations map[string]string) bool
	// Tidy cleans up a MachineSet's annotations in place.
	Tidy(annotations map[string]string)
}
