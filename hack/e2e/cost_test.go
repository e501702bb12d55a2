package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// These tests count requests and replicas. The benchmark's table has the same counts.

func onMachineAPI(r rig.Request) bool {
	return r.Verb != "watch" && strings.HasSuffix(r.APIGroup, "cluster.x-k8s.io")
}

func writeButLease(r rig.Request) bool { return r.IsWrite() && r.Resource != "leases" }

// learned waits for the one write with which scaletx notes what the group's Nodes are like.
func (g *group) learned() {
	g.t.Helper()
	g.reached("the record of its Nodes", wellknown.LearnedAnnotation)
}

func (g *group) reached(what, annotation string) {
	g.t.Helper()
	until(g.t, what+" on "+g.ID.Name, func() bool {
		o := g.Object()
		check(g.t, g.Cluster.Management.Client.Get(g.t.Context(), client.ObjectKeyFromObject(o), o))
		return o.GetAnnotations()[annotation] != ""
	})
}

// scaleUpAndDown has the core's calls add the nodes at once, and then remove each by itself, all at the same time.
func scaleUpAndDown(t testing.TB, nodes int32) (scaleUpWrites, marks, scaleDownWrites int) {
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Max: nodes + 1, Light: true})
	core, e := serve(t, c, "")
	core.loop()
	g.learned()
	count := func(match func(rig.Request) bool) int { return len(e.proxy.Requests(applied(match))) }
	until(t, "the reply to that write", func() bool { return count(g.write) == 1 })

	check(t, core.increase(g, nodes))
	added := slices.DeleteFunc(g.rests(int(nodes)+1).Joined(), func(name string) bool { return name == g.first[0] })
	core.loopUntil(g, "every Node", func(s seen) bool { return len(s.running()) == int(nodes)+1 })
	scaleUpWrites = count(g.anyWrite) - 1

	var deletes errgroup.Group
	for _, name := range added {
		deletes.Go(func() error { return core.delete(t.Context(), g, realNode(name)) })
	}
	check(t, deletes.Wait())
	g.restsWith(g.first...)
	marks, scaleDownWrites = count(g.machineWrite), count(g.write)-scaleUpWrites-1
	equal(t, "writes for the scale-up", scaleUpWrites, 2)
	equal(t, "writes to Machines", marks, int(nodes))
	equal(t, fmt.Sprintf("%d writes to the group are at most 10", scaleDownWrites), scaleDownWrites <= 10, true)
	return scaleUpWrites, marks, scaleDownWrites
}

// It runs alone. Deletes share a write only if they arrive within a second, and a busy machine would spread them out.
func TestScaleUpTakesTwoWritesAndManyDeletesAtMostTen(t *testing.T) {
	nodes := int32(15)
	if soaking() {
		nodes = 100
	}
	scaleUpAndDown(t, nodes)
}

// manyClaims returns the replicas that this many NodeClaims lead to, and the largest ledger on the way.
func manyClaims(t testing.TB, claims int32) (replicas int32, ledgerBytes int) {
	c := karpenterCluster(t)
	// No Machine comes, so every claim stays open.
	g := member(t, c, rig.GroupSpec{Max: 2 * claims, NoMachines: true})
	check(t, g.AddNodePool(t.Context(), 1))
	proxy := newProxy(t, c.Management, "")
	k := startKarpenter(t, c, rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig})
	var creates errgroup.Group
	creates.SetLimit(50)
	for i := range claims {
		creates.Go(func() error {
			claim := claimOf(g)
			claim.Name = fmt.Sprint("claim-", i)
			return c.Workload.Create(t.Context(), claim)
		})
	}
	check(t, creates.Wait())
	g.until("a replica for each claim", func(s rig.State) bool { return s.Replicas >= claims })
	// Each failed try of the platform changes the group's status, and so has scaletx look at the claims again.
	versions := sets.New[string]()
	until(t, "a few more tries of the platform", func() bool {
		o := g.Object()
		check(t, c.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(o), o))
		return versions.Insert(o.GetResourceVersion()).Len() > 4
	})
	k.Kill()
	for _, r := range proxy.Requests(g.write) {
		ledgerBytes = max(ledgerBytes, len(body(r).Metadata.Annotations[wellknown.LedgerAnnotation]))
	}
	equal(t, "claims that name the group", len(g.claims()), int(claims))
	equal(t, "the replicas only rose", slices.IsSorted(g.history.Values()), true)
	equal(t, "replicas", g.state().Replicas, claims)
	equal(t, "Machines made", g.history.Made(), nil)
	equal(t, fmt.Sprintf("a ledger of %d bytes is inside its limit", ledgerBytes), 0 < ledgerBytes && ledgerBytes < 24<<10, true)
	return claims, ledgerBytes
}

func TestManyNodeClaimsGetAsManyReplicas(t *testing.T) {
	claims := int32(1000)
	// A thousand keep the cores busy by themselves, so they run alone.
	if !soaking() {
		claims = 60
		t.Parallel()
	}
	manyClaims(t, claims)
}

