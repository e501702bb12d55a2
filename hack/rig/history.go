package rig

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// History records every value that a group's replicas take, and the Machines that are made for it.
type History struct {
	mu     sync.Mutex
	values []int32
	made   []string
}

// Values returns the values so far, without repeats.
func (h *History) Values() []int32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Compact(slices.Clone(h.values))
}

// Made returns the names of the Machines that have been made since the record began.
func (h *History) Made() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.made)
}

// Record watches the group's replicas and Machines until ctx ends.
func (g *Group) Record(ctx context.Context) (*History, error) {
	h := &History{}
	return h, errors.Join(h.recordReplicas(ctx, g), h.recordMachines(ctx, g))
}

func (h *History) recordReplicas(ctx context.Context, g *Group) error {
	object := g.Object()
	if err := g.Cluster.Management.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	h.values = []int32{replicasOf(object)}
	itself := client.ListOptions{Namespace: g.ID.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", g.ID.Name)}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, object.GetResourceVersion(), g.Cluster.listWatch(string(g.ID.Kind), itself))
	if err != nil {
		return err
	}
	go func() {
		// An error event shows up as -1, so a gap in the record cannot pass for a quiet group.
		for event := range watcher.ResultChan() {
			h.mu.Lock()
			h.values = append(h.values, replicasOf(event.Object))
			h.mu.Unlock()
		}
	}()
	return nil
}

// recordMachines uses an informer, which lists again when its watch cannot be resumed. That can happen on a busy machine,
// where the Machines of other tests push this group's last version out of the API server's cache.
func (h *History) recordMachines(ctx context.Context, g *Group) error {
	ours := client.ListOptions{Namespace: g.ID.Namespace, LabelSelector: labels.SelectorFromSet(g.machineLabels())}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: g.Cluster.listWatch("Machine", ours),
		ObjectType:    &unstructured.Unstructured{},
		Handler: cache.ResourceEventHandlerDetailedFuncs{AddFunc: func(object any, wasThere bool) {
			if machine, ok := object.(client.Object); ok && !wasThere {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.made = append(h.made, machine.GetName())
			}
		}},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}

// listWatch lists and watches the selected objects of a kind in the management cluster.
func (c *Cluster) listWatch(kind string, selected client.ListOptions) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			list := c.List(kind)
			return list, c.Management.Client.List(ctx, list, &selected, &client.ListOptions{Raw: &o, Limit: o.Limit, Continue: o.Continue})
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return c.Management.Client.Watch(ctx, c.List(kind), &selected, &client.ListOptions{Raw: &o})
		},
	}
}
