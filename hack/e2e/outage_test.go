package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestOutageOfTheWorkloadCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	e := leadTraced(t, c)
	check(t, e.grow(g))

	outage := e.workload.Inject(rig.Fault{Match: func(rig.Request) bool { return true }, Refuse: http.StatusServiceUnavailable})
	e.workload.Cut()
	hit(t, outage)
	g.SetCloud(rig.Cloud{})
	both := g.await(restsBare(2)).Joined()
	added := slices.DeleteFunc(slices.Clone(both), func(name string) bool { return name == g.first[0] })[0]

	// The proof that the mark has arrived is on the Node, so a scale-down waits for it and is dropped.
	shrink := func(limit time.Duration) error { return e.shrink(g, g.first[0], limit) }
	eventually(t, func(context.Context) error {
		err := shrink(12 * time.Second)
		failsWith(t, err, nil)
		return says(err.Error(), "sees the mark")
	})
	g.restsWith(both...)
	equal(t, "the engine has seen a Node that joined in the outage", e.seesNode(g, added), false)

	// Another is under way when the outage ends. Its caller asks again if the watch is slow to return.
	result := make(chan error, 1)
	go func() { result <- shrink(patience) }()
	g.until("the mark", func(s rig.State) bool { return len(marked(s)) == 1 })
	outage.Stop()
	until(t, "the engine to see the new Node", func() bool { return e.seesNode(g, added) })
	if err := <-result; err != nil {
		failsWith(t, err, txn.ErrExpired)
		check(t, shrink(patience))
	}
	g.await(restsBare(1))
	g.restsWith(added)
	g.went(1, 2, 1)
	e.stopsWithoutALeak()
}

func (e *traced) seesNode(g *group, machine string) bool {
	seen, _ := e.Group(g.ID)
	return slices.ContainsFunc(seen.Machines, func(m engine.Machine) bool { return m.Name == machine && m.Node != nil })
}

// A watch cannot resume across a restart, so the group's generation counts the changes of replicas in place of its history.
func TestOutageOfTheAPIServer(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c, err := shared.NewPrivateCluster(t.Context(), shortName(t), rig.Kubermatic)
	check(t, err)
	t.Cleanup(c.Close)
	g := newGroup(t, c.Cluster, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{NoHosts: true}})
	e := leadTraced(t, c.Cluster)
	g.settled()
	start := g.generation()

	// The server dies between applying a write and answering it, and returns once the engine has missed it.
	restartAt := func(write string, call func() error) error {
		var down atomic.Bool
		e.proxy.Inject(rig.Fault{Match: func(r rig.Request) bool { return writeName(r) == write }, Times: 1, LoseReply: true, BeforeReply: func() {
			c.KillAPIServer()
			down.Store(true)
		}})
		result := make(chan error, 1)
		go func() { result <- call() }()
		until(t, "the write "+write, down.Load)
		failures := func() int { return strings.Count(e.logged(), "A step failed") }
		before := failures()
		until(t, "the engine to miss the API server", func() bool { return failures() > before+1 })
		check(t, c.StartAPIServer(t.Context()))
		return <-result
	}

	// The call may give up before the server is back. The victim must go all the same.
	if err := restartAt("replicas=1,lowered", func() error { return e.shrink(g, g.first[1], patience) }); err != nil {
		failsWith(t, err, nil, "the outcome is unknown")
	}
	g.restsWith(g.first[0])
	equal(t, "changes of replicas in the scale-down", g.generation()-start, 1)

	// A scale-up that gives up must be undone, and one that succeeds must commit.
	replicas, changes := 1, int64(3)
	if err := restartAt("replicas=2,grow", func() error { return e.grow(g) }); err == nil {
		replicas, changes = 2, 2
		g.SetCloud(rig.Cloud{})
	} else {
		t.Log(err)
	}
	equal(t, "the working Machine is there", slices.Contains(g.await(restsBare(replicas)).Joined(), g.first[0]), true)
	g.settled()
	equal(t, "changes of replicas in all", g.generation()-start, changes)
	e.stopsWithoutALeak()
}

func (g *group) generation() int64 {
	g.t.Helper()
	o := g.Object()
	check(g.t, g.Cluster.Management.Client.Get(g.t.Context(), client.ObjectKeyFromObject(o), o))
	return o.GetGeneration()
}

func karpenterReplica(t *testing.T, c *rig.Cluster) (*rig.Autoscaler, *rig.Proxy) {
	proxy := newProxy(t, c.Management, "")
	return startKarpenter(t, c, rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig},
		"--disable-leader-election=false", "--leader-election-namespace="+metav1.NamespaceSystem), proxy
}

func TestOutageOfALeaderThatWakes(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	g := member(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	app := g.pool(neverConsolidate)
	old, proxy := karpenterReplica(t, c)
	g.enrolled()
	karpenterReplica(t, c)
	check(t, app.SetPods(t.Context(), 1))
	g.until("the first label", func(s rig.State) bool { return len(claimed(s)) == 1 })
	g.settled()

	old.Signal(syscall.SIGSTOP)
	before := len(proxy.Requests(g.anyWrite))
	check(t, app.SetPods(t.Context(), 2))
	g.until("the successor's label", func(s rig.State) bool { return len(claimed(s)) == 2 })
	old.Signal(syscall.SIGCONT)
	until(t, "the old leader to end itself", func() bool { _, exited := old.Status(); return exited })
	equal(t, "its writes after waking", len(proxy.Requests(g.anyWrite))-before, 0)

	g.SetCloud(rig.Cloud{})
	appRuns(t, app, 2)
	g.agrees(2)
	g.went(0, 1, 2)
}

func TestOutageOfTheLeaderInABurst(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const pods = 8
	c := karpenterCluster(t)
	// The maximum leaves room for every claim to be counted twice, and no Machine joins under the first leader.
	g := member(t, c, rig.GroupSpec{Max: 2 * pods, Cloud: rig.Cloud{NoHosts: true}})
	app := g.pool(neverConsolidate)
	leader, leaderProxy := karpenterReplica(t, c)
	g.enrolled() // Only a leader does that.
	_, standby := karpenterReplica(t, c)

	// At the third label, some claims have a Machine and the others at most a replica.
	var labels, standbyWrites atomic.Int64
	leaderProxy.Inject(rig.Fault{Match: func(r rig.Request) bool { return writeName(r) == "label" }, BeforeReply: func() {
		if labels.Add(1) == 3 {
			standbyWrites.Store(int64(len(standby.Requests(g.anyWrite))))
			leader.Kill()
		}
	}})
	check(t, app.SetPods(t.Context(), pods))
	until(t, "the leader's end", func() bool { _, exited := leader.Status(); return exited })
	equal(t, "the leader ended by our kill", labels.Load() >= 3, true)
	equal(t, "the standby's writes beside a leader", standbyWrites.Load(), 0)
	t.Logf("the leader left %d claims, %d replicas and %d labels", len(nodeClaims(t, c)), g.state().Replicas, len(claimed(g.state())))

	g.until("the successor's labels", func(s rig.State) bool { return len(claimed(s)) >= pods })
	g.SetCloud(rig.Cloud{})
	appRuns(t, app, pods)
	g.agrees(pods)
	g.await(restsBare(pods))
	if values := g.history.Values(); !slices.IsSorted(values) || slices.Max(values) != pods {
		t.Fatalf("the replicas did not simply rise to %d: %v", pods, values)
	}
	equal(t, "Machines made", len(g.history.Made()), pods)
}
