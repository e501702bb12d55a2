package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Change is one version of an object.
type Change struct {
	Object client.Object
	// Gone is set if the object was removed from the API server.
	Gone bool
	// Seen is when the watch delivered it.
	Seen time.Time

	revision int64
}

// Journal records every version of a Separate cluster's MachineDeployments, Machines, Nodes and pods.
type Journal struct {
	mu      sync.Mutex
	changes []Change
	gaps    error
}

// NewJournal lists the cluster's objects, and then watches them until ctx ends.
func (c *Cluster) NewJournal(ctx context.Context) (*Journal, error) {
	j := &Journal{}
	return j, errors.Join(
		j.follow(ctx, c.Management, c.Name, &clusterv1.MachineDeploymentList{}),
		j.follow(ctx, c.Management, c.Name, &clusterv1.MachineList{}),
		j.follow(ctx, c.Workload, metav1.NamespaceAll, &corev1.NodeList{}),
		j.follow(ctx, c.Workload, metav1.NamespaceDefault, &corev1.PodList{}))
}

// Changes returns the changes so far in the order in which they were stored, and an error if some may be missing.
// Every API server of the rig uses the same etcd, so resourceVersions can be compared across kinds and clusters.
func (j *Journal) Changes() ([]Change, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(slices.Values(j.changes), func(a, b Change) int { return cmp.Compare(a.revision, b.revision) }), j.gaps
}

func (j *Journal) follow(ctx context.Context, plane *Plane, namespace string, list client.ObjectList) error {
	if err := plane.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	for _, item := range items {
		j.add(item, false)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return plane.Client.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &o})
		},
	})
	if err != nil {
		return err
	}
	go func() {
		for event := range watcher.ResultChan() {
			j.add(event.Object, event.Type == watch.Deleted)
		}
	}()
	return nil
}

func (j *Journal) add(o runtime.Object, gone bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	object, ok := o.(client.Object)
	if !ok {
		j.gaps = errors.Join(j.gaps, fmt.Errorf("a watch has ended: %w", apierrors.FromObject(o)))
		return
	}
	revision, err := strconv.ParseInt(object.GetResourceVersion(), 10, 64)
	j.gaps = errors.Join(j.gaps, err)
	j.changes = append(j.changes, Change{Object: object, Gone: gone, Seen: time.Now(), revision: revision})
}
