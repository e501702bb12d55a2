package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// GroupLabel holds the name of the group on its Machines and Nodes.
const GroupLabel = "rig.scaletx.dev/group"

// GroupSpec describes a group.
type GroupSpec struct {
	Name string
	// Kind is MachineDeployment if empty, where the platform has those.
	Kind machineapi.Kind
	// Max is 10 if zero.
	Replicas, Min, Max int32
	// CPUs is 4 if zero. A node has 4 GiB for each.
	CPUs int
	// InstanceType, such as c4.large, has its template name that type, and on Cluster API gives it a bootstrap template. See [Order].
	InstanceType string
	// Labels are key=value pairs that its Nodes have and its annotation tells of. Only the Nodes have Secret.
	Labels, Secret []string
	// Taints, as key=value:Effect, and Resources, as name=amount, are on its Nodes from the start. No annotation tells of them.
	Taints, Resources []string
	// Karpenter offers the group to Karpenter.
	Karpenter bool
	// Light gives it Node objects with no kubelet. They run no pod, and are Ready only for their first minute, unless the cluster is [SeparateAndLight].
	Light bool
	// Etcd makes one of Rancher's pools an etcd pool, in the place of a worker pool.
	Etcd bool
	// PoolMachines gives a MachinePool Machines.
	PoolMachines bool
	// Undescribed leaves out the annotations that describe a node.
	Undescribed bool
	// NoMachines gives the group a template from which no Machine can be made.
	NoMachines  bool
	Cloud       Cloud
	Annotations map[string]string
}

// Group is a MachineDeployment, a MachineSet or a MachinePool on the rig's cloud.
type Group struct {
	ID      machineapi.ID
	Cluster *Cluster

	pool *pool
	// isCopy is set if a NodeGroupSet makes it.
	isCopy bool
	// byName is set if only the MachineDeployment's name tells its Machines from those of other groups.
	byName bool
	// manifest is the group as its owner wrote it, before the API server added anything.
	manifest client.Object
}

// NewGroup creates a group. It does not wait for the Machines.
func (c *Cluster) NewGroup(ctx context.Context, spec GroupSpec) (*Group, error) {
	cpus, memory := strconv.Itoa(cmp.Or(spec.CPUs, 4)), strconv.Itoa(4*cmp.Or(spec.CPUs, 4))+"Gi"
	nodeLabels := append([]string{GroupLabel + "=" + spec.Name}, spec.Labels...)
	g := &Group{
		ID: machineapi.ID{Kind: cmp.Or(spec.Kind, machineapi.MachineDeployment), Namespace: c.Name, Name: spec.Name}, Cluster: c,
		pool: &pool{Cloud: spec.Cloud, light: spec.Light, takesPods: c.lightNodesTakePods, group: spec.Name, workload: c.Workload.Client, kubeletArgs: []string{
			"--morph=kubelet", "--kubeconfig=" + c.Workload.Kubeconfig, "--use-host-image-service=false", "--kubelet-read-only-port=0",
			"--extended-resources=" + strings.Join(append([]string{"cpu=" + cpus, "memory=" + memory}, spec.Resources...), ","),
			"--node-labels=" + strings.Join(slices.Concat(nodeLabels, spec.Secret), ","),
		}},
	}
	if c.Platform == OpenShift {
		g.ID.Kind = machineapi.MachineSet
	}
	object := g.Object()
	labels := map[string]string{clusterv1.ClusterNameLabel: c.Name, GroupLabel: spec.Name}
	object.SetLabels(labels)
	if spec.Karpenter {
		object.SetLabels(map[string]string{clusterv1.ClusterNameLabel: c.Name, GroupLabel: spec.Name, wellknown.MemberLabel: ""})
		spec.Taints = append(slices.Clone(spec.Taints), "karpenter.sh/unregistered=:NoExecute")
	}
	if len(spec.Taints) > 0 {
		g.pool.kubeletArgs = append(g.pool.kubeletArgs, "--register-with-taints="+strings.Join(spec.Taints, ","))
	}
	annotations := map[string]string{
		string(c.Platform) + "/cluster-api-autoscaler-node-group-min-size": strconv.Itoa(int(spec.Min)),
		string(c.Platform) + "/cluster-api-autoscaler-node-group-max-size": strconv.Itoa(int(cmp.Or(spec.Max, 10))),
		"capacity.cluster-autoscaler.kubernetes.io/cpu":                    cpus,
		"capacity.cluster-autoscaler.kubernetes.io/memory":                 memory,
		"capacity.cluster-autoscaler.kubernetes.io/labels":                 strings.Join(nodeLabels, ","),
	}
	maps.DeleteFunc(annotations, func(key, _ string) bool { return spec.Undescribed && strings.HasPrefix(key, "capacity.") })
	maps.Copy(annotations, spec.Annotations)
	object.SetAnnotations(annotations)
	cloud := c.Management.cloud
	cloud.mu.Lock()
	cloud.pools[types.NamespacedName{Namespace: c.Name, Name: spec.Name}] = g.pool
	cloud.mu.Unlock()
	if c.createGroup != nil {
		return g, c.createGroup(ctx, object, spec)
	}
	if u, other := object.(*unstructured.Unstructured); other {
		return g, c.createOnOtherPlatform(ctx, u, spec)
	}

	machine := clusterv1.MachineTemplateSpec{
		ObjectMeta: clusterv1.ObjectMeta{Labels: labels},
		Spec: clusterv1.MachineSpec{
			ClusterName: c.Name, Bootstrap: clusterv1.Bootstrap{DataSecretName: ptr.To("none")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: hollowMachine.Group, Kind: "HollowMachineTemplate", Name: spec.Name},
		},
	}
	infra := fmt.Sprintf("kind: HollowMachineTemplate\nspec: {template: {spec: {pool: %q, refused: %t}}}", spec.Name, spec.NoMachines)
	if spec.InstanceType != "" {
		infra = fmt.Sprintf("kind: HollowMachineTemplate\nspec: {template: {spec: {pool: %q, size: %q}}}", spec.Name, spec.InstanceType)
		var err error
		if machine.Spec.Bootstrap, err = c.createBootstrapTemplate(ctx, spec.Name); err != nil {
			return nil, err
		}
	}
	switch o := object.(type) {
	case *clusterv1.MachineDeployment:
		o.Spec = clusterv1.MachineDeploymentSpec{ClusterName: c.Name, Replicas: &spec.Replicas, Template: machine}
	case *clusterv1.MachineSet:
		o.Spec = clusterv1.MachineSetSpec{ClusterName: c.Name, Replicas: &spec.Replicas, Template: machine}
		o.Spec.Selector.MatchLabels = labels
	case *clusterv1.MachinePool:
		machine.Spec.InfrastructureRef.Kind, infra = hollowMachinePool.Kind, "kind: "+hollowMachinePool.Kind
		if spec.PoolMachines {
			infra += "\nstatus: {infrastructureMachineKind: HollowMachine}"
		}
		o.Spec = clusterv1.MachinePoolSpec{ClusterName: c.Name, Replicas: &spec.Replicas, Template: machine}
	}
	template, err := c.object("apiVersion: infrastructure.cluster.x-k8s.io/v1\n"+infra, spec.Name)
	if err != nil {
		return nil, err
	}
	g.manifest = object.DeepCopyObject().(client.Object)
	if md, ok := object.(*clusterv1.MachineDeployment); ok && c.Rancher != nil {
		return g, errors.Join(c.Management.Create(ctx, template), c.Rancher.createPool(ctx, md, spec.Etcd))
	}
	return g, c.Management.Create(ctx, template, object)
}

