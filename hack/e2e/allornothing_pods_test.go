package e2e

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// These cases have plain pods, and groups with the annotation scaletx.dev/all-or-nothing.

func TestAllOrNothingUnderClusterAutoscaler(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Separate)
	journal := startJournal(t, c)
	l := launch(t, c)
	for name, scenario := range map[string]func(*testing.T, core, *rig.Cluster, *rig.Journal){
		"registers-tainted": noPodRunsOnAPart,
		"registers-plain":   onlyNodesWithPodsAreKept,
		"tolerating-pod":    nodeOfAToleratingPodIsKept,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, core{l.CloudProviderClient, t}, c, journal)
		})
	}
}

// shortGroup has quota for one node less than the core is about to ask for. Only the core can start its rollback.
func shortGroup(t *testing.T, c *rig.Cluster, spec rig.GroupSpec, quota int) *group {
	t.Helper()
	spec.Cloud, spec.Annotations = rig.Cloud{Quota: &quota}, alwaysWhole(failsOnCue("hold-grace", "1h"))
	return newGroup(t, c, spec)
}

// increaseOnceKnown waits, as the core does, until the group is shown to have room. It has none before Cluster API has reached a new cluster.
func (c core) increaseOnceKnown(g *group, delta int32) {
	c.t.Helper()
	until(c.t, g.ID.Name+" to have room", func() bool {
		c.loop()
		listed, err := c.NodeGroups(c.t.Context(), &pb.NodeGroupsRequest{})
		check(c.t, err)
		return slices.ContainsFunc(listed.GetNodeGroups(), func(n *pb.NodeGroup) bool { return n.GetId() == g.ID.String() && n.GetMaxSize() >= delta })
	})
	check(c.t, c.increase(g, delta))
}

// deletesWhatFailed lets the failure count, and deletes the failed instances as the core does.
func (c core) deletesWhatFailed(g *group) {
	c.t.Helper()
	g.cueFailure()
	s := c.loopUntil(g, "a failed instance", func(s seen) bool { return len(s.failed()) > 0 })
	check(c.t, says(s.failed()[0].GetStatus().GetErrorInfo().GetErrorMessage(), "Quota exceeded"))
	check(c.t, c.deleteFailed(g))
}

func noPodRunsOnAPart(t *testing.T, ca core, c *rig.Cluster, journal *rig.Journal) {
	g := shortGroup(t, c, rig.GroupSpec{Name: "tainted", Taints: []string{wellknown.HoldTaint + "=:NoSchedule"}}, 2)
	app := g.ownApp()
	check(t, app.SetPods(t.Context(), 3))
	ca.increaseOnceKnown(g, 3)
	g.holds(2)
	ca.deletesWhatFailed(g)
	g.gotNothing()
	equal(t, "Nodes that have had a pod", nodesEverBoundTo(t, journal, app), nil)

	g.SetCloud(rig.Cloud{})
	succeeds(t, command(t, c, "retry", g.ID.Name))
	ca.loopUntil(g, "the backoff to end", func(seen) bool { return ca.increase(g, 3) == nil })
	equal(t, "the pods' Nodes", appRuns(t, app, 3), g.gotAll(3))
}

// A Node that does not register with the taint is open to pods until scaletx has written it, so the scheduler may win.
func onlyNodesWithPodsAreKept(t *testing.T, ca core, c *rig.Cluster, journal *rig.Journal) {
	const joining = 5
	g := shortGroup(t, c, rig.GroupSpec{Name: "plain"}, joining)
	app := g.ownApp()
	check(t, app.SetPods(t.Context(), joining+1))
	ca.increaseOnceKnown(g, joining+1)
	g.holds(joining)
	ca.deletesWhatFailed(g)
	g.until("the rollback", func(s rig.State) bool { return !s.Ledger.Busy() })
	beaten := nodesEverBoundTo(t, journal, app)
	t.Logf("a pod came before the taint on %d of %d Nodes", len(beaten), joining)
	g.logRaces(journal)
	g.keptOnly(app, beaten...)
}

