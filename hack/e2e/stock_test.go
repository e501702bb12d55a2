package e2e

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

func stockBinary(t testing.TB) string {
	t.Helper()
	path := os.Getenv(rig.StockVariable)
	if path == "" {
		t.Skipf("skipped because it needs a stock cluster-autoscaler; set %s to the path of one", rig.StockVariable)
	}
	return path
}

// stockKnows reports whether the stock binary's usage has this text.
func stockKnows(t testing.TB, text string) bool {
	t.Helper()
	usage, _ := exec.CommandContext(t.Context(), stockBinary(t), "--help").CombinedOutput() // It exits with 2.
	return strings.Contains(string(usage), text)
}

func startStock(t testing.TB, c *rig.Cluster, args ...string) (*rig.Autoscaler, *rig.Proxy) {
	t.Helper()
	// Release 1.32.0 always elects a leader.
	if i := slices.Index(args, "--leader-elect=false"); i >= 0 && !stockKnows(t, "--leader-elect ") {
		args = slices.Delete(slices.Clone(args), i, i+1)
	}
	proxy := newProxy(t, c.Management, "")
	a, err := c.Launch(stockBinary(t), rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig}, args...)
	check(t, err)
	logOnFailure(t, a.Process)
	check(t, a.Await(t.Context(), a.Serving))
	return a, proxy
}

// hastyStock is the flags that make cluster-autoscaler add a node, or remove an idle one, within a few seconds.
func hastyStock() []string {
	return append(rig.QuickScaleDown(), "--scan-interval=2s", "--scale-down-unneeded-time=2s", "--unremovable-node-recheck-timeout=1s",
		"--node-delete-delay-after-taint=1s", "--initial-node-group-backoff-duration=5s", "--max-node-group-backoff-duration=10s", "--leader-elect=false")
}

func stockCluster(t *testing.T) *rig.Cluster {
	t.Helper()
	stockBinary(t)
	t.Parallel()
	return newCluster(t, rig.Separate)
}

func TestStockFallsBackAndScalesDown(t *testing.T) {
	f := stockFallback(t, stockCluster(t), rig.QuickScaleDown()...)
	f.run(t)
	metrics, err := rig.Fetch(t.Context(), f.autoscaler.Metrics)
	check(t, err)
	check(t, says(metrics, `cluster_autoscaler_failed_scale_ups_total{`, `reason="Quota"`))
	f.scaleDown(t)
}

func TestStockLostReplyRemovesOnlyTheIdleNode(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 6})
	// The idle node is the one that the MachineSet would take last.
	busy, idle := g.first[:5], &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.first[5]}}
	check(t, c.Workload.Patch(t.Context(), idle, `{"spec":{"unschedulable":true}}`))
	check(t, c.SetPods(t.Context(), 5))
	equal(t, "the busy nodes", slices.Sorted(slices.Values(podsRun(t, c, 5))), busy)
	check(t, c.Workload.Patch(t.Context(), idle, `{"spec":{"unschedulable":false}}`))

	_, proxy := startStock(t, c, rig.QuickScaleDown()...)
	fault := proxy.Inject(rig.Fault{Match: g.writeOf(5), Times: 1, LoseReply: true})
	g.restsWith(busy...)
	equal(t, "replies lost", fault.Hits(), 1)
	g.went(6, 5)
}

func TestStockGivesBackReplicasThatGetNoMachine(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{NoMachines: true, Annotations: waits("join-timeout", "5s")})
	startStock(t, c, "--scan-interval=2s")
	check(t, c.SetPods(t.Context(), 2))
	g.went(0, 2, 0)
	g.restsWith()
}

func TestStockStandbyWritesNothingAndThenFinishesTheRollback(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "1s")})
	// Two stock binaries on one host would share an identity, so the test plays the leader.
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("the test"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}
	check(t, c.Workload.Create(t.Context(), lease))
	standby, proxy := startStock(t, c, "--scan-interval=2s")
	eventually(t, func(context.Context) error { return says(standby.Log(), "Attempting to acquire leader lease") })

	// A standby that acted would close the first scale-up, or race to.
	leader := lead(t, c, autoscaler.EngineConfig(engine.Config{}, time.Hour))
	check(t, leader.RollBack(t.Context(), g.ID, leader.grow(g, 1)))
	g.restsWith()
	leader.grow(g, 1)
	leader.stop()
	g.SetCloud(rig.Cloud{Quota: new(0)})
	g.until("the Machine", func(s rig.State) bool { return len(s.Machines) == 1 })
	equal(t, "the standby's writes", len(proxy.Requests(rig.Request.IsWrite)), 0)

	check(t, c.Workload.Client.Delete(t.Context(), lease))
	g.restsWith()
	g.went(0, 1, 0, 1, 0)
}
