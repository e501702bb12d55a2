package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// onFleet is the stock autoscaler with default flags, on 100 groups of one node.
type onFleet struct {
	*rig.Autoscaler
	b       *testing.B
	cluster *rig.Cluster
	proxy   *rig.Proxy
}

func (f *onFleet) start(provider string) {
	f.proxy = newProxy(f.b, f.cluster.Management, "")
	var err error
	f.Autoscaler, err = f.cluster.Launch(stockBinary(f.b), rig.Access{
		Management: f.proxy.Kubeconfig, Workload: f.cluster.Workload.Kubeconfig, Env: []string{"SCALETX_PROVIDER=" + provider},
	})
	check(f.b, err)
	logOnFailure(f.b, f.Process)
}

var loopCount = regexp.MustCompile(`cluster_autoscaler_function_duration_seconds_count\{function="main"\} (\d+)`)

func (f *onFleet) awaitLoops(more int) { awaitLoops(f.b, f.Autoscaler, more) }

// awaitLoops returns just after the stock autoscaler has ended that many more loops.
func awaitLoops(b testing.TB, a *rig.Autoscaler, more int) {
	loops := func() (n int) {
		metrics, _ := rig.Fetch(b.Context(), a.Metrics)
		if found := loopCount.FindStringSubmatch(metrics); found != nil {
			n, _ = strconv.Atoi(found[1])
		}
		return n
	}
	goal := loops() + more
	closely(b.Context().Done(), 100*time.Millisecond, func() bool { return loops() >= goal })
}

// pend fills every node, and adds a pod as the scheduler would leave it.
func (f *onFleet) pend(name, node string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Spec: rig.App{}.PodSpec()}
	pod.Spec.NodeName = node
	check(f.b, f.cluster.Workload.Create(f.b.Context(), pod))
	if node == "" {
		// A cluster that has a scheduler gets the same condition from it, at about the same time, so an update could conflict.
		patch := client.StrategicMergeFrom(pod.DeepCopy())
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		check(f.b, f.cluster.Workload.Client.Status().Patch(f.b.Context(), pod, patch))
	}
}

// awaitWrite reports whether a group was written within the limit.
func (f *onFleet) awaitWrite(limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(f.b.Context(), limit)
	defer cancel()
	return closely(ctx.Done(), 50*time.Millisecond, func() bool {
		return len(f.proxy.Requests(func(r rig.Request) bool { return r.IsWrite() && r.Resource == "machinedeployments" && r.Applied() })) > 0
	})
}

func hundredGroups(b *testing.B, fleet rig.Fleet) *onFleet {
	f := &onFleet{b: b, cluster: bareCluster(b, fleet)}
	for group := range fleet.Groups {
		f.pend(fmt.Sprint("busy-", group), fleet.MachineName(group, 0))
	}
	return f
}

func BenchmarkHundredGroups(b *testing.B) {
	stockBinary(b)
	fleet := newFleet(b).Of(100, 1)
	ours := hundredGroups(b, fleet)
	ours.start("scaletx")
	ours.awaitLoops(1)
	before := len(ours.proxy.Requests(onMachineAPI))
	idle := timed(func() { ours.awaitLoops(3) })
	requests, writes := len(ours.proxy.Requests(onMachineAPI))-before, len(ours.proxy.Requests(writeButLease))
	equal(b, "idle requests and writes", requests+writes, 0)
	// The pod comes just after a loop, which is the worst time.
	took := timed(func() {
		ours.pend("pending", "")
		equal(b, "a group was written", ours.awaitWrite(patience), true)
	})
	ours.Kill()
	ours.cluster.Management.Stop()

	// It gets the best time: the pod is there for its first loop. The wait ends once the target is settled.
	peer := hundredGroups(b, fleet)
	peer.pend("pending", "")
	peer.start("in-tree")
	check(b, peer.Await(b.Context(), func(context.Context) error {
		return says(fmt.Sprint(len(peer.proxy.Requests(func(r rig.Request) bool { return r.Subresource == "scale" })) > 0), "true")
	}))
	bound := "more than "
	slow := timed(func() {
		if peer.awaitWrite(31 * took) {
			bound = ""
		}
	})
	report(row{1, "Idle at 100 groups, for " + seconds(idle), fmt.Sprintf("%d requests on the machine API, %d writes", requests, writes),
		fmt.Sprintf("In-tree provider: %.0f requests a minute, its rate limit", float64(len(peer.proxy.Requests(onMachineAPI)))/slow.Minutes()), "0", true})
	report(row{2, "100 groups, pending pod to replica write", seconds(took), fmt.Sprintf("In-tree provider: %s%s (%.0f times)", bound, seconds(slow), ratio(slow, took)),
		"15 s, and 30 times faster", took <= 15*time.Second && slow >= 30*took})
}

func BenchmarkWrites(b *testing.B) {
	scaleUpWrites, marks, scaleDownWrites := scaleUpAndDown(b, 100)
	report(row{7, "Grow by 100", fmt.Sprint(scaleUpWrites, " writes"), "", "2", scaleUpWrites == 2})
	report(row{8, "100 concurrent single-node deletes", fmt.Sprintf("%d marks, %d writes to the group", marks, scaleDownWrites), "", "100 and at most 10", marks == 100 && scaleDownWrites <= 10})
}
