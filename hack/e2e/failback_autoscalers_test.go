package e2e

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/failback"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// fallsBackAndReturns has a real autoscaler, which must be running, put the pods on the fallback. It waits for failed
// probes until the preferred group has this many failures, and then ends the shortage.
func (p *pair) fallsBackAndReturns(pods, failures int) {
	t := p.t
	t.Helper()
	journal := startJournal(t, p.app.Cluster)
	p.askForReturn()
	equal(t, "the pods' nodes", run(t, p.app, int32(pods)), p.fallback.rests(pods).Joined()) //nolint:gosec // There are a few.
	p.limitDisruptions(1)
	before := p.podNames()

	last := p.preferred.until("the probes to fail", func(s rig.State) bool { return s.Ledger.Backoff.Attempts >= failures && s.AtRest(0) == nil }).Ledger.Backoff
	equal(t, "the pods while the quota is out", p.podNames(), before)
	p.preferred.SetCloud(rig.Cloud{})
	p.returns(pods)
	t.Logf("the pods have returned %s after the end of a backoff of %s", time.Since(last.Until).Round(time.Second), last.Until.Sub(last.Since).Round(time.Second))
	equal(t, "the fewest pods that ran", fewestRunning(t, journal, p.app, pods), pods-1)
	equal(t, "Machines made on the fallback", len(p.fallback.history.Made()), pods)
}

func TestStockReturnsToThePreferredGroup(t *testing.T) {
	c := stockCluster(t)
	p := newPair(t, c, rig.GroupSpec{Cloud: rig.Cloud{Quota: new(0)}}, rig.GroupSpec{})
	check(t, p.preferred.Prefer(t.Context()))
	// The core would remove an empty Node within seconds, and so must be kept from that of a probe.
	_, proxy := startStock(t, c, append(rig.QuickScaleDown(), "--expander=priority", "--scale-down-unneeded-time=1s")...)
	p.fallsBackAndReturns(3, 3)
	probesFollowBackoff(t, proxy, p.preferred)
}

// consolidatingPair is a pair in one NodePool, whose preferred group is out of quota.
func consolidatingPair(t testing.TB, c *rig.Cluster, preferred rig.GroupSpec) *pair {
	t.Helper()
	preferred.Karpenter, preferred.Cloud = true, rig.Cloud{Quota: new(0)}
	p := newPair(t, c, preferred, rig.GroupSpec{Karpenter: true})
	p.app.Selector = p.preferred.pool(func(spec *karpv1.NodePoolSpec) {
		spec.Disruption = karpv1.Disruption{ConsolidationPolicy: karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidateAfter: karpv1.MustParseNillableDuration("0s")}
	}, p.fallback).Selector
	return p
}

func TestKarpenterReturnsToThePreferredGroup(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const pods, failures = 3, 3
	c := karpenterCluster(t)
	p := consolidatingPair(t, c, rig.GroupSpec{})
	proxy := newProxy(t, c.Management, "")
	startKarpenter(t, c, rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig})
	p.fallsBackAndReturns(pods, failures)
	probesFollowBackoff(t, proxy, p.preferred)
	p.preferred.agrees(pods)
}

// holdClaim adds a finalizer, so that a claim outlasts its deletion until release is called.
func holdClaim(t testing.TB, c *rig.Cluster, claim *karpv1.NodeClaim) (release func()) {
	t.Helper()
	check(t, c.Workload.Patch(t.Context(), claim, `{"metadata":{"finalizers":["`+karpv1.TerminationFinalizer+`","example.com/keep"]}}`))
	return func() { check(t, c.Workload.Patch(t.Context(), claim, `{"metadata":{"finalizers":null}}`)) }
}

// The core gives a consolidation up only once its failed replacement is gone. A finalizer stretches that
// second here, and a new pod has the core schedule within it. Only the new pod may get a node.
func TestKarpenterBuysNoNodeForAPodWhoseReplacementFailed(t *testing.T) {
	t.Parallel()
	c := karpenterCluster(t)
	p := consolidatingPair(t, c, rig.GroupSpec{Annotations: waits("shortage-wait", "1s", "backoff-initial", "10s")})
	startKarpenter(t, c, rig.Access{Management: c.Management.Kubeconfig, Workload: c.Workload.Kubeconfig})
	equal(t, "the pod's node", run(t, p.app, 1), p.fallback.rests(1).Joined())

	// The replacement must not fail before it has the finalizer.
	p.preferred.annotate(map[string]any{wellknown.Prefix + "shortage-wait": "5m"})
	until(t, "a replacement to be launching", func() bool { return len(p.preferred.claims()) == 1 })
	replacement := &p.preferred.claims()[0]
	release := holdClaim(t, c, replacement)
	p.preferred.annotate(map[string]any{wellknown.Prefix + "shortage-wait": "1s"})
	until(t, "the replacement to be deleted", func() bool {
		check(t, c.Workload.Client.Get(t.Context(), client.ObjectKeyFromObject(replacement), replacement))
		return replacement.DeletionTimestamp != nil
	})

	run(t, p.app, 2)
	equal(t, "Machines made on the fallback", len(p.fallback.history.Made()), 2)
	release()
}

// The core also waits for a replacement whose Node has joined, until that Node is initialized. A spot notice can have it deleted in that time.
func TestKarpenterBuysNoNodeForAPodWhoseReplacementJoinedAndWasDeleted(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	neverInitialized := []string{"node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"}
	p := consolidatingPair(t, c, rig.GroupSpec{Taints: neverInitialized, Annotations: waits("shortage-wait", "1s", "backoff-initial", "10s")})
	startKarpenter(t, c, rig.Access{Management: c.Management.Kubeconfig, Workload: c.Workload.Kubeconfig})
	equal(t, "the pod's node", run(t, p.app, 1), p.fallback.rests(1).Joined())

	p.preferred.SetCloud(rig.Cloud{})
	var replacement *karpv1.NodeClaim
	until(t, "a replacement's Node to join", func() bool {
		for _, claim := range p.preferred.claims() {
			if claim.Status.NodeName != "" {
				replacement = &claim
			}
		}
		return replacement != nil
	})
	p.preferred.SetCloud(rig.Cloud{Quota: new(0)})
	release := holdClaim(t, c, replacement)
	check(t, c.Workload.Client.Delete(t.Context(), replacement))

	run(t, p.app, 2)
	equal(t, "Machines made on the fallback", len(p.fallback.history.Made()), 2)
	release()
}

func TestStatusSaysThatKarpenterNeedsPrices(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	p := newPair(t, newCluster(t, rig.Shared), rig.GroupSpec{Karpenter: true, Annotations: price("2")}, rig.GroupSpec{Karpenter: true, Replicas: 1, Light: true})
	p.askForReturn()
	p.fallback.returnWaitsFor(failback.Consolidation, "only to a node that costs less", "preferred the lower one")
	p.preferred.annotate(map[string]any{"cluster.x-k8s.io/machine-current-price": "0.5"})
	p.fallback.returnWaitsFor(failback.Consolidation, "WhenEmptyOrUnderutilized")
}
