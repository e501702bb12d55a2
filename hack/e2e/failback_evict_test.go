package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/failback/workload"
)

// A StatefulSet makes a pod again under the same name. Here that happens while the eviction of the old pod is on its way.
func TestEvictionSparesALaterPodOfTheSameName(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	newPod := func() *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "db-0"},
			Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "db", Image: "db"}}},
		}
		check(t, c.Workload.Client.Create(t.Context(), pod))
		return pod
	}
	proxy, release := newProxy(t, c.Workload, ""), make(chan struct{})
	held := proxy.Inject(rig.Fault{Match: isEviction, Times: 1, Hold: release})
	cluster, err := workload.New(proxy.Config, time.Now)
	check(t, err)

	old, evicted := newPod(), make(chan error)
	go func() { evicted <- cluster.Evict(t.Context(), []*corev1.Pod{old}, patience) }()
	hit(t, held)
	check(t, c.Workload.Client.Delete(t.Context(), old))
	later := newPod()
	close(release)
	check(t, <-evicted)

	var stored corev1.Pod
	check(t, c.Workload.Client.Get(t.Context(), client.ObjectKeyFromObject(later), &stored))
	equal(t, "the pod that is left", stored.UID, later.UID)
}
