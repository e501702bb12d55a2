// Package supported lists the machine APIs that scaletx supports.
package supported

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// Platforms returns every supported platform.
func Platforms() []platform.Platform { return nil }

// MachineOf returns the Machine that a Node's annotations name, or a zero name.
func MachineOf(n *corev1.Node) types.NamespacedName {
	for _, group := range []string{"cluster.k8s.io", "machine.openshift.io"} {
		if namespace, name, found := strings.Cut(n.Annotations[group+"/machine"], "/"); found {
			return types.NamespacedName{Namespace: namespace, Name: name}
		}
	}
	return types.NamespacedName{Namespace: n.Annotations["cluster.x-k8s.io/cluster-namespace"], Name: n.Annotations["cluster.x-k8s.io/machine"]}
}

// ClusterOf returns namespace/name of the Cluster that a Node's annotations name, or "".
func ClusterOf(n *corev1.Node) string {
	if name := n.Annotations["cluster.x-k8s.io/cluster-name"]; name != "" {
		return n.Annotations["cluster.x-k8s.io/cluster-namespace"] + "/" + name
	}
	return ""
}
