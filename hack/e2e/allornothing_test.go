package e2e

import (
	"slices"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (e *runningEngine) growWhole(g *group, delta int32) {
	g.t.Helper()
	e.sees(g, "the working Machine", func(g engine.Group) bool { return g.Healthy == 1 && g.CanGrow() })
	_, err := e.GrowAllOrNothing(g.t.Context(), g.ID, delta, "")
	check(g.t, err)
}

// losesTheNodeThatJoined has a group of one, with quota for one more, grow by two.
func (e *runningEngine) losesTheNodeThatJoined(g *group) {
	g.t.Helper()
	e.growWhole(g, 2)
	g.holds(1)
	equal(g.t, "the ledger's format while the scale-up is open", g.state().Ledger.Version, 2)
	g.cueFailure()
	g.gotNothing()
	g.roseAndFell(1, 3, 1)
	equal(g.t, "the failure", g.state().Ledger.Backoff.Failure.Class, txn.Quota)
	equal(g.t, "Machines made", len(g.history.Made()), 2)
}

func TestAllOrNothingOnEachPlatform(t *testing.T) {
	soakOnly(t)
	onEachPlatform(t, func(t *testing.T, c *rig.Cluster) {
		g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue()})
		e := lead(t, c, engine.Config{})
		e.losesTheNodeThatJoined(g)
		g.reports(txn.ScaleUpFailed, "Quota")

		g.SetCloud(rig.Cloud{})
		_, err := e.Retry(t.Context(), g.ID)
		check(t, err)
		e.growWhole(g, 2)
		check(t, e.Await(t.Context(), g.ID))
		g.gotAll(2)
		equal(t, "Machines made", len(g.history.Made()), 4)
	})
}

func TestAllOrNothingUnderRancher(t *testing.T) {
	soakOnly(t)
	g, e := oneRancherPool(t, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue()})
	e.losesTheNodeThatJoined(g)
	g.settled() // Rancher would undo a count that it does not know of within this time.
	g.gotNothing()
}

func TestAllOrNothingOnThePublicAPI(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue("backoff-initial", "1s", "backoff-max", "1s")})
	ctx := t.Context()
	scaler, err := nodegroup.New(ctx, nodegroup.Config{
		Management: c.Management.Config, Workload: c.Workload.Config, Selectors: []nodegroup.Selector{{Namespace: c.Name}}, Caller: "my-autoscaler",
	})
	check(t, err)
	check(t, scaler.Start(ctx))
	scaler.Lead(ctx)
	growByTwo := func() string {
		until(t, "a group that can grow", func() bool {
			seen, found := scaler.Group(g.ID)
			return found && seen.Healthy == 1 && seen.CanGrow()
		})
		transaction, err := scaler.Grow(ctx, g.ID, 2, nodegroup.AllOrNothing)
		check(t, err)
		return transaction
	}

	t.Log("it excludes any other scale-up, and RollBack takes the Node that has joined")
	transaction := growByTwo()
	g.holds(1)
	_, err = scaler.Grow(ctx, g.ID, 1)
	failsWith(t, err, txn.ErrBusy, transaction)
	check(t, scaler.RollBack(ctx, g.ID, transaction))
	g.gotNothing()

	t.Log("when Await returns, the Nodes are open to pods")
	g.SetCloud(rig.Cloud{})
	growByTwo()
	check(t, scaler.Await(ctx, g.ID))
	equal(t, "booked Nodes", len(g.readyNewNodes(isBooked)), 2)
	g.gotAll(2)
	values := g.history.Values()
	equal(t, "the highest and the last count", []int32{slices.Max(values), values[len(values)-1]}, []int32{3, 3})
}
