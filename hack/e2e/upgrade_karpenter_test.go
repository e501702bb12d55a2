package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// One release of scaletx-karpenter is killed with NodeClaims in each state. The other
// release must finish the launches, and must find no drift that the first did not.
func TestUpgradeOfKarpenter(t *testing.T) {
	inBothDirections(t, func(t *testing.T, from, to programs) {
		c := newCluster(t, rig.Separate)
		check(t, c.InstallKarpenterFrom(t.Context(), from.path("scaletx-karpenter")))
		groups := newClaimGroups(t, c)
		first, proxy := startKarpenterOf(t, c, from)
		groups.launchRunningClaims()
		groups.launchOneOfTwo()
		groups.launchUntilKilled(first, proxy)

		before := map[*group]types.UID{}
		for _, g := range groups.claimed() {
			claims := g.claims()
			equal(t, "the claims of "+g.ID.Name, len(claims), 1)
			before[g] = claims[0].UID
			from.record(g, "claim-"+g.ID.Name, &claims[0])
		}
		from.record(groups.pair, "claim-pair")
		// An upgrade applies the new CRDs, as the manual says. A downgrade leaves them.
		if !to.published {
			check(t, c.InstallKarpenter(t.Context()))
		}
		startKarpenterOf(t, c, to)
		groups.labelled.SetCloud(rig.Cloud{})
		groups.raised.SetCloud(rig.Cloud{})
		groups.pair.SetCloud(rig.Cloud{})
		groups.pair.agrees(2)
		for _, g := range groups.claimed() {
			g.agrees(1)
		}

		// Once it has found this drift, the second release has also judged the claims that it found when it started.
		check(t, groups.driftsLater.StartRollout(t.Context()))
		drifts(groups.driftsLater)
		for _, g := range groups.claimed() {
			claim := g.agrees(1)[0]
			equal(t, "the claim of "+g.ID.Name, claim.UID, before[g])
			equal(t, "the drift of "+g.ID.Name, isDrifted(claim), g == groups.drifted || g == groups.driftsLater)
			if g == groups.adopted {
				g.went(1)
				equal(t, "Machines made in "+g.ID.Name, len(g.history.Made()), 0)
			} else {
				g.went(0, 1)
				equal(t, "Machines made in "+g.ID.Name, len(g.history.Made()), 1)
			}
		}
		equal(t, "why the claim at the minimum is kept", groups.adopted.claims()[0].Annotations["scaletx.dev/kept"], "minimum")
		equal(t, "the groups that the claim failed in", groups.labelled.claims()[0].Annotations["scaletx.dev/tried"], groups.soldOut.ID.String())
		groups.pair.went(0, 1, 2)
		equal(t, "Machines made for the pair", len(groups.pair.history.Made()), 2)
		groups.soldOut.restsWith()
		groups.soldOut.went(0, 1, 0)

		// The second release can give back a Machine that the first has claimed.
		run(t, groups.apps[groups.deployment], 0)
		groups.deployment.restsWith()
		groups.deployment.went(0, 1, 0)
	})
}

func startKarpenterOf(t *testing.T, c *rig.Cluster, r programs) (*rig.Process, *rig.Proxy) {
	t.Helper()
	proxy := newProxy(t, c.Management, "")
	access := rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig}
	k, err := c.RunKarpenter(t.Context(), r.path("scaletx-karpenter"), access, "--cluster-api-namespace="+c.Name)
	if k != nil {
		logOnFailure(t, k.Process)
	}
	check(t, err)
	eventually(t, c.NodePoolsReady)
	return k.Process, proxy
}

// claimGroups has one group for each state in which the first release leaves a NodeClaim.
type claimGroups struct {
	t *testing.T
	// These claims are running. That of a MachineSet drifts if the two releases differ on the revision of its template.
	deployment, set *group
	// adopted has a claim for a Machine that it had before, and is at its minimum.
	adopted *group
	// The template of drifted changes under the first release, and that of driftsLater under the second.
	drifted, driftsLater *group
	// The claim of labelled has failed in soldOut, and now has a Machine that is not yet a Node.
	soldOut, labelled *group
	// The claim of raised has its replica, and no Machine yet.
	raised *group
	// pair has two claims whose launches overlapped. One has its Node, and the other does not.
	pair *group

	apps map[*group]rig.App
}

