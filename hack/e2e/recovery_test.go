package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

type machine = clusterv1.Machine

func quickRecovery(more ...string) map[string]string {
	return waits(append([]string{
		"retry-wait", "2s", "shortage-wait", "1s", "vanished-wait", "3s", "resume-grace", "1s", "backoff-initial", "2s", "backoff-max", "8s",
	}, more...)...)
}

// short returns a group of one working Machine to which someone has added more, on a cloud that fails them.
func short(t *testing.T, c *rig.Cluster, cloud rig.Cloud, more int32, annotations map[string]string) *group {
	t.Helper()
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Min: 1 + more, Cloud: cloud, Annotations: annotations})
	check(t, g.Patch(t.Context(), fmt.Sprintf(`{"spec":{"replicas":%d}}`, 1+more)))
	g.until("the new Machines", func(s rig.State) bool { return len(s.Machines) == int(1+more) })
	return g
}

// whole waits for the group to have recovered, with its size and its first Machine untouched.
func (g *group) whole(replicas int32) {
	g.t.Helper()
	s := g.until("the group to be whole", func(s rig.State) bool { return s.AtRest(int(replicas)) == nil && s.Ledger.Version == 0 })
	equal(g.t, "the working Machine is there", slices.Contains(s.Joined(), g.first[0]), true)
	g.went(1, replicas)
}

func (g *group) deletion(r rig.Request) bool {
	return g.machineWrite(r) && r.Verb == "delete" && !r.DryRun
}

// startRecover runs "scaletx recover" on the cluster's namespace.
func startRecover(t *testing.T, c *rig.Cluster, env []string, args ...string) (*rig.Process, *rig.Proxy) {
	t.Helper()
	proxy := newProxy(t, c.Management, "")
	p, err := rig.Run(c.Name+"-recover", env, rig.Binary("scaletx"), append([]string{"recover", "--kubeconfig=" + proxy.Kubeconfig, "-n", c.Name}, args...)...)
	check(t, err)
	logOnFailure(t, p)
	return p, proxy
}

func TestQuotaCaseOnEachPlatform(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, c *rig.Cluster) {
		g := short(t, c, rig.Cloud{Quota: new(1), Terse: c.Platform == rig.ClusterAPI}, 3, quickRecovery("backoff-max", "16s"))
		first, proxy := startRecover(t, c, nil, "--leader-elect=false")
		g.reports(txn.MachineFailed, "Quota: ", "Quota exceeded for volumes", "the next try is at ")

		// Each attempt's wait doubles, and a restart forgets none of it.
		var last planner.Ledger
		var second *rig.Proxy
		g.until("four attempts", func(s rig.State) bool {
			if live := slices.DeleteFunc(s.Machines, func(m machine) bool { return m.DeletionTimestamp != nil }); len(live) > 4 {
				t.Fatalf("Machines pile up: %d", len(live))
			}
			b := s.Ledger.Backoff
			if b.Attempts < last.Backoff.Attempts {
				t.Fatalf("the backoff was forgotten: %+v after %+v", s.Ledger, last)
			}
			if wait, want := b.Until.Sub(b.Since), time.Second<<b.Attempts; b.Attempts > 0 && (wait > want || wait < want*9/10) {
				t.Fatalf("attempt %d waits %s, not %s", b.Attempts, wait, want)
			}
			if r := s.Ledger.Recovery; r.Probe != "" && r.Probed.Before(b.Until) {
				t.Fatalf("a probe came before its time: %+v", s.Ledger)
			}
			if last = s.Ledger; b.Attempts >= 2 && second == nil {
				first.Kill()
				_, second = startRecover(t, c, nil, "--leader-elect=false")
			}
			return b.Attempts == 4
		})
		// A deletion may still have been on its way when the first process was killed.
		deletions := func() int {
			return len(proxy.Requests(applied(g.deletion))) + len(second.Requests(applied(g.deletion)))
		}
		equal(t, "Machines deleted in three probes", deletions(), 3)

		g.SetCloud(rig.Cloud{})
		g.whole(4)
		equal(t, "Machines deleted in all", deletions(), 6)
	})
}