func TestMachineThatChangesAsItIsBoundCostsNoList(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	release := make(chan struct{})
	held := e.proxy.Inject(rig.Fault{Match: g.machineWrite, Times: 1, Hold: release})
	var provision errgroup.Group
	provision.Go(func() error {
		_, err := e.Provision(t.Context(), g.ID, engine.Claim{ID: "claim", Deadline: time.Now().Add(patience)})
		return err
	})
	hit(t, held)
	m := g.machine(g.state().Machines[0].Name)
	check(t, g.Cluster.Management.Patch(t.Context(), m, `{"metadata":{"annotations":{"cluster.x-k8s.io/skip-remediation":""}}}`))
	close(release)
	until(t, "the label", func() bool { return len(e.proxy.Requests(applied(g.machineWrite))) > 0 })

	requests := e.proxy.Requests(func(r rig.Request) bool { return r.Resource == "machines" })
	binding := requests[slices.IndexFunc(requests, g.machineWrite):slices.IndexFunc(requests, applied(g.machineWrite))]
	equal(t, "the answer to the first write", binding[0].Status, http.StatusConflict)
	equal(t, "Machines were listed", slices.ContainsFunc(binding, func(r rig.Request) bool { return r.Verb == "list" }), false)
	g.SetCloud(rig.Cloud{})
	check(t, provision.Wait())
	g.went(0, 1)
}

func TestIdleKarpenterWritesOnlyItsLease(t *testing.T) {
	g := karpenterGroup(t, rig.GroupSpec{Replicas: 1, Light: true})
	management, workload := newProxy(t, g.Cluster.Management, ""), newProxy(t, g.Cluster.Workload, "")
	startKarpenter(t, g.Cluster, rig.Access{Management: management.Kubeconfig, Workload: workload.Kubeconfig},
		"--disable-leader-election=false", "--leader-election-namespace=kube-system")
	g.enrolled()
	// The lease is renewed every 2 s, so this spans a sweep and a loop of the core.
	const renewals = 6
	window := func() (busy []rig.Request) {
		lease := func(r rig.Request) bool { return r.IsWrite() && r.Resource == "leases" }
		start, reads, writes := len(workload.Requests(lease)), len(management.Requests(onMachineAPI)), len(workload.Requests(writeButLease))
		until(t, "the lease to be renewed", func() bool { return len(workload.Requests(lease)) >= start+renewals })
		return append(management.Requests(onMachineAPI)[reads:], workload.Requests(writeButLease)[writes:]...)
	}
	window() // The core is still writing the status of its pool.
	equal(t, "requests", window(), []rig.Request{})
}

func TestSlowGroupDelaysNoOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	slow, fast := newGroup(t, c, rig.GroupSpec{Name: "slow", Cloud: rig.Cloud{NoHosts: true}}), newGroup(t, c, rig.GroupSpec{Name: "fast", Light: true})
	core, e := serve(t, c, "")
	core.loop()
	release := make(chan struct{})
	held := e.proxy.Inject(rig.Fault{Match: slow.write, Hold: release})
	stuck := make(chan error, 1)
	go func() { stuck <- core.increase(slow, 1) }()
	hit(t, held)

	check(t, core.increase(fast, 1))
	equal(t, "the fast group's target", core.loop()[fast.ID.String()].target, 1)
	equal(t, "answers for the slow group", len(stuck), 0)
	close(release)
	check(t, <-stuck)
	slow.went(0, 1)
}

// It runs alone. Our update calls Cluster API's webhooks and the writer's does not, so a load on those would leave it no gap.
func TestBusyStatusWriterStarvesNoWrite(t *testing.T) {
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Light: true})
	e := lead(t, c, engine.Config{})
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	var writes atomic.Int32
	writer.Go(func() {
		for ctx.Err() == nil {
			began := time.Now()
			patch := fmt.Sprintf(`{"status":{"deprecated":{"v1beta1":{"conditions":[{"type":"Busy","status":"True","message":"%d","lastTransitionTime":"2030-01-01T00:00:00Z"}]}}}}`, writes.Add(1))
			if err := g.Cluster.Management.Client.Status().Patch(ctx, g.Object(), client.RawPatch("application/merge-patch+json", []byte(patch))); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
			// It is in a write for half of the time.
			<-time.After(time.Since(began))
		}
	})
	conflicts := func() int {
		return len(e.proxy.Requests(func(r rig.Request) bool { return g.write(r) && r.Status == 409 }))
	}
	for round := 0; round == 0 || conflicts() < 3; round++ {
		e.grow(g, 1)
		added := slices.DeleteFunc(g.rests(2).Joined(), func(name string) bool { return name == g.first[0] })
		check(t, e.Shrink(t.Context(), g.ID, planner.Victim{Name: added[0]}))
		g.restsWith(g.first...)
	}
	t.Logf("%d writes of the status, and %d conflicts", writes.Load(), conflicts())
}

func TestRateLimitThatIsSetIsKept(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Max: 100, NoMachines: true})
	// A limit that lets a start through, and then nothing for days.
	const burst = 40
	limited := launch(t, c, "--kube-client-qps=0.00001", fmt.Sprint("--kube-client-burst=", burst))
	limited.loop()
	until(t, "the limit to be reached", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		return limited.increaseIn(ctx, g, 1) != nil && strings.Contains(limited.Log(), "rate limiter")
	})
	sent := len(limited.proxy.Requests(func(r rig.Request) bool { return r.Verb != "watch" }))
	equal(t, fmt.Sprintf("%d requests are within the burst", sent), sent <= burst, true)
}