// logRaces tells how long after its creation each new Node was open to pods, could be tied to its Machine, and was held.
func (g *group) logRaces(journal *rig.Journal) {
	changes, err := journal.Changes()
	check(g.t, err)
	for _, name := range g.history.Made() {
		firstSeen := func(holds func(client.Object) bool) time.Time {
			if i := slices.IndexFunc(changes, func(c rig.Change) bool { return c.Object.GetName() == name && holds(c.Object) }); i >= 0 {
				return changes[i].Seen
			}
			return time.Time{}
		}
		nodeWas := func(holds func(*corev1.Node) bool) time.Time {
			return firstSeen(func(o client.Object) bool { n, ok := o.(*corev1.Node); return ok && holds(n) })
		}
		created := nodeWas(func(*corev1.Node) bool { return true })
		if created.IsZero() {
			continue
		}
		since := func(t time.Time) time.Duration { return t.Sub(created).Round(time.Millisecond) }
		g.t.Logf("%s: rid of the not-ready taint after %s, provider ID on the Node after %s and on the Machine after %s, held after %s", name,
			since(nodeWas(func(n *corev1.Node) bool { return !hasTaintKey(n, corev1.TaintNodeNotReady) })),
			since(nodeWas(func(n *corev1.Node) bool { return n.Spec.ProviderID != "" })),
			since(firstSeen(func(o client.Object) bool { m, ok := o.(*clusterv1.Machine); return ok && m.Spec.ProviderID != "" })),
			since(nodeWas(isHeld)))
	}
}

func nodeOfAToleratingPodIsKept(t *testing.T, ca core, c *rig.Cluster, _ *rig.Journal) {
	g := shortGroup(t, c, rig.GroupSpec{Name: "tolerated"}, 2)
	ca.increaseOnceKnown(g, 3)
	g.holds(2)
	app := g.ownApp()
	app.Tolerates = []string{wellknown.HoldTaint}
	busy := run(t, app, 1)
	ca.deletesWhatFailed(g)
	g.keptOnly(app, busy...)
}

// keptOnly checks that a rollback has left exactly these Nodes, each in service with its pod of the app, and has said so.
func (g *group) keptOnly(app rig.App, nodes ...string) {
	g.t.Helper()
	g.restsWith(nodes...)
	equal(g.t, "the pods' Nodes", appRuns(g.t, app, len(nodes)), slices.Clone(nodes))
	for _, name := range nodes {
		g.reports(txn.NodeKept, name, "default/"+app.Name+"-")
		until(g.t, "the taint to come off "+name, func() bool { return !hasTaintKey(g.node(name), wellknown.HoldTaint) })
		equal(g.t, name+" is booked", isBooked(g.node(name)), false)
	}
	g.isInFirstFormat()
}

func TestAllOrNothingUnderKarpenter(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	journal := startJournal(t, c)
	startKarpenter(t, c, c.Direct())
	g := member(t, c, rig.GroupSpec{Cloud: rig.Cloud{Quota: new(2)}, Annotations: alwaysWhole(failsOnCue())})
	app := g.pool(nil)
	g.enrolled()
	eventually(t, c.NodePoolsReady)

	t.Log("the quota has room for two of three pods")
	check(t, app.SetPods(t.Context(), 3))
	g.holds(2)
	g.cueFailure()
	g.gotNothing()
	g.roseAndFell(0, 3, 0)
	until(t, "the claims to go", func() bool { return len(nodeClaims(t, c)) == 0 })
	equal(t, "Nodes that have had a pod", nodesEverBoundTo(t, journal, app), nil)

	t.Log("it has room for all")
	g.SetCloud(rig.Cloud{})
	succeeds(t, command(t, c, "retry", g.ID.Name))
	equal(t, "the pods' Nodes", appRuns(t, app, 3), g.gotAll(3))
	g.agrees(3)
	equal(t, "Machines made", len(g.history.Made()), 6)
}
