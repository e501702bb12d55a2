package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestKarpenterFallsBackAndScalesDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Separate)
	f := karpenterFallback(t, c)
	f.run(t)
	machine, claim := f.free.state().Machines[0], nodeClaims(t, c)[0]
	equal(t, "the binding",
		[]string{machine.Labels[wellknown.ClaimLabel], claim.Annotations["scaletx.dev/machine"], claim.Status.ProviderID},
		[]string{string(claim.UID), c.Name + "/" + machine.Name, machine.Spec.ProviderID})
	f.scaleDown(t)
	until(t, "the claim to go", func() bool { return len(nodeClaims(t, c)) == 0 })
}

func TestKarpenterEscalation(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const launchTimeout = 12 * time.Second
	for name, spec := range map[string]rig.GroupSpec{
		"no Machine": {NoMachines: true},
		"no host":    {Replicas: 1, Cloud: rig.Cloud{NoHosts: true}},
	} {
		t.Run(name, func(t *testing.T) {
			spec.Annotations = waits("backoff-max", "1s")
			g := karpenterGroup(t, spec)
			c, start, flag := g.Cluster, spec.Replicas, fmt.Sprint("--launch-timeout=", launchTimeout)
			k := startKarpenter(t, c, c.Direct(), flag)
			check(t, c.SetPods(t.Context(), 1))

			// Our deadline comes first, so the core's own timeout ends a claim only if we were down.
			g.until("the first increment", func(s rig.State) bool { return s.Replicas == start+1 })
			k.Kill()
			claim := nodeClaims(t, c)[0]
			until(t, "the launch timeout", func() bool { return time.Since(claim.CreationTimestamp.Time) > launchTimeout+5*time.Second })
			k = startKarpenter(t, c, c.Direct(), flag)

			eventually(t, func(ctx context.Context) error {
				metrics, err := rig.Fetch(ctx, k.Metrics)
				for reason, count := range map[string]string{"launch_timeout": "[1-9]", "insufficient_capacity": "[4-9]"} {
					if err == nil && !regexp.MustCompile(`karpenter_nodeclaims_disrupted_total\{.*reason="`+reason+`"\} `+count).MatchString(metrics) {
						err = fmt.Errorf("the core has not yet ended %s claims for %s", count, reason)
					}
				}
				return err
			})
			check(t, c.SetPods(t.Context(), 0))
			until(t, "the claims to go", func() bool { return len(nodeClaims(t, c)) == 0 })
			g.restsWith(g.first...)
			values := g.history.Values()
			equal(t, "the least and the most replicas", []int32{slices.Min(values), slices.Max(values)}, []int32{start, start + 1})
		})
	}
}

func TestKarpenterFinishesTheRollbackAfterAKill(t *testing.T) {
	t.Parallel()
	for name, deleteClaim := range sampleOf(t, map[string]bool{"the Machine fails": false, "the claim is gone": true}, "the Machine fails") {
		t.Run(name, func(t *testing.T) {
			g := karpenterGroup(t, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("shortage-wait", "1s")})
			c := g.Cluster
			k := startKarpenter(t, c, c.Direct())
			claim := newClaim(t, g)
			g.until("the claim's Machine", func(s rig.State) bool { return len(claimed(s)) == 1 })
			k.Kill()
			if deleteClaim {
				check(t, c.Workload.Client.Delete(t.Context(), claim))
			} else {
				g.SetCloud(rig.Cloud{Quota: new(1)})
			}
			startKarpenter(t, c, c.Direct())
			equal(t, "failures in a row", g.restsWith(g.first...).Ledger.Backoff.Attempts, 1)
			g.went(1, 2, 1)
			claimGoes(t, c, claim)
		})
	}
}

