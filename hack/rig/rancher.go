package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RancherManager is the field manager of Rancher's writes. Rancher names none, so the API server takes the name of its binary.
const RancherManager = "rancher"

// Rancher stands in for Rancher's provisioning in one cluster's namespace, where each MachineDeployment is a machine pool.
//
// A pool's size is its quantity, which the real Rancher keeps on a Cluster object of its own. A webhook copies
// what is written to a MachineDeployment's /scale to the quantity, and a controller keeps setting spec.replicas to the quantity.
// So any other write of spec.replicas is undone.
type Rancher struct {
	// User has the role that Rancher gives to cluster-autoscaler, and no other.
	User string

	cluster *Cluster
	// pools applies the quantities, and role keeps the names in User's role up to date.
	pools, role *rancherController

	mu         sync.Mutex
	quantities map[string]int32
	// dryRuns counts those that the webhook has seen, and hold is for the next request that is not one.
	dryRuns int
	hold    *HeldScale
}

// StartRancher makes each MachineDeployment that the cluster gets from now on one of Rancher's pools. Rancher runs until ctx ends.
func (c *Cluster) StartRancher(ctx context.Context) error {
	r := &Rancher{cluster: c, quantities: map[string]int32{}}
	r.pools, r.role = startController(ctx, r.applyQuantities), startController(ctx, r.refreshRole)
	c.Rancher = r
	return errors.Join(r.createRole(ctx), r.startWebhook(ctx), r.onChange(ctx, "MachineDeployment", r.pools, r.role), r.onChange(ctx, "Machine", r.role))
}

// createPool creates a MachineDeployment with the labels and the delete order that Rancher gives it.
func (r *Rancher) createPool(ctx context.Context, md *clusterv1.MachineDeployment, etcd bool) error {
	role := "rke.cattle.io/worker-role"
	if etcd {
		role = "rke.cattle.io/etcd-role"
	}
	labels := map[string]string{"rke.cattle.io/rke-machine-pool-name": md.Name, "rke.cattle.io/cluster-name": r.cluster.Name, role: "true"}
	maps.Copy(labels, md.Spec.Template.Labels)
	md.Spec.Template.Labels = labels
	md.Spec.Deletion.Order = clusterv1.OldestMachineSetDeletionOrder
	quantity := *md.Spec.Replicas
	if err := r.cluster.Management.Client.Create(ctx, md, client.FieldOwner(RancherManager)); err != nil {
		return err
	}
	r.SetQuantity(md.Name, quantity)
	return r.awaitWebhook(ctx, md)
}

// Quantity returns the size that Rancher wants a pool to have.
func (r *Rancher) Quantity(pool string) int32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.quantities[pool]
}

// SetQuantity resizes a pool, as a person does in Rancher's UI.
func (r *Rancher) SetQuantity(pool string, quantity int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quantities[pool] = quantity
	r.pools.trigger()
}

// Stall keeps Rancher from applying quantities until resume is called. The webhook goes on copying them.
func (r *Rancher) Stall() (resume func()) { return r.pools.stall() }

// Apply sets a pool's spec.replicas as Rancher does: by a merge patch, with no resourceVersion.
// During a [Rancher.Stall], a test can play a reconcile that has read the quantity just before it changed.
func (r *Rancher) Apply(ctx context.Context, pool string, quantity int32) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, quantity))
	return r.cluster.Management.Client.Patch(ctx, &clusterv1.MachineDeployment{ObjectMeta: r.cluster.meta(pool)}, patch, client.FieldOwner(RancherManager))
}

// applyQuantities reads each quantity after its MachineDeployment, so it applies a stale one only where a test asks for that.
func (r *Rancher) applyQuantities(ctx context.Context) error {
	var deployments clusterv1.MachineDeploymentList
	err := r.cluster.Management.Client.List(ctx, &deployments, client.InNamespace(r.cluster.Name))
	for i := range deployments.Items {
		md := &deployments.Items[i]
		r.mu.Lock()
		quantity, isPool := r.quantities[md.Name]
		r.mu.Unlock()
		if isPool && quantity != *md.Spec.Replicas {
			err = errors.Join(err, r.Apply(ctx, md.Name, quantity))
		}
	}
	return err
}

// onChange triggers the controllers whenever an object of the kind changes in the namespace.
func (r *Rancher) onChange(ctx context.Context, kind string, controllers ...*rancherController) error {
	api, list := r.cluster.Management.Client, r.cluster.List(kind)
	if err := api.List(ctx, list, client.InNamespace(r.cluster.Name)); err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, list, &client.ListOptions{Namespace: r.cluster.Name, Raw: &o})
		},
	})
	if err != nil {
		return err
	}
	go func() {
		for range watcher.ResultChan() {
			for _, c := range controllers {
				c.trigger()
			}
		}
	}()
	return nil
}
