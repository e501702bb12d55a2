package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const maxSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"

func TestKarpenterConsolidatesWithinItsBudget(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	// The small group has no price, but at a quarter of the size it is sure to cost less.
	large := member(t, c, rig.GroupSpec{Name: "-large", CPUs: 16, Annotations: price("0.9")})
	small := member(t, c, rig.GroupSpec{Name: "-small", Annotations: map[string]string{maxSize: "0"}})
	app := large.pool(func(spec *karpv1.NodePoolSpec) {
		spec.Disruption = karpv1.Disruption{
			ConsolidationPolicy: karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidateAfter: karpv1.MustParseNillableDuration("0s"),
			Budgets: []karpv1.Budget{{Nodes: "0"}},
		}
	}, small)
	startKarpenter(t, c, c.Direct())
	equal(t, "the pods' nodes", run(t, app, 2), large.rests(2).Joined())

	check(t, small.Patch(t.Context(), `{"metadata":{"annotations":{"`+maxSize+`":"5"}}}`))
	coreReports(t, c, large.ID.Name, "Underutilized", "blocking budget")
	small.went(0)

	large.patchPool(`{"spec":{"disruption":{"budgets":[{"nodes":"1"}]}}}`)
	until(t, "the large nodes to go", func() bool {
		claims := large.claims()
		staying := slices.DeleteFunc(slices.Clone(claims), func(c karpv1.NodeClaim) bool {
			return c.DeletionTimestamp != nil || c.StatusConditions().IsTrue(karpv1.ConditionTypeDisruptionReason)
		})
		// The core stops counting a node against the budget once its instance is terminating.
		terminating := slices.ContainsFunc(claims, func(c karpv1.NodeClaim) bool {
			return c.StatusConditions().IsTrue(karpv1.ConditionTypeInstanceTerminating)
		})
		if len(claims) == 2 && len(staying) == 0 && !terminating {
			t.Fatal("two nodes are disrupted under a budget of one")
		}
		return len(claims) == 0
	})
	small.agrees(2)
	equal(t, "the pods' nodes", appRuns(t, app, 2), small.rests(2).Joined())
	large.agrees(0)
	large.went(0, 2, 1, 0)
	small.went(0, 1, 2)
}

func TestKarpenterReplacesEachNodeOnce(t *testing.T) {
	changed := func(spec rig.GroupSpec, strategy string, byKarpenter bool) func(*testing.T, *rig.Cluster) {
		return func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, spec)
			if strategy != "" {
				check(t, g.Patch(t.Context(), `{"spec":{"rollout":{"strategy":`+strategy+`}}}`))
			}
			app := g.pool(func(spec *karpv1.NodePoolSpec) {
				spec.Template.Spec.Requirements[0] = karpv1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}}
			})
			old := run(t, app, 2)
			g.agrees(2)
			g.enrolled()
			check(t, g.StartRollout(t.Context()))

			drifted := map[string]bool{}
			g.await(func(s rig.State) error {
				for _, claim := range g.claims() {
					if claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted) {
						drifted[claim.Status.NodeName] = true
					}
				}
				if slices.ContainsFunc(s.Joined(), func(name string) bool { return slices.Contains(old, name) }) {
					return errors.New("an old Machine is left")
				}
				_, err := g.agreement(s, 2)
				return err
			})
			want := map[string]bool{}
			if byKarpenter {
				want = map[string]bool{old[0]: true, old[1]: true}
			}
			equal(t, "the nodes that drifted", drifted, want)
			equal(t, "the pods' nodes", appRuns(t, app, 2), g.rests(2).Joined())
			equal(t, "Machines made", len(g.history.Made()), 4)
			for _, claim := range g.claims() {
				equal(t, "the drift of a fresh node", claim.Annotations["scaletx.dev/drift"], "")
			}
		}
	}
	cases := map[string]func(*testing.T, *rig.Cluster){
		"surge":    changed(rig.GroupSpec{}, "", false),
		"nosurge":  changed(rig.GroupSpec{}, `{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}`, false),
		"ondelete": changed(rig.GroupSpec{}, `{"type":"OnDelete","rollingUpdate":null}`, true),
		"set":      changed(rig.GroupSpec{Kind: machineapi.MachineSet}, "", true),
		"deleted": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{Replicas: 1})
			app := g.pool(nil)
			old := run(t, app, 1)[0]
			g.agrees(1)
			g.enrolled()
			// This is what a MachineHealthCheck comes to.
			check(t, c.Management.Client.Delete(t.Context(), g.machine(old)))
			g.until("the replacement", func(s rig.State) bool { return len(s.Joined()) == 2 && !slices.Contains(s.Joined(), old) })
			equal(t, "the pod's node", appRuns(t, app, 1)[0], g.agrees(1)[0].Status.NodeName)
			equal(t, "Machines made", len(g.history.Made()), 2)
			g.went(1, 2)
		},
		"repair": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{})
			app := g.pool(nil)
			old := run(t, app, 1)[0]
			claim := g.agrees(1)[0]
			check(t, g.StopKubelet(t.Context(), old))
			claimGoes(t, c, &claim)
			fresh := g.agrees(1)[0].Status.NodeName
			equal(t, "Machines made", g.history.Made(), []string{old, fresh})
		},
	}
	underOneKarpenter(t, sampleOf(t, cases, "set", "deleted"), "--feature-gates=NodeRepair=true", "--repair-after=5s")
}

