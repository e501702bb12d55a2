package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestEachClassOfFailureIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		spec  rig.GroupSpec
		wait  string
		class txn.Class
		says  string
	}{
		"quota":      {rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}}, "shortage-wait", txn.Quota, "Quota exceeded"},
		"vanished":   {rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Vanish: true}}, "vanished-wait", txn.Vanished, "ended after launch"},
		"no host":    {rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}}, "join-timeout", txn.Timeout, "in time"},
		"no Machine": {rig.GroupSpec{NoMachines: true, Min: 1}, "join-timeout", txn.Timeout, "no Machine was created"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.spec.Annotations = waits(tc.wait, "5s", "backoff-initial", "5m")
			g, e := oneGroup(t, tc.spec)
			e.grow(g, 2)
			g.restsWith(g.first...)
			g.roseAndFell(tc.spec.Replicas, tc.spec.Replicas+2, tc.spec.Replicas)
			g.reports(txn.ScaleUpFailed, string(tc.class), tc.says)

			// The backoff is in the cluster, so the next process keeps to it.
			e.stop()
			_, err := lead(t, g.Cluster, engine.Config{}).Grow(t.Context(), g.ID, 1)
			failsWith(t, err, txn.ErrBackoff, string(tc.class), tc.says)
		})
	}
}

func TestMachinesThatJoinedSurviveTheRollback(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Cloud: rig.Cloud{Quota: new(2)}, Annotations: waits("shortage-wait", "1s", "backoff-max", "2s")})
	e.grow(g, 3)
	g.rests(2)
	g.went(0, 3, 2)
	g.until("the ledger to be removed", func(s rig.State) bool { return s.Ledger.Version == 0 })
}

// It runs alone. Thirteen reads and writes must fit in the rollback's deadline, and beside other cases each can take seconds.
func TestRollbackOutlivesItsContextAndConflicts(t *testing.T) {
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	e := lead(t, c, engine.Config{})
	id := e.grow(g, 1)
	conflicts := e.proxy.Inject(rig.Fault{Match: g.writeOf(1), Times: 12, Refuse: 409})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, e.RollBack(ctx, g.ID, id))
	equal(t, "replicas when the call returns", g.state().Replicas, 1)
	equal(t, "conflicts", conflicts.Hits(), 12)
	g.restsWith(g.first...)
}

func TestAnotherWritersCountStands(t *testing.T) {
	t.Parallel()
	for name, counts := range map[string][]int32{"raised": {3}, "lowered and raised back": {0, 1}} {
		t.Run(name, func(t *testing.T) {
			g, e := oneGroup(t, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
			id := e.grow(g, 1)
			e.stop()
			for _, n := range counts {
				check(t, g.Patch(t.Context(), fmt.Sprintf(`{"spec":{"replicas":%d}}`, n)))
			}
			e = lead(t, g.Cluster, engine.Config{})
			check(t, e.RollBack(t.Context(), g.ID, id))
			g.reports(txn.Superseded, "kubectl-patch")
			g.until("the transaction to close", func(s rig.State) bool { return !s.Ledger.Busy() })
			g.went(append([]int32{0, 1}, counts...)...)
		})
	}
}

// An OnDelete rollout takes a decrement from the old MachineSet, whose Machine works.
func TestRollbackWaitsForARolloutAndARetryTakesItOver(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("join-timeout", "5s", "backoff-initial", "1s")})
	check(t, g.Patch(t.Context(), `{"spec":{"rollout":{"strategy":{"type":"OnDelete","rollingUpdate":null}}}}`))
	check(t, g.StartRollout(t.Context()))
	e.sees(g, "the rollout", func(seen engine.Group) bool { return seen.Rollout.Holds() })
	e.grow(g, 1)
	g.until("an owed decrement", func(s rig.State) bool { return len(s.Ledger.ScaleUps) == 1 && s.Ledger.ScaleUps[0].Owed })

	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/join-timeout":"10m"}}}`))
	eventually(t, func(ctx context.Context) error {
		_, err := e.Grow(ctx, g.ID, 1)
		return err
	})
	g.reports(txn.ScaleUpStarted, "2 -> 2", "taking over 1")
	g.SetCloud(rig.Cloud{})
	check(t, g.Cluster.Management.Client.Delete(t.Context(), g.machine(g.first[0])))
	g.until("the rollout to end", func(s rig.State) bool { return s.AtRest(2) == nil && !slices.Contains(s.Joined(), g.first[0]) })
	g.went(1, 2)
}