// The waits are the defaults, so that this shows what a user gets.
func TestVanishedInstance(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		platform rig.Platform
		cloud    rig.Cloud
		phase    string
	}{
		"OpenShift in Provisioning": {rig.OpenShift, rig.Cloud{VanishEarly: true}, "Provisioning"},
		"OpenShift in Failed":       {rig.OpenShift, rig.Cloud{Vanish: true}, "Failed"},
		"Cluster API":               {rig.ClusterAPI, rig.Cloud{Vanish: true}, "Provisioned"},
	}
	for name, tc := range sampleOf(t, cases, "OpenShift in Failed") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clusterOn(t, tc.platform)
			e := lead(t, c, engine.Config{})
			g := short(t, c, tc.cloud, 1, waits("resume-grace", "1s"))
			start := time.Now()
			g.reports(txn.MachineFailed, "Vanished: ")
			t.Logf("reported %s after the Machine was made", time.Since(start).Round(time.Second))
			seen, _ := e.Group(g.ID)
			equal(t, "healthy Machines", seen.Healthy, 1)
			equal(t, "a Machine is "+tc.phase, slices.ContainsFunc(g.state().Machines, func(m machine) bool { return m.Status.Phase == tc.phase }), true)
			g.SetCloud(rig.Cloud{})
			g.whole(2)
		})
	}
}

func TestGroupsStayShortWithRecoveryOff(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, c *rig.Cluster) {
		clouds := map[string]rig.Cloud{"quota": {Quota: new(0)}, "vanish": {Vanish: true}, "early": {VanishEarly: true}}
		var groups []*group
		failed := map[*group]string{}
		for name, cloud := range clouds {
			g := newGroup(t, c, rig.GroupSpec{Name: name, Cloud: cloud, Annotations: quickRecovery("recovery", "off", "error-wait", "1s")})
			check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
			groups = append(groups, g)
		}
		e := lead(t, c, engine.Config{})
		for _, g := range groups {
			g.reports(txn.NotReplaced, "recovery is off")
			failed[g] = g.state().Machines[0].Name
			g.SetCloud(rig.Cloud{})
		}

		// A group beside them fails later, and is whole again in the time that they had.
		control := short(t, c, rig.Cloud{Quota: new(1)}, 1, quickRecovery())
		control.reports(txn.MachineFailed)
		control.SetCloud(rig.Cloud{})
		control.whole(2)
		for _, g := range groups {
			s := g.state()
			equal(t, "the Machine of "+g.ID.Name, []string{s.Machines[0].Name, fmt.Sprint(s.Joined())}, []string{failed[g], "[]"})
			equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
		}
	})
}

// failDuringRollout scales a group of one up by one during a rolling update. The update's Machine and the scale-up's both fail on quota.
func failDuringRollout(g *group, e *runningEngine) {
	g.t.Helper()
	g.SetCloud(rig.Cloud{NoHosts: true})
	check(g.t, g.StartRollout(g.t.Context()))
	g.until("the rollout's new Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
	e.grow(g, 1)
	g.SetCloud(rig.Cloud{Quota: new(1)})
}

// rolloutEndsWithQuota raises the quota, and waits for the rollout to replace the old Machine, which must have worked until then.
func rolloutEndsWithQuota(g *group, e *runningEngine, replicas int) {
	g.t.Helper()
	equal(g.t, "the working Machine", g.state().Joined(), g.first)
	g.SetCloud(rig.Cloud{})
	g.until("the rollout to end", func(s rig.State) bool {
		return s.AtRest(replicas) == nil && !slices.Contains(s.Joined(), g.first[0]) && !s.Ledger.Recovery.Open()
	})
	equal(g.t, "we deleted the old Machine", slices.Contains(e.deleted(g), g.first[0]), false)
}

func TestRolloutThatFailsOnQuotaCompletes(t *testing.T) {
	t.Parallel()
	for _, platform := range []rig.Platform{rig.ClusterAPI, rig.Kubermatic} {
		t.Run("with the rollback blocked on "+string(platform), func(t *testing.T) {
			t.Parallel()
			c := clusterOn(t, platform)
			g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Annotations: quickRecovery()})
			// The rollout alone would hold the rollback up for only 10 s. The owner's mark on the working Machine blocks it for good.
			check(t, c.Management.Patch(t.Context(), g.machine(g.first[0]), `{"metadata":{"annotations":{"`+string(platform)+`/delete-machine":"yes"}}}`))
			e := lead(t, c, engine.Config{})
			failDuringRollout(g, e)
			g.reports(txn.MachineReplaced)
			g.until("a blocked rollback, and a probe that failed", func(s rig.State) bool {
				owed := len(s.Ledger.ScaleUps) == 1 && s.Ledger.ScaleUps[0].Owed
				return owed && s.Ledger.Recovery.Probe == "" && s.Ledger.Backoff.Attempts > 1
			})
			rolloutEndsWithQuota(g, e, 2)
			g.went(1, 2)
		})
	}

	// The rollback waits for 10 s without a new Machine. Each probe brings one, so the backoff has to be longer than that.
	t.Run("after the rollback", func(t *testing.T) {
		g, e := oneGroup(t, rig.GroupSpec{Replicas: 1, Annotations: quickRecovery("backoff-initial", "30s", "backoff-max", "30s")})
		failDuringRollout(g, e)
		g.reports(txn.RolledBack, "2 -> 1")
		rolloutEndsWithQuota(g, e, 1)
		g.went(1, 2, 1)
	})
}

