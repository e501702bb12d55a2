package karpenter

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
	rivalStatus = "cluster-autoscaler-status"
	// rivalMemory outlasts a slow loop of cluster-autoscaler. One that is killed leaves its status behind.
	rivalMemory = 15 * time.Minute
)

// rival knows, from the status that it keeps, which groups a cluster-autoscaler in the workload cluster scales.
type rival struct {
	mu sync.Mutex
	// statuses has one entry for each namespace.
	statuses map[string]rivalGroups
}

type rivalGroups struct {
	groups  map[machineapi.ID]bool
	updated time.Time
}

func (r *rival) scales(id machineapi.ID, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.statuses {
		if s.groups[id] && now.Sub(s.updated).Abs() < rivalMemory {
			return true
		}
	}
	return false
}

// parseRivalStatus reads both the YAML and the older free text, which spell a group's ID alike.
func parseRivalStatus(c *corev1.ConfigMap) rivalGroups {
	s := rivalGroups{groups: map[machineapi.ID]bool{}}
	text, _, _ := strings.Cut(c.Annotations["cluster-autoscaler.kubernetes.io/last-updated"], " m=")
	s.updated, _ = time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", text)
	for word := range strings.FieldsSeq(c.Data["status"]) {
		if id, err := machineapi.ParseID(word); err == nil {
			s.groups[id] = true
		}
	}
	return s
}

// watch returns once the statuses are known, or are known to be out of reach.
func (r *rival) watch(ctx context.Context, clientset kubernetes.Interface, log logr.Logger) {
	source := cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "configmaps", "", fields.OneTermEqualSelector("metadata.name", rivalStatus))
	probe, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if _, err := source.ListWithContext(probe, metav1.ListOptions{}); err != nil {
		log.Info("A group that cluster-autoscaler's own provider scales too goes unnoticed; grant list and watch on the ConfigMaps named "+rivalStatus, "cause", err.Error())
		return
	}
	r.statuses = map[string]rivalGroups{}
	changed := func(obj any, gone bool) {
		name, _ := cache.DeletionHandlingObjectToName(obj)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.statuses, name.Namespace)
		if c, ok := obj.(*corev1.ConfigMap); ok && !gone {
			r.statuses[name.Namespace] = parseRivalStatus(c)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{ListerWatcher: source, ObjectType: &corev1.ConfigMap{}, Handler: cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { changed(obj, false) }, UpdateFunc: func(_, obj any) { changed(obj, false) }, DeleteFunc: func(obj any) { changed(obj, true) },
	}})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(probe.Done(), informer.HasSynced)
}
