package e2e

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

func require(key string, values ...string) func(*karpv1.NodePoolSpec) {
	return func(spec *karpv1.NodePoolSpec) {
		spec.Template.Spec.Requirements = append(spec.Template.Spec.Requirements, karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values})
	}
}

func TestKarpenterOffers(t *testing.T) {
	cases := map[string]func(*testing.T, *rig.Cluster){
		"cheapest": func(t *testing.T, c *rig.Cluster) {
			place := func(zone, capacityType string) []string {
				return []string{corev1.LabelInstanceTypeStable + "=large", corev1.LabelTopologyZone + "=" + zone, karpv1.CapacityTypeLabelKey + "=" + capacityType, "team=" + zone}
			}
			dear := member(t, c, rig.GroupSpec{Name: "-a", Labels: place("a", "on-demand"), Annotations: price("0.3")})
			next := member(t, c, rig.GroupSpec{Name: "-b", Labels: place("b", "spot"), Annotations: price("0.2")})
			soldOut := member(t, c, rig.GroupSpec{Name: "-c", Labels: place("c", "spot"), Cloud: rig.Cloud{Quota: new(0)}, Annotations: map[string]string{
				"capacity.cluster-autoscaler.kubernetes.io/price": "0.1", "scaletx.dev/shortage-wait": "1s",
			}})
			// The core gives the claim any one of these teams.
			node := next.node(run(t, dear.pool(require("team", "a", "b", "c", "d", "e", "f"), next, soldOut), 1)[0])
			claim := next.agrees(1)[0]
			equal(t, "the groups that the claim failed in", claim.Annotations["scaletx.dev/tried"], soldOut.ID.String())
			for key, want := range map[string]string{corev1.LabelInstanceTypeStable: "large", corev1.LabelTopologyZone: "b", karpv1.CapacityTypeLabelKey: "spot", "team": "b"} {
				equal(t, key, []string{claim.Labels[key], node.Labels[key]}, []string{want, want})
			}
			equal(t, "Cluster API's annotation on the Node", node.Annotations["cluster.x-k8s.io/machine"], node.Name)
			soldOut.went(0, 1, 0)
			dear.went(0)
		},
		"spare": func(t *testing.T, c *rig.Cluster) {
			// One spare replica does not draw a whole burst to a dear group.
			dear := member(t, c, rig.GroupSpec{Name: "-a", Cloud: rig.Cloud{NoHosts: true}, Annotations: price("0.3")})
			cheap := member(t, c, rig.GroupSpec{Name: "-b", Annotations: price("0.1")})
			app := dear.pool(nil, cheap)
			dear.enrolled()
			check(t, dear.Patch(t.Context(), `{"spec":{"replicas":1}}`))
			dear.until("the spare Machine", func(s rig.State) bool { return len(s.Machines) == 1 })
			check(t, app.SetPods(t.Context(), 3))
			until(t, "each claim to have a Machine", func() bool { return len(claimed(dear.state()))+len(claimed(cheap.state())) == 3 })
			dear.went(0, 1)
		},
		"nodelabels": func(t *testing.T, c *rig.Cluster) {
			// The claim says nothing of the group's own label, and the group nothing of what a cloud controller adds.
			g := member(t, c, rig.GroupSpec{Labels: []string{"rack=7"}, Secret: []string{corev1.LabelInstanceTypeStable + "=m9.large", corev1.LabelTopologyZone + "=z"}})
			app := g.pool(nil)
			labels := g.node(run(t, app, 1)[0]).Labels
			equal(t, "the Node's labels", []string{labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone], labels["rack"]}, []string{"m9.large", "z", "7"})
			app.Name, app.Selector[corev1.LabelInstanceTypeStable] = app.Name+"-picky", "m9.large"
			run(t, app, 1)
			g.agrees(2)
		},
		"taints": func(t *testing.T, c *rig.Cluster) {
			tainted := member(t, c, rig.GroupSpec{Name: "-gpu", Annotations: map[string]string{
				"capacity.cluster-autoscaler.kubernetes.io/price": "0.01", "capacity.cluster-autoscaler.kubernetes.io/taints": "gpu=yes:NoSchedule",
			}})
			// Only its infrastructure template gives the size of this one.
			plain := member(t, c, rig.GroupSpec{Undescribed: true})
			check(t, plain.DescribeInfrastructure(t.Context(), `{"capacity":{"cpu":"4","memory":"16Gi"}}`))
			equal(t, "the pod's node", run(t, plain.pool(nil, tainted), 1), plain.rests(1).Joined())
			tainted.went(0)
			app := tainted.pool(func(spec *karpv1.NodePoolSpec) {
				spec.Template.Spec.Taints = []corev1.Taint{{Key: "gpu", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}
			}, plain)
			app.Tolerates = []string{"gpu"}
			equal(t, "the tolerant pod's node", run(t, app, 1), tainted.rests(1).Joined())
		},
		"readiness": func(t *testing.T, c *rig.Cluster) {
			// The selector matches the group, which is not a member.
			g := newGroup(t, c, rig.GroupSpec{Name: "readiness", Annotations: map[string]string{"capacity.cluster-autoscaler.kubernetes.io/cpu": "four"}})
			g.pool(nil)
			g.classIs("False NoGroups", wellknown.MemberLabel)
			check(t, g.Patch(t.Context(), `{"metadata":{"labels":{"`+wellknown.MemberLabel+`":""}}}`))
			g.classIs("False NoUsableGroup", g.ID.String(), "size of its nodes is unknown")
			g.reports("BadConfiguration", `"four"`)
			check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"capacity.cluster-autoscaler.kubernetes.io/cpu":"4"}}}`))
			g.classIs("True Ready", "1 of 1")
			check(t, c.Workload.Patch(t.Context(), &v1alpha1.ClusterAPINodeClass{ObjectMeta: metav1.ObjectMeta{Name: g.ID.Name}},
				`{"spec":{"scalableResourceSelector":{"matchExpressions":[{"key":"a","operator":"Near"}]}}}`))
			g.classIs("False BadSelector", "Near")
		},
		"contested": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{})
			status := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status", Annotations: map[string]string{
					"cluster-autoscaler.kubernetes.io/last-updated": time.Now().String(),
				}},
				Data: map[string]string{"status": "nodeGroups:\n- name: " + g.ID.String() + "\n"},
			}
			check(t, c.Workload.Create(t.Context(), status))
			app := g.pool(nil)
			g.classIs("False NoUsableGroup", "cluster-autoscaler scales it too")
			g.reports("BadConfiguration", "cluster-autoscaler scales it too")
			claimGoes(t, c, newClaim(t, g))
			g.went(0)
			check(t, c.Workload.Client.Delete(t.Context(), status))
			run(t, app, 1)
		},
		"namesake": func(t *testing.T, c *rig.Cluster) {
			// Another cluster has a cheaper, empty group of the same name, and the class selects both.
			g := member(t, c, rig.GroupSpec{Replicas: 1})
			foreign := member(t, newCluster(t, rig.Shared), rig.GroupSpec{Annotations: price("0.01")})
			class, pool := g.NodePool()
			class.Spec.ScalableResourceSelector.MatchLabels = nil
			check(t, c.Workload.Create(t.Context(), class, pool))
			g.classIs("True Ready", "1 of 2", foreign.ID.String()+": its Nodes are in another cluster")
			run(t, rig.App{Cluster: c, Name: g.ID.Name, Selector: map[string]string{karpv1.NodePoolLabelKey: pool.Name}}, 1)
			g.agrees(1)
			foreign.went(0)
		},
		"machinelost": func(t *testing.T, c *rig.Cluster) {
			g := member(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("backoff-max", "1s")})
			app := g.pool(nil)
			check(t, app.SetPods(t.Context(), 1))
			first := claimed(g.until("the label", func(s rig.State) bool { return len(claimed(s)) == 1 }))[0]
			// Before that, the claim may rightly take the replacement.
			until(t, "the claim to name its Machine", func() bool { return g.claims()[0].Annotations["scaletx.dev/machine"] != "" })
			claim := g.claims()[0]
			check(t, c.Management.Client.Delete(t.Context(), g.machine(first)))
			claimGoes(t, c, &claim)
			g.SetCloud(rig.Cloud{})
			appRuns(t, app, 1)
			g.agrees(1)
			for _, replicas := range g.history.Values() {
				equal(t, "replicas above 1", max(replicas, 1), 1)
			}
		},
	}
	underOneKarpenter(t, sampleOf(t, cases, "cheapest", "spare", "contested"), "--cluster-api-namespace=")
}

func TestClusterAutoscalerLeavesKarpentersGroupsAlone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g, own := member(t, c, rig.GroupSpec{}), newGroup(t, c, rig.GroupSpec{})
	core, _ := serve(t, c, "")
	groups := core.loop()
	equal(t, "the groups", slices.Collect(maps.Keys(groups)), []string{own.ID.String()})
	failsWith(t, core.increase(g, 1), nil, "no such node group")
	g.reports("BadConfiguration", "leaves it to Karpenter")
}
