package platform

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The kinds that scaletx reads beside the kinds of group.
const (
	HealthCheckKind machineapi.Kind = "MachineHealthCheck"
	machineKind     machineapi.Kind = "Machine"
	clusterKind     machineapi.Kind = "Cluster"
)

// Meta identifies one version of an object.
type Meta struct {
	Namespace       string
	Name            string
	UID             types.UID
	ResourceVersion string
}

// MetaOf returns the Meta of an API object.
func MetaOf(o metav1.Object) Meta {
	return Meta{Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()}
}

// Metadata returns m, so that every view has the method.
func (m Meta) Metadata() Meta { return m }

// Is reports whether o is the version that m describes.
func (m Meta) Is(o metav1.Object) bool {
	return m.ResourceVersion == o.GetResourceVersion() && m.UID == o.GetUID()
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
