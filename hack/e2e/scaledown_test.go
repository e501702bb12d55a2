package e2e

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The victim in these tests is the last by name. Unmarked, the MachineSet would take the first.

func (e *runningEngine) shrink(ctx context.Context, g *group, machine string) error {
	return e.Shrink(ctx, g.ID, planner.Victim{Name: machine})
}

// shrinkUntil starts a scale-down, and cancels it once when returns.
func (e *runningEngine) shrinkUntil(g *group, machine string, when func()) error {
	ctx, cancel := context.WithCancel(g.t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- e.shrink(ctx, g, machine) }()
	when()
	cancel()
	return <-result
}

func TestConcurrentScaleDownsStopAtTheMinimum(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 5, Min: 2})
	errs := make([]error, len(g.first))
	var wg sync.WaitGroup
	for i, name := range g.first {
		wg.Go(func() { errs[i] = e.shrink(t.Context(), g, name) })
	}
	wg.Wait()
	var refused []string
	for i, err := range errs {
		if err != nil {
			failsWith(t, err, txn.ErrBounds, "minimum of 2")
			refused = append(refused, g.first[i])
		}
	}
	equal(t, "refusals", len(refused), 2)
	g.restsWith(refused...)
}

func TestScaleDownWaitsForTheMarkToReachTheNode(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2})
	release := make(chan struct{})
	fault := e.proxy.Inject(rig.Fault{Match: g.writeOf(1), Hold: release})
	result := make(chan error, 1)
	go func() { result <- e.shrink(t.Context(), g, g.first[1]) }()
	hit(t, fault)
	node := &corev1.Node{}
	check(t, g.Cluster.Workload.Client.Get(t.Context(), client.ObjectKey{Name: g.first[1]}, node))
	equal(t, "the mark on the Node", node.Annotations[wellknown.MarkAnnotation], g.state().Ledger.Decrement.ID)
	close(release)
	check(t, <-result)
	g.restsWith(g.first[0])
}

// One step names the victim in the ledger and then marks it. After a stall in between, another process may lead.
func TestMarkThatWasDecidedBeforeAStallIsDecidedAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Light: true})
	clock := &skippingClock{}
	e := lead(t, c, engine.Config{Clock: clock})
	e.proxy.Inject(rig.Fault{Match: g.write, Times: 1, BeforeReply: func() { clock.skipped.Add(int64(host.StallTime)) }})
	check(t, e.shrink(t.Context(), g, g.first[1]))
	g.restsWith(g.first[0])

	requests := e.proxy.Requests(func(r rig.Request) bool { return g.anyWrite(r) || g.machineList(r) })
	next := requests[slices.IndexFunc(requests, applied(g.write))+1]
	equal(t, "the request after the stall", next.Verb, "list")
}

func TestLateDecrementOfAnAbandonedScaleDownCannotLand(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2})
	release := make(chan struct{})
	fault := e.proxy.Inject(rig.Fault{Match: g.writeOf(1), Hold: release})
	failsWith(t, e.shrinkUntil(g, g.first[1], func() { hit(t, fault) }), context.Canceled)
	equal(t, "marks when the call returns", marked(g.state()), nil)

	close(release)
	until(t, "the API server to turn the decrement down", func() bool {
		return !slices.ContainsFunc(e.proxy.Requests(g.writeOf(1)), func(r rig.Request) bool { return r.Status != http.StatusConflict })
	})
	g.restsWith(g.first...)
	g.went(2)
}

func TestScaleDownIsRefusedWhileAWorkingMachineWouldGoInstead(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2})
	markedByHand := g.machine(g.first[0])
	check(t, g.Cluster.Management.Patch(t.Context(), markedByHand, `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":"yes"}}}`))
	g.reports("Blocked", markedByHand.GetName(), "take that mark off")
	failsWith(t, e.shrink(t.Context(), g, g.first[1]), txn.ErrVictim, markedByHand.GetName(), "someone else's delete mark")
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)

	check(t, e.shrink(t.Context(), g, markedByHand.GetName()))
	g.restsWith(g.first[1])
}

func TestScaleDownWaitsOutARollout(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{NoHosts: true}})
	check(t, g.StartRollout(t.Context()))
	g.until("the rollout's new Machine", func(s rig.State) bool { return len(s.Machines) == 3 })
	eventually(t, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
		defer cancel()
		err := e.shrink(ctx, g, g.first[1])
		failsWith(t, err, nil)
		return says(err.Error(), "a rollout")
	})
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
}

func TestDecrementThatADeletingMachineAbsorbs(t *testing.T) {
	t.Parallel()
	for name, mayDelete := range map[string]bool{"the victim is deleted": true, "without the right it is unmarked": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, rig.Shared)
			g := newGroup(t, c, rig.GroupSpec{Replicas: 3, Cloud: rig.Cloud{Linger: true}})
			user := ""
			if !mayDelete {
				user = leastRights(t, c)
			}
			e := startEngine(t, c, user, engine.Config{})
			e.Lead(e.term)
			check(t, c.Management.Client.Delete(t.Context(), g.machine(g.first[0])))
			check(t, e.shrink(t.Context(), g, g.first[2]))
			g.until("the decrement to close", func(s rig.State) bool { return !s.Ledger.Busy() })
			g.SetCloud(rig.Cloud{})
			left := g.rests(2).Joined()
			equal(t, "the bystander is there", slices.Contains(left, g.first[1]), true)
			equal(t, "the victim is there", slices.Contains(left, g.first[2]), !mayDelete)
			if !mayDelete {
				g.reports(txn.VictimSurvived, g.first[2], "right to delete")
			}
			g.went(3, 2)
		})
	}
}

func TestLostBystanderIsReported(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2})
	g.settled()
	release := make(chan struct{})
	fault := e.proxy.Inject(rig.Fault{Match: g.writeOf(1), Hold: release})
	result := make(chan error, 1)
	go func() { result <- e.shrink(t.Context(), g, g.first[1]) }()
	hit(t, fault)
	// To the MachineSet controller this is the same as a cache that has missed the mark.
	check(t, g.Cluster.Management.Patch(t.Context(), g.machine(g.first[1]), `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":null}}}`))
	close(release)
	check(t, <-result)
	g.reports(txn.BystanderLost)
	equal(t, "the victim is there", slices.Contains(g.rests(1).Joined(), g.first[1]), false)
}

func TestRemovalOfAMachineThatHasJoinedMeanwhileIsRefused(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 1})
	err := e.Shrink(t.Context(), g.ID, planner.Victim{Name: g.first[0], Unjoined: true})
	failsWith(t, err, txn.ErrVictim, "has joined")
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
}
