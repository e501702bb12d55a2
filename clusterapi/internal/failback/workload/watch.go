package workload

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/scaletx/scaletx/clusterapi/internal/failback"
	"github.com/scaletx/scaletx/clusterapi/internal/fit"
)

// Watch implements [failback.Cluster].
func (c *Cluster) Watch(ctx context.Context, changed func()) (func() failback.Objects, error) {
	if err := c.checkRights(ctx); err != nil {
		return nil, err
	}
	w := &watches{changed: changed}
	core := c.core.RESTClient()
	notEnded := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)), fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))
	pods := watch(ctx, w, core, "pods", notEnded, &corev1.Pod{})
	nodes := watch(ctx, w, core, "nodes", fields.Everything(), &corev1.Node{})
	claims := watch(ctx, w, core, "persistentvolumeclaims", fields.Everything(), &corev1.PersistentVolumeClaim{})
	volumes := watch(ctx, w, core, "persistentvolumes", fields.Everything(), &corev1.PersistentVolume{})
	daemonSets := watch(ctx, w, c.apps.RESTClient(), "daemonsets", fields.Everything(), &appsv1.DaemonSet{})
	budgets := watch(ctx, w, c.policy.RESTClient(), "poddisruptionbudgets", fields.Everything(), &policyv1.PodDisruptionBudget{})
	if !cache.WaitForCacheSync(ctx.Done(), w.synced...) {
		return nil, context.Cause(ctx)
	}
	return func() failback.Objects {
		return failback.Objects{Running: fit.Running{Nodes: nodes(), Pods: pods(), DaemonSets: daemonSets(), Claims: claims(), Volumes: volumes()}, Budgets: budgets()}
	}, nil
}

type watches struct {
	changed func()
	synced  []cache.InformerSynced
}

// watch starts an informer, and returns the function that lists what it has.
func watch[T runtime.Object](ctx context.Context, w *watches, client cache.Getter, resource string, selector fields.Selector, example T) func() []T {
	notify := func(any) { w.changed() }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, selector), ObjectType: example, Transform: trim,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, o any) { notify(o) }, DeleteFunc: notify},
	})
	go informer.RunWithContext(ctx)
	w.synced = append(w.synced, informer.HasSynced)
	return func() (objects []T) {
		for _, item := range store.List() {
			if object, ok := item.(T); ok {
				objects = append(objects, object)
			}
		}
		return objects
	}
}

// trim drops the large parts of an object that bear neither on where a pod fits nor on whether it may be evicted.
func trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
		maps.DeleteFunc(meta.GetAnnotations(), func(key, _ string) bool {
			return !strings.HasPrefix(key, "cluster-autoscaler.kubernetes.io/") && key != corev1.MirrorPodAnnotationKey
		})
	}
	switch o := object.(type) {
	case *corev1.Node:
		o.Status.Images = nil
	case *corev1.Pod:
		for _, containers := range [][]corev1.Container{o.Spec.InitContainers, o.Spec.Containers} {
			for i, c := range containers {
				containers[i] = corev1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
			}
		}
		o.Spec.Volumes = slices.DeleteFunc(o.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil })
		o.Status = corev1.PodStatus{Phase: o.Status.Phase, Conditions: o.Status.Conditions}
	}
	return object, nil
}
