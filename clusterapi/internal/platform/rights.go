package platform

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Right is something that scaletx needs to be allowed in the management cluster.
type Right struct {
	Resource schema.GroupResource
	Verbs    []string
	// Without says what is lost if the right is missing.
	Without string
	// Optional is set if scaling and recovery both go on without it.
	Optional bool
}

// Rights lists those that the platform's own kinds take.
func (c *Client) Rights() (rights []Right) {
	add := func(kind machineapi.Kind, right Right) {
		if c.parser.has(kind) {
			right.Resource = c.gvr(kind).GroupResource()
			rights = append(rights, right)
		}
	}
	read, write := []string{"list", "watch"}, []string{"get", "list", "watch", "update"}
	for _, kind := range []machineapi.Kind{machineapi.MachineDeployment, machineapi.MachineSet, machineKind} {
		add(kind, Right{Verbs: write, Without: "Nothing can be scaled"})
	}
	add(machineKind, Right{Verbs: []string{"delete"}, Without: "No failed Machine is replaced"})
	add(machineapi.MachinePool, Right{Verbs: write, Optional: true, Without: "MachinePools are not scaled"})
	add(HealthCheckKind, Right{Verbs: read, Optional: true, Without: "Machines that have had a Node are not recovered, and a health check's startup timeout is not known"})
	add(clusterKind, Right{Verbs: read, Optional: true, Without: "A pause is learned from each group's Paused condition"})
	return append(rights, Right{Resource: schema.GroupResource{Resource: "events"}, Verbs: []string{"create", "patch"}, Optional: true, Without: "Reports go to the log alone"})
}

// InfraRight is the right to watch a kind of an infrastructure provider. The contract for providers requires their plurals to be regular.
func (*Client) InfraRight(kind schema.GroupKind, without string) Right {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return Right{Resource: plural.GroupResource(), Verbs: []string{"list", "watch"}, Optional: true, Without: without}
}
