package platform

import (
	"strings"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The kinds that scaletx reads beside the kinds of group.
const (
	machineKind     machineapi.Kind = "Machine"
	healthCheckKind machineapi.Kind = "MachineHealthCheck"
	clusterKind     machineapi.Kind = "Cluster"
)

func resourceOf(k machineapi.Kind) string { return strings.ToLower(string(k)) + "s" }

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
