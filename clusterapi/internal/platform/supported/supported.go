// Package supported lists the machine APIs that scaletx supports.
package supported

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/kubermatic"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/openshift"
)

// Platforms returns every supported platform. Add a new one at the end: messages list them in this
// order, and where their conventions differ, the earlier one wins.
func Platforms() []platform.Platform {
	return []platform.Platform{
		clusterapi.New(),
		kubermatic.New(),
		openshift.New(),
	}
}

// all spares the functions below, which see every Node, from making the list.
var all = Platforms()

// MachineOf returns the Machine that a Node's annotations name, or a zero name.
// The annotations of the [platform.Fallback] count only if the Node has no other platform's.
func MachineOf(n *corev1.Node) (machine types.NamespacedName) {
	for _, p := range all {
		name, found := p.MachineOf(n.Annotations)
		if !found {
			continue
		}
		if _, fallback := p.(platform.Fallback); !fallback {
			return name
		}
		machine = name
	}
	return machine
}

var nodeOwnerLabels = func() (keys []string) {
	for _, p := range all {
		if key := p.Facts().NodeOwnerLabel; key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}()

// OwnersOf returns the UIDs of the Machines that a Node's labels name.
func OwnersOf(n *corev1.Node) (uids []string) {
	for _, key := range nodeOwnerLabels {
		if uid := n.Labels[key]; uid != "" {
			uids = append(uids, uid)
		}
	}
	return uids
}

// ClusterOf returns namespace/name of the Cluster that a Node's annotations name, or "".
func ClusterOf(n *corev1.Node) string {
	for _, p := range all {
		if clusters, ok := p.(platform.ClusterReader); ok {
			if cluster := clusters.ClusterOf(n.Annotations); cluster != "" {
				return cluster
			}
		}
	}
	return ""
}
