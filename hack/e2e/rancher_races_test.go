package e2e

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// resize is a scale-up of one Machine, or a scale-down of the newest one.
type resize struct{ from, to int32 }

var resizes = map[string]resize{"scale-up": {1, 2}, "scale-down": {2, 1}}

// onEachResize runs a test on a pool whose new Machines find no host until [resize.isKept].
func onEachResize(t *testing.T, test func(*testing.T, resize, *group, *runningEngine)) {
	t.Helper()
	soakOnly(t)
	t.Parallel()
	for name, r := range resizes {
		t.Run(name, func(t *testing.T) {
			g, e := oneRancherPool(t, rig.GroupSpec{Replicas: r.from, Cloud: rig.Cloud{NoHosts: true}})
			test(t, r, g, e)
		})
	}
}

// start makes the call, and returns where its result will come.
func (r resize) start(ctx context.Context, g *group, e *runningEngine) <-chan error {
	result := make(chan error, 1)
	go func() {
		if r.to < r.from {
			result <- e.shrink(ctx, g, g.first[1])
			return
		}
		_, err := e.Grow(ctx, g.ID, 1)
		result <- err
	}()
	return result
}

// isKept checks that a scale-up is still open, so that it could be rolled back, and that the group then rests with its oldest Machine.
func (r resize) isKept(g *group, replicas ...int32) {
	g.t.Helper()
	s := g.until("the new count and its ledger", func(s rig.State) bool { return s.Replicas == r.to && s.Next == "" })
	if r.to > r.from {
		equal(g.t, "the open scale-ups", len(s.Ledger.ScaleUps), 1)
		g.SetCloud(rig.Cloud{})
	}
	s = g.restsAfter(replicas...)
	equal(g.t, "the oldest Machine is there", slices.Contains(s.Joined(), g.first[0]), true)
	equal(g.t, "the failures held against the group", s.Ledger.Backoff.Attempts, 0)
	g.leavesNoLedger()
}

// Rancher reads the quantity just before our write to /scale, and applies it just after. Its next reconcile puts that right.
func TestRancherAppliesAStaleQuantity(t *testing.T) {
	onEachResize(t, func(t *testing.T, r resize, g *group, e *runningEngine) {
		rancher := g.Cluster.Rancher
		catchUp, stale := rancher.Stall(), rancher.Quantity(g.ID.Name)
		result := r.start(t.Context(), g, e)
		g.went(r.from, r.to)
		check(t, rancher.Apply(t.Context(), g.ID.Name, stale))
		g.settled()
		catchUp()
		check(t, <-result)
		r.isKept(g, r.from, r.to, r.from, r.to)
	})
}

// A decision does not go stale for the time that its announcement takes, as long as nothing else writes to the group.
func TestRancherIsScaledThroughASlowAPIServer(t *testing.T) {
	onEachResize(t, func(t *testing.T, r resize, g *group, e *runningEngine) {
		e.proxy.Inject(rig.Fault{Match: g.write, Delay: 2 * time.Second})
		check(t, <-r.start(t.Context(), g, e))
		r.isKept(g, r.from, r.to)
	})
}

// conflictAfterTheWebhook makes the call, and has its write to /scale fail with a conflict once the quantity has changed.
func (r resize) conflictAfterTheWebhook(g *group, e *runningEngine, otherWrite func()) <-chan error {
	g.t.Helper()
	g.settled()
	held := g.Cluster.Rancher.HoldScale()
	defer held.Release()
	result := r.start(g.t.Context(), g, e)
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	check(g.t, held.Wait(ctx))
	otherWrite()
	held.Release()
	until(g.t, "the write to /scale to conflict", func() bool {
		return len(e.proxy.Requests(func(r rig.Request) bool { return g.scaleWrite(r) && r.Status == http.StatusConflict })) > 0
	})
	return result
}

func (g *group) relabel() { check(g.t, g.Patch(g.t.Context(), `{"metadata":{"labels":{"team":"a"}}}`)) }

// The write that wins is Rancher's own, with our count.
func TestRancherAppliesTheQuantityBeforeOurWriteIsStored(t *testing.T) {
	onEachResize(t, func(t *testing.T, r resize, g *group, e *runningEngine) {
		check(t, <-r.conflictAfterTheWebhook(g, e, func() { g.went(r.from, r.to) }))
		r.isKept(g, r.from, r.to)
	})
}

func TestRancherAppliesTheQuantityOfAWriteThatConflicted(t *testing.T) {
	onEachResize(t, func(t *testing.T, r resize, g *group, e *runningEngine) {
		catchUp := g.Cluster.Rancher.Stall()
		result := r.conflictAfterTheWebhook(g, e, g.relabel)
		catchUp()
		check(t, <-result)
		r.isKept(g, r.from, r.to)
	})
}

// Rancher is slow, so the quantity is all that has changed. Were it left, Rancher would later resize the pool with no ledger and no mark.
func TestRancherGetsItsQuantityBackFromASuccessor(t *testing.T) {
	onEachResize(t, func(t *testing.T, r resize, g *group, e *runningEngine) {
		catchUp := g.Cluster.Rancher.Stall()
		<-r.conflictAfterTheWebhook(g, e, func() {
			e.stop()
			g.relabel()
		})
		equal(t, "the quantity after the conflict", g.state().Quantity, r.to)
		leadUnderRancher(t, g.Cluster)
		g.await(func(s rig.State) error {
			if s.Quantity != r.from && (s.Next == "" || r.to < r.from && len(marked(s)) == 0) {
				t.Fatalf("the quantity is %d, with the next ledger %q and marks on %v", s.Quantity, s.Next, marked(s))
			}
			return s.AtRest(int(r.from))
		})
		catchUp()
		equal(t, "the Machines", g.restsAfter(r.from).Joined(), slices.Sorted(slices.Values(g.first)))
		g.leavesNoLedger()
	})
}
