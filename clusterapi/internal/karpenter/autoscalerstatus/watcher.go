// Package autoscalerstatus finds out which groups a cluster-autoscaler in the workload cluster scales, from the
// status ConfigMap that it keeps. Karpenter is not offered those groups.
package autoscalerstatus

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	configMapName = "cluster-autoscaler-status"
	// maxAge is how long a status counts, since a cluster-autoscaler that is killed leaves
	// its status behind. It is long enough for a slow loop of one that still runs.
	maxAge = 15 * time.Minute
)

// Watcher holds the status of each cluster-autoscaler. The zero Watcher knows of none.
type Watcher struct {
	mu sync.Mutex
	// statuses is keyed by the namespace of the ConfigMap.
	statuses map[string]status
}

type status struct {
	groups  map[machineapi.ID]bool
	updated time.Time
}

// Watch follows the ConfigMaps until ctx ends. It returns once it has read them, or has found that it cannot.
func Watch(ctx context.Context, clientset kubernetes.Interface, log logr.Logger) *Watcher {
	w := &Watcher{statuses: map[string]status{}}
	source := cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "configmaps", "", fields.OneTermEqualSelector("metadata.name", configMapName))
	startup, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if _, err := source.ListWithContext(startup, metav1.ListOptions{}); err != nil {
		log.Info("A group that cluster-autoscaler's own provider scales too goes unnoticed; grant list and watch on the ConfigMaps named "+configMapName, "cause", err.Error())
		return w
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    w.store,
			UpdateFunc: func(_, obj any) { w.store(obj) },
			DeleteFunc: w.forget,
		},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(startup.Done(), informer.HasSynced)
	return w
}

// Scales reports whether a recent status of some cluster-autoscaler lists the group.
func (w *Watcher) Scales(id machineapi.ID, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.statuses {
		if s.groups[id] && now.Sub(s.updated).Abs() < maxAge {
			return true
		}
	}
	return false
}

func (w *Watcher) store(obj any) {
	if configMap, ok := obj.(*corev1.ConfigMap); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.statuses[configMap.Namespace] = parseStatus(configMap)
	}
}

func (w *Watcher) forget(obj any) {
	name, _ := cache.DeletionHandlingObjectToName(obj)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.statuses, name.Namespace)
}

// parseStatus reads both the YAML and the older free text, which spell a group's ID alike.
func parseStatus(configMap *corev1.ConfigMap) status {
	s := status{groups: map[machineapi.ID]bool{}}
	// The time is as Go prints it, which may end with a reading of the monotonic clock.
	updated, _, _ := strings.Cut(configMap.Annotations["cluster-autoscaler.kubernetes.io/last-updated"], " m=")
	s.updated, _ = time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", updated)
	for word := range strings.FieldsSeq(configMap.Data["status"]) {
		if id, err := machineapi.ParseID(word); err == nil {
			s.groups[id] = true
		}
	}
	return s
}
