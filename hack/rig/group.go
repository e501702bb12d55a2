package rig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// GroupLabel holds the name of the group on its Machines and Nodes.
const GroupLabel = "rig.scaletx.dev/group"

// GroupSpec describes a group of nodes with 4 CPUs and 16 GiB each.
type GroupSpec struct {
	Name string
	// Kind is MachineDeployment if empty.
	Kind machineapi.Kind
	// Max is 10 if zero.
	Replicas, Min, Max int32
	// Karpenter offers the group to Karpenter.
	Karpenter bool
	// NoMachines gives the group a template from which no Machine can be made.
	NoMachines  bool
	Cloud       Cloud
	Annotations map[string]string
}

// Group is a MachineDeployment or a MachineSet on the rig's cloud.
type Group struct {
	ID      machineapi.ID
	Cluster *Cluster

	pool *pool
}

// NewGroup creates a group. It does not wait for the Machines.
func (c *Cluster) NewGroup(ctx context.Context, spec GroupSpec) (*Group, error) {
	g := &Group{
		ID: machineapi.ID{Kind: cmp.Or(spec.Kind, machineapi.MachineDeployment), Namespace: c.Name, Name: spec.Name}, Cluster: c,
		pool: &pool{Cloud: spec.Cloud, kubeletArgs: []string{
			"--morph=kubelet", "--kubeconfig=" + c.Workload.Kubeconfig, "--use-host-image-service=false", "--kubelet-read-only-port=0",
			"--extended-resources=cpu=4,memory=16Gi", "--node-labels=" + GroupLabel + "=" + spec.Name,
		}},
	}
	object := g.Object()
	labels := map[string]string{clusterv1.ClusterNameLabel: c.Name, GroupLabel: spec.Name}
	object.SetLabels(maps.Clone(labels))
	if spec.Karpenter {
		object.GetLabels()[machineapi.MemberLabel] = ""
		g.pool.kubeletArgs = append(g.pool.kubeletArgs, "--register-with-taints=karpenter.sh/unregistered=:NoExecute")
	}
	object.SetAnnotations(map[string]string{
		clusterv1.AutoscalerMinSizeAnnotation:              strconv.Itoa(int(spec.Min)),
		clusterv1.AutoscalerMaxSizeAnnotation:              strconv.Itoa(int(cmp.Or(spec.Max, 10))),
		"capacity.cluster-autoscaler.kubernetes.io/cpu":    "4",
		"capacity.cluster-autoscaler.kubernetes.io/memory": "16Gi",
		"capacity.cluster-autoscaler.kubernetes.io/labels": GroupLabel + "=" + spec.Name,
	})
	maps.Copy(object.GetAnnotations(), spec.Annotations)

	machine := clusterv1.MachineTemplateSpec{
		ObjectMeta: clusterv1.ObjectMeta{Labels: labels},
		Spec: clusterv1.MachineSpec{
			ClusterName: c.Name, Bootstrap: clusterv1.Bootstrap{DataSecretName: ptr.To("none")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: hollowMachine.Group, Kind: "HollowMachineTemplate", Name: spec.Name},
		},
	}
	switch o := object.(type) {
	case *clusterv1.MachineDeployment:
		o.Spec = clusterv1.MachineDeploymentSpec{ClusterName: c.Name, Replicas: &spec.Replicas, Template: machine}
	case *clusterv1.MachineSet:
		o.Spec = clusterv1.MachineSetSpec{ClusterName: c.Name, Replicas: &spec.Replicas, Template: machine}
		o.Spec.Selector.MatchLabels = labels
	}
	template, err := c.object(fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: HollowMachineTemplate
spec: {template: {spec: {pool: %q, refused: %t}}}`, spec.Name, spec.NoMachines), spec.Name)
	if err != nil {
		return nil, err
	}
	cloud := c.rig.cloud
	cloud.mu.Lock()
	cloud.pools[types.NamespacedName{Namespace: c.Name, Name: spec.Name}] = g.pool
	cloud.mu.Unlock()
	return g, c.Management.Create(ctx, template, object)
}

// Object returns an object of the group's kind that has only its name.
func (g *Group) Object() client.Object {
	if g.ID.Kind == machineapi.MachineSet {
		return &clusterv1.MachineSet{ObjectMeta: g.Cluster.meta(g.ID.Name)}
	}
	return &clusterv1.MachineDeployment{ObjectMeta: g.Cluster.meta(g.ID.Name)}
}

// SetCloud changes how the group's infrastructure behaves from now on.
func (g *Group) SetCloud(behaviour Cloud) {
	cloud := g.Cluster.rig.cloud
	cloud.mu.Lock()
	defer cloud.mu.Unlock()
	g.pool.Cloud = behaviour
}

// Patch applies a JSON merge patch to the group.
func (g *Group) Patch(ctx context.Context, patch string) error {
	return g.Cluster.Management.Patch(ctx, g.Object(), patch)
}

// StartRollout changes the template in a way that replaces every Machine.
func (g *Group) StartRollout(ctx context.Context) error {
	return g.Patch(ctx, `{"spec":{"template":{"spec":{"failureDomain":"elsewhere"}}}}`)
}
