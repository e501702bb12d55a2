package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

const (
	capacityKey  = "capacity.cluster-autoscaler.kubernetes.io/"
	optionKey    = "cluster.x-k8s.io/autoscaling-options-"
	startupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/agent"
	draDriver    = "gpu.example.com"
)

// under returns annotations whose keys have one prefix, given as pairs of name and value.
func under(prefix string, pairs ...string) map[string]string {
	annotations := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[prefix+pair[0]] = pair[1]
	}
	return annotations
}

// agent stands in for the DaemonSets that finish a new Node.
type agent struct {
	// devices is how many the DRA driver publishes.
	devices int
	// delay is the Node's age at which its startup taints come off.
	delay time.Duration
}

// run works on the Nodes of a group until ctx ends. What fails is tried again.
func (a agent) run(ctx context.Context, g *rig.Group) {
	api := g.Cluster.Workload.Client
	_ = rig.Until(ctx, func(ctx context.Context) error {
		var nodes corev1.NodeList
		_ = api.List(ctx, &nodes, client.MatchingLabels{rig.GroupLabel: g.ID.Name})
		for i := range nodes.Items {
			node := &nodes.Items[i]
			if a.devices > 0 && client.IgnoreAlreadyExists(api.Create(ctx, a.slice(node))) != nil {
				continue
			}
			rest := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return strings.HasSuffix(t.Key, "/agent") })
			if len(rest) < len(node.Spec.Taints) && time.Since(node.CreationTimestamp.Time) >= a.delay {
				node.Spec.Taints = rest
				_ = api.Update(ctx, node)
			}
		}
		return context.Canceled // Go on.
	})
}

func (a agent) slice(node *corev1.Node) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}},
		Spec:       resourcev1.ResourceSliceSpec{Driver: draDriver, NodeName: &node.Name, Pool: resourcev1.ResourcePool{Name: node.Name, ResourceSliceCount: 1}},
	}
	for i := range a.devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return slice
}

// withDevice makes a claim for one device of the driver, and returns what gives it to a pod.
func withDevice(t testing.TB, c *rig.Cluster, name string) func(*corev1.PodSpec) {
	t.Helper()
	check(t, client.IgnoreAlreadyExists(c.Workload.Client.Create(t.Context(), &resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: draDriver},
		Spec:       resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", draDriver)}}}},
	})))
	check(t, c.Workload.Create(t.Context(), &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: draDriver}}}}},
	}))
	return func(pod *corev1.PodSpec) {
		pod.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &name}}
		pod.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "gpu"}}
	}
}

// scheduled waits until the app's one pod has a node, and returns that. A hollow kubelet has no drivers, so it runs no pod with a device or a volume.
func scheduled(t testing.TB, app rig.App) (node string) {
	t.Helper()
	check(t, app.SetPods(t.Context(), 1))
	until(t, "the pod of "+app.Name+" to have a node", func() bool {
		var pods corev1.PodList
		check(t, app.Cluster.Workload.Client.List(t.Context(), &pods, client.MatchingLabels{"app": app.Name}))
		for i := range pods.Items {
			node = pods.Items[i].Spec.NodeName
		}
		return node != ""
	})
	return node
}
