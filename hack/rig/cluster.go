package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Cluster is a namespace of groups. On Cluster API it has a Cluster of the same name.
type Cluster struct {
	Name string
	// Workload has the Nodes. It is Management itself unless the cluster is Separate.
	Management, Workload *Plane

	Platform Platform
	// Rancher is nil unless [Cluster.StartRancher] has been called.
	Rancher *Rancher

	lightNodesTakePods bool
	// disconnect cuts Cluster API off from the Nodes of a Shared cluster.
	disconnect context.CancelFunc
	// createGroup completes and creates a group's object, if a real provider runs the cluster's Machines.
	createGroup func(context.Context, client.Object, GroupSpec) error
}

// Topology says where a cluster's Nodes are.
type Topology int

const (
	// Shared puts them in the management cluster.
	Shared Topology = iota
	// Separate puts them in a control plane of their own.
	Separate
	// SeparateAndLight is Separate, for more Nodes than there could be kubelets. Its light Nodes stay Ready for an hour, and pods are bound to them.
	SeparateAndLight
)

// NewCluster makes a Cluster whose name starts with prefix.
func (r *Rig) NewCluster(ctx context.Context, prefix string, topology Topology) (*Cluster, error) {
	c := &Cluster{Name: prefix + "-" + rand.String(4), Management: r.Management, Workload: r.Management, Platform: ClusterAPI}
	if topology != Shared {
		var flags []string
		if c.lightNodesTakePods = topology == SeparateAndLight; c.lightNodesTakePods {
			flags = []string{"--node-monitor-grace-period=1h"}
		}
		var err error
		if c.Workload, err = startPlane(ctx, c.Name, r.etcd); err != nil {
			return nil, err
		}
		if err := c.Workload.startControllers(c.Name, flags...); err != nil {
			return nil, err
		}
	}
	kubeconfig, err := c.kubeconfigForClusterAPI(ctx)
	if err != nil {
		return nil, err
	}
	controlPlane, err := c.object(`
apiVersion: controlplane.cluster.x-k8s.io/v1
kind: HollowControlPlane
status: {initialization: {controlPlaneInitialized: true}, externalManagedControlPlane: true}`, c.Name)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: c.meta(c.Name + "-kubeconfig"), Data: map[string][]byte{"value": kubeconfig}}
	secret.Labels = map[string]string{clusterv1.ClusterNameLabel: c.Name}
	cluster := &clusterv1.Cluster{ObjectMeta: c.meta(c.Name), Spec: clusterv1.ClusterSpec{
		ControlPlaneRef: clusterv1.ContractVersionedObjectReference{APIGroup: "controlplane.cluster.x-k8s.io", Kind: "HollowControlPlane", Name: c.Name},
	}}
	if err := c.Management.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}, secret, controlPlane, cluster); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	return c, Until(ctx, func(ctx context.Context) error {
		if err := c.Management.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster); err != nil {
			return err
		}
		if initialized := cluster.Status.Initialization.ControlPlaneInitialized; initialized == nil || !*initialized {
			return errors.New("the Cluster's control plane is not initialized")
		}
		return nil
	})
}

// kubeconfigForClusterAPI returns what the Cluster's kubeconfig Secret holds. Cluster API watches the Nodes of every
// Cluster, even a paused one. Unless Close could cut that watch, each change of a Node in the management
// cluster would be sent to Cluster API once for every Shared cluster that the run has had.
func (c *Cluster) kubeconfigForClusterAPI(ctx context.Context) ([]byte, error) {
	if c.Workload != c.Management {
		return os.ReadFile(c.Workload.Kubeconfig)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+Port())
	if err != nil {
		return nil, err
	}
	ctx, c.disconnect = context.WithCancel(context.WithoutCancel(ctx))
	path, err := c.Workload.relay(ctx, listener)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Create creates objects, in order.
func (p *Plane) Create(ctx context.Context, objects ...client.Object) error {
	for _, o := range objects {
		if err := p.Client.Create(ctx, o); err != nil {
			return fmt.Errorf("creating %T %s: %w", o, o.GetName(), err)
		}
	}
	return nil
}

// Patch applies a JSON merge patch, as a person with kubectl would.
func (p *Plane) Patch(ctx context.Context, o client.Object, patch string) error {
	return p.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("kubectl-patch"))
}

func (c *Cluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Name, Name: name}
}

func (c *Cluster) object(manifest, name string) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), u); err != nil {
		return nil, err
	}
	u.SetNamespace(c.Name)
	u.SetName(name)
	return u, nil
}

// Taint adds a taint to a Node, as a termination handler does.
func (c *Cluster) Taint(ctx context.Context, name, key string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var node corev1.Node
		if err := c.Workload.Client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		return c.Workload.Client.Update(ctx, &node)
	})
}

// SetPaused sets the Cluster's spec.paused.
func (c *Cluster) SetPaused(ctx context.Context, paused bool) error {
	return c.Management.Patch(ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.Name)}, fmt.Sprintf(`{"spec":{"paused":%t}}`, paused))
}

// Close frees the processor time that the cluster takes. Its objects stay, paused.
func (c *Cluster) Close(ctx context.Context) error {
	var err error
	if c.Platform == ClusterAPI {
		err = client.IgnoreNotFound(c.SetPaused(ctx, true)) // It may have been moved.
	}
	if c.disconnect != nil {
		c.disconnect()
	}
	c.Management.cloud.closeNamespace(c.Name)
	if c.Workload != c.Management {
		c.Workload.Stop()
	}
	return err
}
