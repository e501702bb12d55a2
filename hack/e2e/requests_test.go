package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// twoPrices is a cheap group with quota for 5 nodes and a dear one with room, both with the default waits.
type twoPrices struct {
	t           *testing.T
	cheap, dear *group
	journal     *rig.Journal
	// tolerates holds the keys of the taints that their Nodes get.
	tolerates []string
}

func newTwoPrices(t *testing.T, c *rig.Cluster, karpenter bool) twoPrices {
	return twoPrices{
		t: t, journal: startJournal(t, c),
		// The dear one comes first by name.
		cheap: newGroup(t, c, rig.GroupSpec{Name: "spot", Karpenter: karpenter, Annotations: price("1"), Cloud: rig.Cloud{Quota: new(5)}}),
		dear:  newGroup(t, c, rig.GroupSpec{Name: "dear", Karpenter: karpenter, Annotations: price("2")}),
	}
}

// fallsBackWhole asks for room for 8 pods. It returns the dear group's Nodes, and an app that is pinned to them.
func (p twoPrices) fallsBackWhole() (nodes []string, pinned rig.App) {
	t := p.t
	request := ask(t, rig.App{Cluster: p.dear.Cluster, Name: "training", Tolerates: p.tolerates}, 8)
	s := request.isProvisioned(p.dear, 8)
	t.Logf("Provisioned by the second group after %s", request.age())
	equal(t, "the cheap group's replicas by then", p.cheap.state().Replicas, 0)
	nodes = p.dear.gotAll(8)
	p.cheap.gotNothing()
	p.cheap.roseAndFell(0, 8, 0)
	p.dear.went(0, 8)
	t.Logf("the cheap group's replicas went %v", p.cheap.history.Values())
	equal(t, "Machines made", []int{len(p.cheap.history.Made()), len(p.dear.history.Made())}, []int{8, 8})

	pinned = request.pinned(s)
	equal(t, "the pods' Nodes", run(t, pinned, 8), nodes)
	equal(t, "the Nodes that were fit for the pods before the answer", nodesFitFor(t, p.journal, s), nodes)
	return nodes, pinned
}

// failsWhole asks for room for 8 pods that run only in the cheap group.
func (p twoPrices) failsWhole() {
	t := p.t
	succeeds(t, command(t, p.cheap.Cluster, "retry", p.cheap.ID.Name))
	app := p.cheap.ownApp()
	app.Tolerates = p.tolerates
	request := ask(t, app, 8)
	request.fails("NoGroupCanServe", p.cheap.ID.String()+": ", "Quota exceeded for volumes: 5 of 5 in use", p.dear.ID.String()+": ", "needs the label")
	failed := request.age()
	equal(t, "the replicas by then", p.cheap.state().Replicas, 0)
	p.cheap.gotNothing()
	t.Logf("Failed after %s, and the last Machine was gone after %s", failed, request.age())
	equal(t, "Machines made for both requests", len(p.cheap.history.Made()), 16)
}

// refusesAtOnce makes requests that must fail with no scale-up, and one that is not ours.
func (p twoPrices) refusesAtOnce() {
	t, c := p.t, p.cheap.Cluster
	app := func(name, cpu string) rig.App {
		return rig.App{Cluster: c, Name: name, CPU: cpu, Tolerates: p.tolerates}
	}
	foreign := makeRequest(t, rig.ProvisioningRequest{App: app("foreign", "1"), Pods: 1, Class: "check-capacity.autoscaling.x-k8s.io"})
	for _, tc := range []struct {
		request      rig.ProvisioningRequest
		reason, says string
	}{
		{rig.ProvisioningRequest{App: app("misspelt", "1"), Pods: 1, Parameters: map[string]string{"ValidUntil": "60"}}, "InvalidRequest", `no parameter "ValidUntil"`},
		{rig.ProvisioningRequest{App: app("countless", "1"), Pods: 1 << 30}, "InvalidRequest", "the limit is 20000"},
		{rig.ProvisioningRequest{App: app("huge", "64"), Pods: 1}, "NoGroupCanServe", "needs 64 cpu"},
		{rig.ProvisioningRequest{App: app("many", "1"), Pods: 11}, "NoGroupCanServe", "the pods need 11 nodes, and its maximum is 10"},
	} {
		request := makeRequest(t, tc.request)
		request.fails(tc.reason, tc.says)
		t.Logf("%s Failed after %s", tc.request.App.Name, request.age())
	}
	s, err := foreign.State(t.Context())
	check(t, err)
	equal(t, "conditions on a request of another class", len(s.Status.Conditions), 0)
	p.cheap.went(0)
	p.dear.went(0)
}

