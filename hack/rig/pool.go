package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var hollowMachinePool = hollowMachine.GroupVersion().WithKind("HollowMachinePool")

// pools is the infrastructure provider of MachinePools. It keeps one HollowMachine
// for each replica, and removes one whose Machine is marked or else the first by name.
type pools struct {
	client client.Client
	live   client.Reader
	cloud  *cloud
}

func (p pools) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p.cloud.mu.Lock()
	closed, notReady := p.cloud.pools[request.NamespacedName].closed, p.cloud.pools[request.NamespacedName].NotReady
	p.cloud.mu.Unlock()
	if closed {
		return reconcile.Result{}, nil
	}
	var pool clusterv1.MachinePool
	if err := p.live.Get(ctx, request.NamespacedName, &pool); err != nil {
		return reconcile.Result{RequeueAfter: recheck}, client.IgnoreNotFound(err)
	}
	labels := map[string]string{clusterv1.ClusterNameLabel: pool.Spec.ClusterName, clusterv1.MachinePoolNameLabel: pool.Name}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(hollowMachine.GroupVersion().WithKind("HollowMachineList"))
	var machines clusterv1.MachineList
	for _, l := range []client.ObjectList{list, &machines} {
		if err := p.live.List(ctx, l, client.InNamespace(pool.Namespace), client.MatchingLabels(labels)); err != nil {
			return reconcile.Result{}, err
		}
	}
	machineOf := func(u unstructured.Unstructured) *clusterv1.Machine {
		if i := slices.IndexFunc(machines.Items, func(m clusterv1.Machine) bool { return m.Spec.InfrastructureRef.Name == u.GetName() }); i >= 0 {
			return &machines.Items[i]
		}
		return &clusterv1.Machine{}
	}
	instances := slices.DeleteFunc(list.Items, func(u unstructured.Unstructured) bool {
		return u.GetDeletionTimestamp() != nil || machineOf(u).DeletionTimestamp != nil
	})

	var err error
	switch want := int(*pool.Spec.Replicas); {
	case len(instances) < want:
		u := newObject(hollowMachine)
		u.SetNamespace(pool.Namespace)
		u.SetGenerateName(pool.Name + "-")
		u.SetLabels(labels)
		u.Object["spec"] = map[string]any{"pool": pool.Name}
		err = p.client.Create(ctx, u)
	case len(instances) > want:
		// An instance that has no provider ID yet goes before any that has.
		i := slices.IndexFunc(instances, func(u unstructured.Unstructured) bool {
			return machineOf(u).Annotations[clusterv1.DeleteMachineAnnotation] != "" || machineOf(u).Name == "" && providerID(u) == ""
		})
		var victim client.Object = &instances[max(0, i)]
		if m := machineOf(instances[max(0, i)]); m.Name != "" {
			victim = m
		}
		err = p.client.Delete(ctx, victim)
	}
	if err == nil {
		err = p.publish(ctx, request.NamespacedName, instances, func(running int) bool { return !notReady || running >= int(*pool.Spec.Replicas) })
	}
	return reconcile.Result{RequeueAfter: recheck}, err
}

func (p pools) publish(ctx context.Context, key types.NamespacedName, instances []unstructured.Unstructured, ready func(running int) bool) error {
	ids := []string{}
	for _, u := range instances {
		if id := providerID(u); id != "" {
			ids = append(ids, id)
		}
	}
	encoded, err := json.Marshal(ids)
	if err != nil {
		return err
	}
	infra := newObject(hollowMachinePool)
	infra.SetNamespace(key.Namespace)
	infra.SetName(key.Name)
	return p.client.Patch(ctx, infra, client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"providerIDList":%s},"status":{"ready":%t,"replicas":%d}}`, encoded, ready(len(ids)), len(ids))))
}

func providerID(u unstructured.Unstructured) string {
	id, _, _ := unstructured.NestedString(u.Object, "spec", "providerID")
	return id
}
