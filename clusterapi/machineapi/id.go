// Package machineapi names the node groups of a machine API: that of Cluster API, of Kubermatic's machine-controller or of OpenShift.
package machineapi

import (
	"fmt"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Kind is a kind of object in a machine API.
type Kind string

// The kinds of node group.
const (
	MachineDeployment Kind = "MachineDeployment"
	MachineSet        Kind = "MachineSet"
	MachinePool       Kind = "MachinePool"
)

// ID names a group.
type ID struct {
	Kind      Kind
	Namespace string
	Name      string
}

// String returns Kind/namespace/name, the form that priority expanders match.
func (id ID) String() string { return string(id.Kind) + "/" + id.Namespace + "/" + id.Name }

// ParseID is the inverse of [ID.String].
func ParseID(text string) (ID, error) {
	parts := strings.Split(text, "/")
	if len(parts) == 3 && parts[1] != "" && parts[2] != "" {
		if kind := Kind(parts[0]); kind == MachineDeployment || kind == MachineSet || kind == MachinePool {
			return ID{Kind: kind, Namespace: parts[1], Name: parts[2]}, nil
		}
	}
	return ID{}, fmt.Errorf("%q is not a group ID; write KIND/NAMESPACE/NAME, where KIND is MachineDeployment, MachineSet or MachinePool", safetext.Abridge(text))
}
