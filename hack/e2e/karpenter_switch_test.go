package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

func neverConsolidate(spec *karpv1.NodePoolSpec) {
	spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration(karpv1.Never)
}

// The objects are made by hand as karpenter-provider-cluster-api leaves them.
func TestKarpenterTakesOnWhatTheOtherProviderLeft(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	g := member(t, c, rig.GroupSpec{Replicas: 4, Cloud: rig.Cloud{NoHosts: true}})
	g.pool(neverConsolidate)
	own, launched, launching, leaked := g.first[0], g.first[1], g.first[2], g.first[3]
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":5}}`))
	g.until("a Machine that gets no host", func(rig.State) bool { return len(g.history.Made()) == 1 })
	for _, name := range []string{launched, launching, leaked, g.history.Made()[0]} {
		check(t, c.Management.Patch(t.Context(), g.machine(name), `{"metadata":{"labels":{"`+wellknown.MemberLabel+`":""}}}`))
	}
	// A claimed Machine of a group that nothing describes must not fail the list of all.
	odd := member(t, c, rig.GroupSpec{Name: "-odd", Undescribed: true, Cloud: rig.Cloud{NoHosts: true}})
	check(t, odd.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	unknown := odd.until("its Machine", func(s rig.State) bool { return len(s.Machines) == 1 }).Machines[0].Name
	check(t, c.Management.Patch(t.Context(), odd.machine(unknown), `{"metadata":{"labels":{"`+wellknown.MemberLabel+`":""}},"spec":{"providerID":"odd://1"}}`))
	uids := map[string]types.UID{}
	for _, name := range []string{launched, launching} {
		_, pool := g.NodePool()
		claim := pool.Spec.Template.ToNodeClaim()
		claim.ObjectMeta = metav1.ObjectMeta{
			Name: name, Labels: map[string]string{karpv1.NodePoolLabelKey: pool.Name, corev1.LabelOSStable: "linux"},
			Annotations: map[string]string{"cluster.x-k8s.io/machine": c.Name + "/" + name},
		}
		check(t, c.Workload.Create(t.Context(), claim))
		if uids[name] = claim.UID; name == launched {
			claim.Status.ProviderID = "kubemark://" + name
			claim.StatusConditions().SetTrue(karpv1.ConditionTypeLaunched)
			check(t, c.Workload.Client.Status().Update(t.Context(), claim))
		}
	}

	// The management cluster is given as that provider's chart gives it.
	management := c.Management.Config
	k := startKarpenter(t, c, rig.Access{Management: c.Workload.Kubeconfig, Workload: c.Workload.Kubeconfig, Env: []string{
		"CLUSTER_API_URL=" + management.Host, "CLUSTER_API_TOKEN=" + management.BearerToken, "CLUSTER_API_CERTIFICATE_AUTHORITY_DATA=" + string(management.CAData),
	}})
	g.first = []string{own}
	for _, claim := range g.agrees(3) {
		if uid, old := uids[claim.Status.NodeName]; old {
			equal(t, "the claim of "+claim.Status.NodeName, claim.UID, uid)
		}
		g.tookOn(claim)
	}
	equal(t, "the Machines", g.state().Joined(), []string{own, launched, launching, leaked})
	g.went(4, 5, 4)
	metrics, err := rig.Fetch(t.Context(), k.Metrics)
	check(t, err)
	listed := func(metric string) bool {
		return regexp.MustCompile(`karpenter_cloudprovider_` + metric + `\{.*method="List"`).MatchString(metrics)
	}
	equal(t, "the core has listed, and that has failed", []bool{listed("duration_seconds_count"), listed("errors_total")}, []bool{true, false})
}

// tookOn checks that a claim has not drifted, and that the core could consolidate its node.
func (g *group) tookOn(claim karpv1.NodeClaim) {
	g.t.Helper()
	equal(g.t, "the other provider's annotation", claim.Annotations["cluster.x-k8s.io/machine"], "")
	equal(g.t, "drift", claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted), false)
	until(g.t, "the Node's labels", func() bool {
		labels := g.node(claim.Status.NodeName).Labels
		_, zone := labels[corev1.LabelTopologyZone]
		return zone && labels[corev1.LabelInstanceTypeStable] == "shape-4cpu-16gib" && labels[karpv1.CapacityTypeLabelKey] == "on-demand"
	})
}

func peerBinary(t testing.TB) string {
	t.Helper()
	path := os.Getenv(rig.PeerVariable)
	if path == "" {
		t.Skipf("%s is not set to a binary of karpenter-provider-cluster-api", rig.PeerVariable)
	}
	return path
}

func startPeer(t testing.TB, c *rig.Cluster) *rig.Autoscaler {
	t.Helper()
	peer, err := c.RunKarpenter(t.Context(), peerBinary(t), c.Direct())
	if peer != nil {
		logOnFailure(t, peer.Process)
	}
	check(t, err)
	eventually(t, c.NodePoolsReady)
	return peer
}

// peerGroup has what karpenter-provider-cluster-api needs spelled out.
func peerGroup(spec rig.GroupSpec) rig.GroupSpec {
	spec.Labels = []string{corev1.LabelOSStable + "=linux", corev1.LabelInstanceTypeStable + "=shape-4cpu-16gib", karpv1.CapacityTypeLabelKey + "=on-demand"}
	spec.Annotations = map[string]string{"capacity.cluster-autoscaler.kubernetes.io/maxPods": "110"}
	return spec
}

func TestPeerIsReplacedAndNoNodeIs(t *testing.T) {
	peerBinary(t)
	t.Parallel()
	c := karpenterCluster(t)
	g := member(t, c, peerGroup(rig.GroupSpec{}))
	app := g.pool(require(rig.GroupLabel, g.ID.Name))
	peer := startPeer(t, c)
	nodes := run(t, app, 2)
	peer.Kill()

	startKarpenter(t, c, c.Direct())
	for _, claim := range g.agrees(2) {
		g.tookOn(claim)
	}
	more := run(t, app, 3)
	equal(t, fmt.Sprint("the first nodes are among ", more), slices.Contains(more, nodes[0]) && slices.Contains(more, nodes[1]), true)
	run(t, app, 0)
	g.agrees(0)
	equal(t, "Machines made", len(g.history.Made()), 3)
}

func TestStockInTreeProvidersGroupIsRefusedByKarpenter(t *testing.T) {
	c := stockCluster(t)
	check(t, c.InstallKarpenter(t.Context()))
	g := member(t, c, rig.GroupSpec{Replicas: 1, Min: 1})
	g.pool(nil)
	startKarpenter(t, c, c.Direct())
	access := c.Direct()
	access.Env = []string{"SCALETX_PROVIDER=in-tree"}
	stock, err := c.Launch(stockBinary(t), access, "--scan-interval=2s", "--leader-elect=false")
	check(t, err)
	logOnFailure(t, stock.Process)
	g.classIs("False NoUsableGroup", "cluster-autoscaler scales it too")
}