func TestPausedGroupGetsNoWritesAndFinishesAfterwards(t *testing.T) {
	t.Parallel()
	patch := func(on, off string) func(*group, bool) error {
		return func(g *group, paused bool) error {
			return g.Patch(g.t.Context(), map[bool]string{true: on, false: off}[paused])
		}
	}
	cluster := func(g *group, paused bool) error { return g.Cluster.SetPaused(g.t.Context(), paused) }
	for name, tc := range map[string]struct {
		pause       func(*group, bool) error
		leastRights bool
	}{
		"Cluster":                    {pause: cluster},
		"Cluster that we cannot see": {pause: cluster, leastRights: true},
		"annotation":                 {pause: patch(`{"metadata":{"annotations":{"cluster.x-k8s.io/paused":""}}}`, `{"metadata":{"annotations":{"cluster.x-k8s.io/paused":null}}}`)},
		"spec.paused":                {pause: patch(`{"spec":{"paused":true}}`, `{"spec":{"paused":false}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, rig.Shared)
			g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
			user := ""
			if tc.leastRights {
				user = leastRights(t, c)
			}
			clock := &skippingClock{}
			e := startEngine(t, c, user, engine.Config{Clock: clock})
			e.Lead(e.term)
			e.grow(g, 1)
			g.until("the new Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
			check(t, tc.pause(g, true))
			until(t, "the engine to see the pause", func() bool { seen, _ := e.Group(g.ID); return seen.Paused.Holds() })

			// The deadline passes, and each call has the engine look at the group.
			clock.skipped.Add(int64(time.Hour))
			_, err := e.Grow(t.Context(), g.ID, 1)
			failsWith(t, err, txn.ErrPaused)
			failsWith(t, e.Shrink(t.Context(), g.ID, planner.Victim{Name: g.first[0]}), txn.ErrPaused)
			seen, _ := e.Group(g.ID)
			for _, m := range seen.Machines {
				equal(t, "the failure of "+m.Name, m.Failure, txn.Failure{})
			}
			equal(t, "writes, with the increment", len(e.proxy.Requests(applied(g.anyWrite))), 1)

			// The deadline starts afresh, so the Machine is not taken for late.
			check(t, tc.pause(g, false))
			until(t, "the engine to see the pause end", func() bool { seen, _ := e.Group(g.ID); return !seen.Paused.Holds() })
			g.SetCloud(rig.Cloud{})
			g.rests(2)
			g.went(1, 2)
		})
	}
}

func TestOneBadGroupStopsNoOther(t *testing.T) {
	t.Parallel()
	const capacity, size = "capacity.cluster-autoscaler.kubernetes.io/", "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
	c := newCluster(t, rig.Shared)
	e := lead(t, c, engine.Config{})
	for name, tc := range map[string]struct {
		key, value, fix string
		frozen          bool
	}{
		"torn":   {wellknown.LedgerAnnotation, `{"version":1,`, "remove the annotation", true},
		"newer":  {wellknown.LedgerAnnotation, `{"version":99}`, "run the release that wrote it", true},
		"bounds": {size + "max-size", "ten", "whole number", true},
		"memory": {capacity + "memory", "16GB", `"16Gi"`, false},
	} {
		g := newGroup(t, c, rig.GroupSpec{Name: name, Cloud: rig.Cloud{NoHosts: true}})
		check(t, g.Patch(t.Context(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, tc.key, tc.value)))
		g.reports("BadConfiguration", g.ID.String(), tc.key, fmt.Sprintf("%q", tc.value), tc.fix)
		_, err := e.Grow(t.Context(), g.ID, 1)
		if !tc.frozen {
			check(t, err)
			continue
		}
		failsWith(t, err, txn.ErrUnusable, g.ID.String(), tc.key, tc.fix)
		equal(t, "writes to "+name, len(e.proxy.Requests(g.anyWrite)), 0)
	}

	// Nor does a group whose requests hang.
	stuck, good := newGroup(t, c, rig.GroupSpec{Name: "stuck"}), newGroup(t, c, rig.GroupSpec{Name: "good"})
	until(t, "the engine to see the groups", func() bool { return len(e.Groups()) == 6 })
	fault := e.proxy.Inject(rig.Fault{Match: stuck.write, Hold: t.Context().Done(), Refuse: 500})
	go func() { _, _ = e.Grow(t.Context(), stuck.ID, 1) }()
	hit(t, fault)
	e.grow(good, 1)
	good.rests(1)
}