func TestKarpenterCreateIsIdempotentAcrossRestarts(t *testing.T) {
	g := karpenterGroup(t, rig.GroupSpec{Max: 1, Cloud: rig.Cloud{NoHosts: true}})
	c := g.Cluster
	proxy := newProxy(t, c.Management, "")
	access := rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig}

	// The first process dies between the increment and the label. The group is then at its maximum.
	fault := proxy.Inject(rig.Fault{Match: g.machineWrite, Hold: t.Context().Done(), Refuse: 500})
	k := startKarpenter(t, c, access)
	check(t, c.SetPods(t.Context(), 1))
	hit(t, fault)
	k.Kill()
	fault.Stop()

	// The second is asked to stop while the Machine boots.
	k = startKarpenter(t, c, access)
	machine := claimed(g.until("the label", func(s rig.State) bool { return len(claimed(s)) == 1 }))
	k.Signal(syscall.SIGTERM)
	equal(t, "the status after SIGTERM", exitStatus(t, k.Process), 0)

	startKarpenter(t, c, access)
	g.SetCloud(rig.Cloud{})
	equal(t, "the pod's node", podsRun(t, c, 1), machine)
	g.rests(1)
	g.went(0, 1)
}

func TestKarpenterDropsAClaimWhoseInstanceVanishes(t *testing.T) {
	g := karpenterGroup(t, rig.GroupSpec{Cloud: rig.Cloud{Vanish: true}, Annotations: waits("vanished-wait", "10s")})
	c := g.Cluster
	startKarpenter(t, c, c.Direct())
	claim := newClaim(t, g)
	claimGoes(t, c, claim)
	equal(t, "the failure", g.restsWith().Ledger.Backoff.Failure.Class, txn.Vanished)
	g.went(0, 1, 0)
}

func TestKarpenterCountsAFallbackNodeAtItsOwnPrice(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	cheap := member(t, c, rig.GroupSpec{Name: "-cheap", Cloud: rig.Cloud{Quota: new(0)}, Annotations: both(price("0.25"), waits("shortage-wait", "1s"))})
	dear := member(t, c, rig.GroupSpec{Name: "-dear", Annotations: price("2")})
	app := cheap.pool(nil, dear)
	k := startKarpenter(t, c, c.Direct())
	run(t, app, 1)
	cheap.went(0, 1, 0)
	eventually(t, func(ctx context.Context) error {
		metrics, err := rig.Fetch(ctx, k.Metrics)
		return errors.Join(err, says(regexp.MustCompile(`(?m)^karpenter_nodepools_cost_total.*\n`).FindString(metrics), "} 2\n"))
	})
}

// Each group takes 16 s to fail, so the first one's backoff of 30 s ends before the last has failed.
// A much shorter backoff could end during a group's own rollback, and that group would rightly be tried again.
func TestKarpenterTriesEachGroupOnce(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	for name, groupsPerPool := range map[string]int{"a-pool-each": 1, "one-pool": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := karpenterCluster(t)
			var exhausted []*group
			for _, name := range []string{"-a", "-b", "-c"} {
				exhausted = append(exhausted, member(t, c, rig.GroupSpec{Name: name, Cloud: rig.Cloud{Quota: new(0)}, Annotations: waits("shortage-wait", "16s")}))
			}
			weight := int32(100)
			for groups := range slices.Chunk(exhausted, groupsPerPool) {
				groups[0].pool(func(spec *karpv1.NodePoolSpec) { spec.Weight = new(weight) }, groups[1:]...)
				weight--
			}
			good := member(t, c, rig.GroupSpec{Name: "-good"})
			check(t, good.AddNodePool(t.Context(), weight))
			startKarpenter(t, c, c.Direct())
			eventually(t, c.NodePoolsReady)
			check(t, c.SetPods(t.Context(), 1))
			equal(t, "the pod's node", podsRun(t, c, 1), good.rests(1).Joined())
			for _, g := range append(exhausted, good) {
				equal(t, "Machines made in "+g.ID.Name, len(g.history.Made()), 1)
			}
		})
	}
}
