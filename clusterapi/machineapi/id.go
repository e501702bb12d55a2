package machineapi

import (
	"fmt"
	"strings"
)

// Kind is a kind of object in a machine API.
type Kind string

// The kinds that scaletx reads.
const (
	MachineDeployment Kind = "MachineDeployment"
	MachineSet        Kind = "MachineSet"
	MachinePool       Kind = "MachinePool"
	machineKind       Kind = "Machine"
	healthCheckKind   Kind = "MachineHealthCheck"
	clusterKind       Kind = "Cluster"
)

func (k Kind) resource() string { return strings.ToLower(string(k)) + "s" }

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
	return ID{}, fmt.Errorf("%q is not a group ID; write KIND/NAMESPACE/NAME, where KIND is MachineDeployment, MachineSet or MachinePool", abridge(text))
}

// ProviderKey returns a form of a provider ID that is the same however a
// Machine and its Node spell it: in either case, and with any number of
// slashes. It keeps the whole path, since last segments collide.
func ProviderKey(providerID string) string {
	key := strings.Trim(strings.ToLower(strings.TrimSpace(providerID)), "/")
	for strings.Contains(key, "//") {
		key = strings.ReplaceAll(key, "//", "/")
	}
	return key
}