func TestKarpenterKeepsToGroups(t *testing.T) {
	soakOnly(t)
	underOneKarpenter(t, map[string]func(*testing.T, *rig.Cluster){
		// The Machine boots for more than a minute longer than the group allowed when the claim was made.
		"moretime": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{Cloud: rig.Cloud{BootDelay: 85 * time.Second}, Annotations: waits("join-timeout", "20s")})
			app := g.pool(nil)
			check(t, app.SetPods(t.Context(), 1))
			slow := g.until("the claim's Machine", func(s rig.State) bool { return len(claimed(s)) == 1 }).Machines[0].Name
			check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/join-timeout":"1h"}}}`))
			equal(t, "the pod's node", appRuns(t, app, 1), []string{slow})
		},
		"minimum": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{Min: 2, Max: 4})
			app := g.pool(nil)
			check(t, app.SetPods(t.Context(), 6))
			appRuns(t, app, 4)
			busy := run(t, app, 1)[0]
			claims := g.agrees(2)
			if !slices.Contains(g.state().Joined(), busy) {
				t.Fatalf("the busy node %s is gone", busy)
			}
			for _, claim := range claims {
				equal(t, "why a node is kept", claim.Annotations["scaletx.dev/kept"], "minimum")
			}
			equal(t, "Machines made", len(g.history.Made()), 4)
			equal(t, "the most replicas", slices.Max(g.history.Values()), 4)

			check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size":"0"}}}`))
			equal(t, "the node that is left", g.agrees(1)[0].Status.NodeName, busy)
		},
		"withdrawn": func(t *testing.T, c *rig.Cluster) {
			g, other := member(t, c, rig.GroupSpec{Annotations: price("0.1")}), member(t, c, rig.GroupSpec{Name: "-other"})
			app := g.pool(nil, other)
			equal(t, "the pod's node", run(t, app, 1), g.rests(1).Joined())
			check(t, g.Patch(t.Context(), `{"metadata":{"labels":{"`+wellknown.MemberLabel+`":null}}}`))
			g.agrees(0)
			equal(t, "the pod's node", appRuns(t, app, 1)[0], other.agrees(1)[0].Status.NodeName)
			g.went(0, 1, 0)
		},
		"scaledbyhand": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{Replicas: 1})
			g.pool(nil)
			g.enrolled()
			check(t, g.Patch(t.Context(), `{"spec":{"replicas":2}}`))
			equal(t, "the adopted node", []string{g.agrees(1)[0].Status.NodeName}, g.history.Made())
			// It is empty. So is the Machine that was there first, which stays.
			g.agrees(0)
			g.restsWith(g.first...)
		},
	})
}
