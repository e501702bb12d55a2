package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (g *group) storedLedger() string {
	g.t.Helper()
	o := g.Object()
	check(g.t, g.Cluster.Management.Client.Get(g.t.Context(), client.ObjectKeyFromObject(o), o))
	return o.GetAnnotations()[wellknown.LedgerAnnotation]
}

func TestCallerWhoseRecordIsWipedIsToldSo(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	wipe := func() {
		check(t, g.Patch(t.Context(), fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, wellknown.LedgerAnnotation)))
	}
	id := e.grow(g, 1)
	wipe()
	failsWith(t, e.Await(t.Context(), g.ID), txn.ErrSuperseded, id)
	g.reports(txn.Superseded, "replaced the ledger", id)

	id = e.grow(g, 1)
	wipe()
	failsWith(t, e.RollBack(t.Context(), g.ID, id), txn.ErrSuperseded, id)
	failsWith(t, e.Await(t.Context(), g.ID), txn.ErrSuperseded, id)

	// This time the wipe gets in just before the write that would have closed the scale-up.
	id = e.grow(g, 1)
	release := make(chan struct{})
	closing := e.proxy.Inject(rig.Fault{Match: func(r rig.Request) bool { return g.write(r) && writeName(r) == "replicas=3" }, Times: 1, Hold: release})
	g.SetCloud(rig.Cloud{})
	hit(t, closing)
	wipe()
	close(release)
	failsWith(t, e.Await(t.Context(), g.ID), txn.ErrSuperseded, id)
	g.went(0, 1, 2, 3)
}

// The trials in replace_test.go race the MachineSet controller. Here it is held back, so that scaletx always has the first move.
func TestMarkOutlivesAReplacedManifest(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2})
	kept, victim := g.first[0], g.first[1]
	allow := refuseDeletions(t, g)
	check(t, e.shrink(t.Context(), g, victim))
	_, err := g.Replace(t.Context())
	check(t, err)
	eventually(t, func(context.Context) error {
		s, _ := e.Status(g.ID)
		equal(t, "marked Machines", marked(g.state()), []string{victim})
		return says(s.Blocked.String(), "the mark on Machine "+victim+" stays")
	})
	allow()
	g.restsWith(kept)
}

func TestLedgerFromABackupChangesNothing(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Light: true, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("shortage-wait", "1s", "recovery", "off")})
	e.grow(g, 1)
	backup := g.storedLedger()
	g.SetCloud(rig.Cloud{})
	joined := g.rests(1).Joined()

	// The Machine that takes its place is none of that scale-up's business.
	g.SetCloud(rig.Cloud{Quota: new(0)})
	check(t, g.Cluster.Management.Client.Delete(t.Context(), g.machine(joined[0])))
	g.until("the replacement", func(s rig.State) bool { return len(s.Machines) == 1 && s.Machines[0].Name != joined[0] })
	check(t, g.Patch(t.Context(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, wellknown.LedgerAnnotation, backup)))
	g.until("the old scale-up to close", func(s rig.State) bool { return !s.Ledger.Busy() })
	g.went(0, 1)
	equal(t, "writes to Machines", len(e.proxy.Requests(g.machineWrite)), 0)
	g.reports(txn.Superseded, "kubectl-patch has put back an old ledger")
}

func TestRollbackOfAMergedScaleUpUndoesItsOwnCount(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Max: 100, NoMachines: true, Annotations: waits("error-wait", "1h")})
	// The ledger keeps 24 scale-ups apart, so the first three are merged.
	ids := []string{e.grow(g, 1), e.grow(g, 2), e.grow(g, 4)}
	for range 23 {
		e.grow(g, 1)
	}
	equal(t, "the scale-ups in the ledger", len(g.state().Ledger.ScaleUps), 24)
	for _, step := range []struct {
		id   string
		want int32
	}{{ids[1], 28}, {ids[1], 28}, {ids[2], 24}} {
		check(t, e.RollBack(t.Context(), g.ID, step.id))
		equal(t, "replicas after the rollback of "+step.id, g.state().Replicas, step.want)
	}
}

func TestOpenScaleUpOfADeselectedGroupIsFinished(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Light: true, Cloud: rig.Cloud{NoHosts: true}})
	check(t, g.Patch(t.Context(), `{"metadata":{"labels":{"autoscaled":"yes"}}}`))
	config := engine.Config{Selectors: []engine.Selector{{Namespace: c.Name, Labels: labels.SelectorFromSet(labels.Set{"autoscaled": "yes"})}}}
	e := lead(t, c, config)
	e.grow(g, 1)
	g.until("the new Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
	e.stop()
	check(t, g.Patch(t.Context(), `{"metadata":{"labels":{"autoscaled":null}}}`))

	clock := &skippingClock{}
	clock.skipped.Store(int64(planner.DefaultPolicy().JoinTimeout + planner.ForeignGrace + time.Minute))
	config.Clock = clock
	e = lead(t, c, config)
	g.restsWith(g.first...)
	g.went(1, 2, 1)
	equal(t, "it is offered to the caller", slices.ContainsFunc(e.Groups(), func(seen engine.Group) bool { return seen.ID == g.ID }), false)
	_, err := e.Grow(t.Context(), g.ID, 1)
	failsWith(t, err, engine.ErrNotFound)
}
