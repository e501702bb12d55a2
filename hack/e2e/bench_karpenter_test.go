package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/hack/rig"
)

const burst = 100

// untilRunning times start, and the wait until that many pods run. It watches, since lists would load what is being measured.
func untilRunning(b testing.TB, c *rig.Cluster, pods int, start func()) time.Duration {
	w, err := c.Workload.Client.Watch(b.Context(), &corev1.PodList{}, client.MatchingFields{"status.phase": string(corev1.PodRunning)})
	check(b, err)
	defer w.Stop()
	return timed(func() {
		start()
		for running, limit := sets.New[string](), time.After(patience); running.Len() < pods; {
			select {
			case event := <-w.ResultChan():
				running.Insert(event.Object.(*corev1.Pod).Name)
			case <-limit:
				b.Fatalf("%d of %d pods run", running.Len(), pods)
			}
		}
	})
}

// burstOf times the app's pods. They have no host port, with which the peer's core would make one claim in each loop.
func burstOf(b *testing.B, app rig.App, then func()) time.Duration {
	app.Portless = true
	return untilRunning(b, app.Cluster, burst, func() {
		check(b, app.SetPods(b.Context(), burst))
		then()
	})
}

func raiseByHand(g *group) func() {
	return func() { check(g.t, g.Patch(g.t.Context(), fmt.Sprintf(`{"spec":{"replicas":%d}}`, burst))) }
}

// bareBurst is the least that any provider could take: the replicas are set in one write, as soon as the core asks for the first.
func bareBurst(b *testing.B) time.Duration {
	program := filepath.Join(b.TempDir(), "barekarpenter")
	succeeds(b, exec.CommandContext(b.Context(), "go", "build", "-o", program, "../barekarpenter"))
	g := member(b, karpenterCluster(b), rig.GroupSpec{Max: 2 * burst})
	app, api := g.pool(nil), g.Cluster.Workload
	class, _ := g.NodePool()
	check(b, api.Client.Get(b.Context(), client.ObjectKeyFromObject(class), class))
	class.StatusConditions().SetTrue(status.ConditionReady)
	check(b, api.Client.Status().Update(b.Context(), class))
	k, err := g.Cluster.RunKarpenter(b.Context(), program, rig.Access{Management: api.Kubeconfig, Workload: api.Kubeconfig})
	check(b, err)
	logOnFailure(b, k.Process)
	eventually(b, g.Cluster.NodePoolsReady)
	claims, err := api.Client.Watch(b.Context(), &karpv1.NodeClaimList{})
	check(b, err)
	defer profile(b, g.Cluster, nil)()
	return burstOf(b, app, func() {
		<-claims.ResultChan()
		claims.Stop()
		raiseByHand(g)()
	})
}

// afresh gives a burst a management cluster of its own. What earlier ones have left in a shared one slows it by up to a half.
func afresh(b *testing.B, name string, f func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		own, err := rig.Start(b.Context())
		check(b, err)
		usual := shared
		b.Cleanup(func() { shared = usual; own.Management.Stop() })
		shared = own
		f(b)
	})
}

func BenchmarkHundredPods(b *testing.B) {
	var byHand, bare, ours, peer time.Duration
	afresh(b, "hand", func(b *testing.B) {
		g := newGroup(b, newCluster(b, rig.Separate), rig.GroupSpec{Max: 2 * burst})
		defer profile(b, g.Cluster, nil)()
		byHand = burstOf(b, rig.App{Cluster: g.Cluster, Name: "app"}, raiseByHand(g))
	})
	afresh(b, "bare", func(b *testing.B) { bare = bareBurst(b) })
	afresh(b, "scaletx", func(b *testing.B) {
		g := member(b, karpenterCluster(b), rig.GroupSpec{Max: 2 * burst})
		app := g.pool(nil)
		k := startKarpenter(b, g.Cluster, g.Cluster.Direct(), profiling()...)
		g.enrolled()
		stop := profile(b, g.Cluster, k)
		ours = burstOf(b, app, func() {})
		stop()
		g.agrees(burst)
		equal(b, "Machines made", len(g.history.Made()), burst)
	})
	afresh(b, "peer", func(b *testing.B) {
		peerBinary(b)
		g := member(b, karpenterCluster(b), peerGroup(rig.GroupSpec{Max: 2 * burst}))
		app := g.pool(require(rig.GroupLabel, g.ID.Name))
		startPeer(b, g.Cluster)
		peer = burstOf(b, app, func() {})
	})
	beside := fmt.Sprintf("Replicas set by hand: %s (%.2f times); the core on a provider that costs nothing: %s (%.2f times)",
		seconds(byHand), ratio(ours, byHand), seconds(bare), ratio(ours, bare))
	if peer > 0 {
		beside += "; karpenter-provider-cluster-api: " + seconds(peer)
	}
	report(row{9, "100 pods under Karpenter", seconds(ours), beside, "1.25 times by hand, and faster than that provider", ratio(ours, byHand) <= 1.25 && (peer == 0 || ours < peer)})
}

func BenchmarkThousandClaims(b *testing.B) {
	replicas, ledger := thousandClaims(b)
	report(row{10, "1,000 NodeClaims at once", fmt.Sprintf("%d replicas, a ledger of at most %d bytes", replicas, ledger), "", "1000, under 24 KiB", replicas == 1000 && ledger < 24<<10})
}

// BenchmarkBesideASlowGroup times a pod while another group gives no provider ID.
func BenchmarkBesideASlowGroup(b *testing.B) {
	c := karpenterCluster(b)
	slow, fast := member(b, c, rig.GroupSpec{Name: "-slow", Cloud: rig.Cloud{BootDelay: 3 * time.Minute}}), member(b, c, rig.GroupSpec{Name: "-fast"})
	waiting, other := slow.pool(nil), fast.pool(nil)
	startKarpenter(b, c, c.Direct())
	check(b, waiting.SetPods(b.Context(), 1))
	slow.until("the label", func(s rig.State) bool { return len(claimed(s)) == 1 })
	took := untilRunning(b, c, 1, func() { check(b, other.SetPods(b.Context(), 1)) })
	report(row{12, "A pod under Karpenter, while another group takes 3 minutes to boot", seconds(took), "", "Does not wait for it", len(slow.state().Joined()) == 0})
}