func newClaimGroups(t *testing.T, c *rig.Cluster) claimGroups {
	add := func(name string, spec rig.GroupSpec) *group {
		spec.Name, spec.Karpenter = name, true
		return newGroup(t, c, spec)
	}
	cheapAndFailing := failsForGood()
	cheapAndFailing["cluster.x-k8s.io/machine-current-price"] = "0.1"
	g := claimGroups{
		t:           t,
		deployment:  add("deployment", rig.GroupSpec{}),
		set:         add("set", rig.GroupSpec{Kind: machineapi.MachineSet}),
		adopted:     add("adopted", rig.GroupSpec{Replicas: 1, Min: 1}),
		drifted:     add("drifted", rig.GroupSpec{Kind: machineapi.MachineSet}),
		driftsLater: add("later", rig.GroupSpec{Kind: machineapi.MachineSet}),
		soldOut:     add("soldout", rig.GroupSpec{Cloud: rig.Cloud{Quota: new(0)}, Annotations: cheapAndFailing}),
		labelled:    add("labelled", rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: price("0.2")}),
		raised:      add("raised", rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}}),
		pair:        add("pair", rig.GroupSpec{Cloud: rig.Cloud{BootDelay: time.Hour}}),
	}
	neverDisrupt := func(spec *karpv1.NodePoolSpec) { spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}} }
	g.apps = map[*group]rig.App{
		g.deployment:  g.deployment.pool(nil),
		g.set:         g.set.pool(nil),
		g.adopted:     g.adopted.pool(nil),
		g.drifted:     g.drifted.pool(neverDisrupt),
		g.driftsLater: g.driftsLater.pool(neverDisrupt),
		g.labelled:    g.labelled.pool(nil, g.soldOut),
		g.raised:      g.raised.pool(nil),
		g.pair:        g.pair.pool(nil),
	}
	return g
}

// claimed returns the groups that have one claim each when the first release is killed.
func (g claimGroups) claimed() []*group {
	return []*group{g.deployment, g.set, g.adopted, g.drifted, g.driftsLater, g.labelled, g.raised}
}

func (g claimGroups) launchRunningClaims() {
	t := g.t
	running := []*group{g.deployment, g.set, g.drifted, g.driftsLater}
	for _, each := range running {
		check(t, g.apps[each].SetPods(t.Context(), 1))
	}
	g.adopted.enrolled()
	check(t, g.adopted.Cluster.Management.Patch(t.Context(), g.adopted.machine(g.adopted.first[0]), `{"metadata":{"labels":{"`+wellknown.MemberLabel+`":""}}}`))
	g.adopted.first = nil
	for _, each := range running {
		appRuns(t, g.apps[each], 1)
		each.agrees(1)
	}
	until(t, "the adopted claim to be kept", func() bool { return g.adopted.agrees(1)[0].Annotations["scaletx.dev/kept"] == "minimum" })
	check(t, g.drifted.StartRollout(t.Context()))
	drifts(g.drifted)
}

// launchOneOfTwo leaves a ledger that has one claim settled, and one open.
func (g claimGroups) launchOneOfTwo() {
	t, pair := g.t, g.pair
	check(t, g.apps[pair].SetPods(t.Context(), 1))
	pair.until("the first instance to boot", func(s rig.State) bool {
		return len(s.Machines) == 1 && strings.Contains(fmt.Sprint(s.Machines[0].Status.Conditions), "the instance is booting")
	})
	pair.SetCloud(rig.Cloud{BootDelay: time.Hour, NoHosts: true})
	check(t, g.apps[pair].SetPods(t.Context(), 2))
	pair.until("both Machines to be claimed", func(s rig.State) bool { return len(claimed(s)) == 2 })
	pair.SetCloud(rig.Cloud{NoHosts: true})
	pair.until("the first claim to settle", func(s rig.State) bool { return s.Ledger.NewMachines.Settled == 1 })
}

// launchUntilKilled starts two more launches, and kills Karpenter when the API server has applied the increment of the second.
func (g claimGroups) launchUntilKilled(karpenter *rig.Process, proxy *rig.Proxy) {
	t := g.t
	check(t, g.apps[g.labelled].SetPods(t.Context(), 1))
	until(t, "the claim to name its Machine", func() bool {
		claims := g.labelled.claims()
		return len(claims) == 1 && claims[0].Annotations["scaletx.dev/machine"] != ""
	})
	proxy.Inject(rig.Fault{Times: 1, Match: g.raised.writeOf(1), BeforeReply: karpenter.Kill})
	check(t, g.apps[g.raised].SetPods(t.Context(), 1))
	until(t, "the first release to be killed", func() bool {
		_, exited := karpenter.Status()
		return exited
	})
	g.raised.until("the new Machine", func(s rig.State) bool { return len(s.Machines) == 1 })
}

// isDrifted reports whether Karpenter's core or scaletx says so.
func isDrifted(claim karpv1.NodeClaim) bool {
	return claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted) || claim.Annotations["scaletx.dev/drift"] != ""
}

// drifts waits until both Karpenter's core and scaletx say that the group's one claim has drifted.
func drifts(g *group) {
	g.t.Helper()
	until(g.t, "the claim of "+g.ID.Name+" to drift", func() bool {
		claim := g.agrees(1)[0]
		return claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted) && claim.Annotations["scaletx.dev/drift"] == "TemplateChanged"
	})
}
