package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The other tests rest on this: a count that does not go through /scale is undone.
func TestRancherUndoesAPlainWrite(t *testing.T) {
	t.Parallel()
	g := rancherPool(t, rancherCluster(t), rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	g.restsAfter(0, 1, 0)
}

func TestRancherKeepsAScaleUp(t *testing.T) {
	t.Parallel()
	for caller, grow := range map[string]func(*testing.T, *group) (afterwards func()){
		"engine": func(t *testing.T, g *group) func() {
			leadUnderRancher(t, g.Cluster).grow(g, 1)
			return func() {}
		},
		"cluster-autoscaler": func(t *testing.T, g *group) func() {
			l := launch(t, g.Cluster)
			l.loop()
			check(t, l.increase(g, 1))
			equal(t, "the target size", l.loop()[g.ID.String()].target, 2)
			return func() { l.wasQuiet(t) }
		},
	} {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			g := rancherPool(t, rancherCluster(t), rig.GroupSpec{Replicas: 1})
			afterwards := grow(t, g)
			s := g.restsAfter(1, 2)
			equal(t, "the Machines that were made", g.history.Made(), g.added(s))
			g.leavesNoLedger()
			afterwards()
		})
	}
}

func TestRancherKeepsANamedScaleDown(t *testing.T) {
	t.Parallel()
	for caller, remove := range map[string]func(t *testing.T, g *group, machine string) error{
		"engine": func(t *testing.T, g *group, machine string) error {
			return leadUnderRancher(t, g.Cluster).shrink(t.Context(), g, machine)
		},
		"cluster-autoscaler": func(t *testing.T, g *group, machine string) error {
			l := launch(t, g.Cluster)
			l.loop()
			return l.delete(t.Context(), g, realNode(machine))
		},
	} {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			g := rancherPool(t, rancherCluster(t), rig.GroupSpec{Replicas: 2})
			check(t, remove(t, g, g.first[1]))
			equal(t, "the Machines that are left", g.restsAfter(2, 1).Joined(), g.first[:1])
			equal(t, "the Machines that were made", g.history.Made(), nil)
			g.leavesNoLedger()
		})
	}
}

func TestRancherRollsBackOnceItsRoleNamesTheFailedMachine(t *testing.T) {
	g, e := oneRancherPool(t, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "1h", "backoff-max", "1h")})
	refresh := g.Cluster.Rancher.StallRole()
	e.grow(g, 1)
	refusals := func() int {
		return len(e.proxy.Requests(func(r rig.Request) bool { return forbidden(r) && g.machineWrite(r) }))
	}
	until(t, "the mark to be forbidden", func() bool { return refusals() > 0 })
	since := time.Now()
	until(t, "the mark to be forbidden five times", func() bool { return refusals() >= 5 })
	t.Logf("%d marks were forbidden in %s", refusals(), time.Since(since))
	// Without the mark, a decrement could cost the working Machine.
	g.went(1, 2)

	refresh()
	s := g.restsAfter(1, 2, 1)
	equal(t, "the Machines that are left", s.Joined(), g.first)
	equal(t, "the failures held against the group", []any{s.Ledger.Backoff.Attempts, s.Ledger.Backoff.Failure.Class}, []any{1, txn.Quota})
}

func TestRancherQuantityThatAPersonSetsStands(t *testing.T) {
	t.Parallel()
	for name, quantity := range map[string]int32{"higher": 3, "the old one": 1} {
		t.Run(name, func(t *testing.T) {
			if quantity == 1 {
				soakOnly(t) // That looks like a stale reconcile, so scaletx first waits for Rancher to catch up.
			}
			g, e := oneRancherPool(t, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
			e.grow(g, 1)
			g.Cluster.Rancher.SetQuantity(g.ID.Name, quantity)
			g.until("the scale-up to be given up", func(s rig.State) bool { return s.Replicas == quantity && s.Next == "" && !s.Ledger.Busy() })
			g.SetCloud(rig.Cloud{})
			equal(t, "the working Machine is there", slices.Contains(g.restsAfter(1, 2, quantity).Joined(), g.first[0]), true)
		})
	}
}

// scaletx has every right here, so that it is not the role that spares the pool.
func TestRancherEtcdPoolIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := rancherCluster(t)
	spec := rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}, Annotations: quickRecovery()}
	workers := rancherPool(t, c, spec)
	spec.Name, spec.Etcd = "etcd", true
	etcd := rancherPool(t, c, spec)
	for _, g := range []*group{etcd, workers} {
		c.Rancher.SetQuantity(g.ID.Name, 2)
		g.until("a failed Machine", func(s rig.State) bool { return outOfQuota(s) == 1 })
	}

	e := lead(t, c, engine.Config{Recovery: txn.On})
	_, err := e.Grow(t.Context(), etcd.ID, 1)
	failsWith(t, err, txn.ErrUnusable, "etcd")
	failsWith(t, e.shrink(t.Context(), etcd, etcd.first[0]), txn.ErrUnusable, "etcd")
	until(t, "the workers' failed Machine to be replaced twice", func() bool { return len(workers.history.Made()) >= 3 })
	var writes []string
	for _, r := range e.proxy.Requests(etcd.anyWrite) {
		writes = append(writes, strings.Join([]string{r.Verb, r.Resource, r.Name}, " "))
	}
	equal(t, "the writes to the etcd pool", writes, nil)
	etcd.went(1, 2)
}