func TestRequestsUnderClusterAutoscaler(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Separate)
	p := newTwoPrices(t, c, false)
	ca, workload := launchBehindProxies(t, c)
	ca.loop()
	until(t, "scaletx to wait for the CRD", func() bool {
		return len(workload.Requests(func(r rig.Request) bool { return r.Verb == "watch" && r.Resource == "customresourcedefinitions" })) > 0
	})
	check(t, c.InstallProvisioningRequests(t.Context()))

	p.refusesAtOnce()
	nodes, _ := p.fallsBackWhole()
	ca.loopUntil(p.dear, "the Nodes to run", func(s seen) bool { return len(s.running()) == 8 })
	for _, node := range nodes {
		equal(t, "the minimum that the core is told for "+node, ca.groupOf(realNode(node)).GetMinSize(), 8)
	}
	p.failsWhole()
}

func TestRequestsUnderKarpenter(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	check(t, c.InstallProvisioningRequests(t.Context()))
	p := newTwoPrices(t, c, true)
	taint := corev1.Taint{Key: "example.com/training", Effect: corev1.TaintEffectNoSchedule}
	p.tolerates = []string{taint.Key}
	p.cheap.pool(func(pool *karpv1.NodePoolSpec) { pool.Template.Spec.Taints = []corev1.Taint{taint} }, p.dear)
	startKarpenter(t, c, c.Direct())

	p.refusesAtOnce()
	ask(t, rig.App{Cluster: c, Name: "intolerant"}, 1).fails("NoGroupCanServe", "does not tolerate the taint", taint.Key)
	nodes, app := p.fallsBackWhole()
	for _, claim := range p.dear.agrees(8) {
		node := p.dear.node(claim.Status.NodeName)
		equal(t, "the NodePool of the claim and of its Node", []string{claim.Labels[karpv1.NodePoolLabelKey], node.Labels[karpv1.NodePoolLabelKey]}, []string{"spot", "spot"})
		equal(t, "the Node has the NodePool's taint", hasTaintKey(node, taint.Key), true)
	}
	p.failsWhole()

	t.Log("the NodePool's limits have room for 2 more nodes")
	p.cheap.patchPool(`{"spec":{"limits":{"cpu":"40"}}}`)
	limited := p.dear.ownApp()
	limited.Tolerates = p.tolerates
	p.dear.annotate(map[string]any{maxSize: "20"})
	p.dear.settled()
	ask(t, limited, 3).fails("NoGroupCanServe", "the pods need 3 nodes, and the limits of NodePool spot leave room for 2")

	t.Log("all Nodes are empty, and only the one whose booking has ended is consolidated")
	check(t, app.SetPods(t.Context(), 0))
	until(t, "every claim to be idle for long enough", func() bool {
		idle := 0
		for _, claim := range p.dear.claims() {
			if claim.StatusConditions().IsTrue(karpv1.ConditionTypeConsolidatable) {
				idle++
			}
		}
		return idle == 8
	})
	p.dear.endBooking(nodes[0])
	p.dear.agrees(7)
	equal(t, "the Machines that are left", p.dear.state().Joined(), nodes[1:])
	p.dear.went(0, 8, 7)
}