func TestRecoverLeadsOneAtATimeAndTakesRulesFromAFile(t *testing.T) {
	t.Parallel()
	c := clusterOn(t, rig.Kubermatic)
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	check(t, os.WriteFile(rules, []byte("- {class: capacity, any: [exceeded for volumes]}\n"), 0o600))
	env, selector := []string{"SCALETX_FAILURE_CLASSES=" + rules}, "--selector="+rig.GroupLabel+"=workers"
	leader, _ := startRecover(t, c, env, selector)
	eventually(t, func(context.Context) error { return says(leader.Log(), "Recovering") })
	_, standby := startRecover(t, c, env, selector)
	dry, dryProxy := startRecover(t, c, nil, "--dry-run")

	unselected := newGroup(t, c, rig.GroupSpec{Name: "other", Cloud: rig.Cloud{Quota: new(0)}, Annotations: quickRecovery()})
	check(t, unselected.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	unselected.reports(txn.NotReplaced, "dry run")
	g := short(t, c, rig.Cloud{Quota: new(1)}, 1, quickRecovery())
	g.reports(txn.MachineReplaced, "Capacity: ")
	equal(t, "the standby's writes", len(standby.Requests(g.anyWrite)), 0)

	leader.Signal(syscall.SIGTERM)
	equal(t, "the status after SIGTERM", exitStatus(t, leader), 0)
	until(t, "the standby to take over", func() bool { return len(standby.Requests(g.deletion)) > 0 })
	g.SetCloud(rig.Cloud{})
	g.whole(2)
	equal(t, "the ledger of a group that was not chosen", unselected.state().Ledger.Version, 0)
	dry.Kill()
	equal(t, "the dry run's writes", len(dryProxy.Requests(func(r rig.Request) bool { return r.IsWrite() && r.Resource != "events" })), 0)
}

func TestStockScalesOtherGroupsWhileOneIsShortAtItsMinimum(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Name: "short", Min: 1, Max: 1, Cloud: rig.Cloud{Quota: new(0)}, Annotations: quickRecovery("backoff-initial", "40s", "backoff-max", "40s")})
	free := newGroup(t, c, rig.GroupSpec{Name: "free", Annotations: waits("join-timeout", "5m")})
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	a, _ := startStock(t, c, "--scan-interval=2s", "--max-node-provision-time=10s", "--v=4")

	// Past its provision time is when the core would start to put the group's size right.
	eventually(t, func(ctx context.Context) error {
		metrics, _ := rig.Fetch(ctx, a.Metrics)
		return says(metrics, `cluster_autoscaler_nodes_count{state="longUnregistered"} 1`)
	})
	check(t, free.Patch(t.Context(), `{"metadata":{"annotations":{"cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime":"10m"}}}`))
	check(t, c.SetPods(t.Context(), 1))
	equal(t, "the pod's node", podsRun(t, c, 1), free.rests(1).Joined())
	equal(t, "a loop was cut short", strings.Contains(a.Log(), "node group size"), false)

	g.SetCloud(rig.Cloud{})
	g.rests(1)
	g.went(0, 1)
}

func TestKarpenterRecoversAMachineThatNoClaimHolds(t *testing.T) {
	g := karpenterGroup(t, rig.GroupSpec{Min: 1, Cloud: rig.Cloud{Quota: new(0)}, Annotations: quickRecovery()})
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	startKarpenter(t, g.Cluster, g.Cluster.Direct())
	g.reports(txn.MachineFailed)
	g.SetCloud(rig.Cloud{})
	g.rests(1)
	g.went(0, 1)
}