// Sibling returns the MachineDeployment of this name that a ClusterClass makes from g's infrastructure template. The two share one cloud.
func (g *Group) Sibling(name string) *Group {
	id := g.ID
	id.Name = name
	return &Group{ID: id, Cluster: g.Cluster, pool: g.pool, byName: true}
}

// Object returns an object of the group's kind that has only its name.
func (g *Group) Object() client.Object {
	if g.Cluster.Platform != ClusterAPI {
		return g.Cluster.Object(string(g.ID.Kind), g.ID.Name)
	}
	if g.ID.Kind == machineapi.MachinePool {
		return &clusterv1.MachinePool{ObjectMeta: g.Cluster.meta(g.ID.Name)}
	}
	if g.ID.Kind == machineapi.MachineSet {
		return &clusterv1.MachineSet{ObjectMeta: g.Cluster.meta(g.ID.Name)}
	}
	return &clusterv1.MachineDeployment{ObjectMeta: g.Cluster.meta(g.ID.Name)}
}

// SetCloud changes how the group's infrastructure behaves from now on.
func (g *Group) SetCloud(behaviour Cloud) {
	cloud := g.Cluster.Management.cloud
	cloud.mu.Lock()
	defer cloud.mu.Unlock()
	g.pool.Cloud = behaviour
}

// Patch applies a JSON merge patch to the group.
func (g *Group) Patch(ctx context.Context, patch string) error {
	return g.Cluster.Management.Patch(ctx, g.Object(), patch)
}

// DescribeInfrastructure sets the status of the group's infrastructure template to this JSON.
func (g *Group) DescribeInfrastructure(ctx context.Context, status string) error {
	template := newObject(hollowMachine.GroupVersion().WithKind("HollowMachineTemplate"))
	template.SetNamespace(g.ID.Namespace)
	template.SetName(g.ID.Name)
	return g.Cluster.Management.Patch(ctx, template, `{"status":`+status+`}`)
}

// StartRollout changes the template in a way that replaces every Machine.
func (g *Group) StartRollout(ctx context.Context) error {
	if g.Cluster.Platform == Kubermatic {
		return g.Patch(ctx, `{"spec":{"template":{"spec":{"versions":{"kubelet":"next"}}}}}`)
	}
	return g.Patch(ctx, `{"spec":{"template":{"spec":{"failureDomain":"elsewhere"}}}}`)
}

// EndInstance has the cloud report that a running Machine's instance is gone.
// If that is a mistake, its Node stays Ready. If not, the Node is NotReady at once.
func (g *Group) EndInstance(ctx context.Context, machine string, mistake bool) error {
	if err := g.Cluster.Management.cloud.end(ctx, types.NamespacedName{Namespace: g.ID.Namespace, Name: machine}, mistake); err != nil || mistake {
		return err
	}
	return g.notReady(ctx, machine)
}

// StopKubelet makes a Machine's Node NotReady, while the cloud sees nothing wrong.
func (g *Group) StopKubelet(ctx context.Context, machine string) error {
	cloud := g.Cluster.Management.cloud
	cloud.mu.Lock()
	cloud.instances[types.NamespacedName{Namespace: g.ID.Namespace, Name: machine}].kubelet.Kill()
	cloud.mu.Unlock()
	return g.notReady(ctx, machine)
}

func (g *Group) notReady(ctx context.Context, machine string) error {
	// The node controller would take most of a minute to notice.
	return g.Cluster.Workload.Client.Status().Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine}},
		client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)))
}
