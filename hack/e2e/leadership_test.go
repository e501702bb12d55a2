package e2e

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestWriteStopsWhenTheLeadIsLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Light: true})
	e := startEngine(t, c, "", engine.Config{})
	term, resign := context.WithCancel(e.term)
	defer resign()
	e.Lead(term)
	e.proxy.Inject(rig.Fault{Match: g.machineList, BeforeReply: resign})
	failsWith(t, e.Replace(t.Context(), g.ID, planner.Victim{Name: g.first[0]}), engine.ErrNotLeader)
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
}

func TestLeaderThatWakesBesideItsSuccessorUndoesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Light: true})
	old := launch(t, c)
	old.loop()
	old.Signal(syscall.SIGSTOP)
	stopped := time.Now()
	until(t, "the stall to outlast a lease", func() bool { return time.Since(stopped) > host.ResignTime })

	// The successor's scale-down stays open, for which the old leader has no request.
	successor := lead(t, c, autoscaler.EngineConfig(engine.Config{}, time.Hour))
	held := successor.proxy.Inject(rig.Fault{Match: g.writeOf(1), Refuse: 409})
	result := make(chan error, 1)
	go func() { result <- successor.shrink(t.Context(), g, g.first[1]) }()
	g.until("the mark", func(s rig.State) bool { return len(marked(s)) == 1 })
	before := len(old.proxy.Requests(g.anyWrite))
	old.Signal(syscall.SIGCONT)
	ctx, cancel := context.WithTimeout(t.Context(), host.ResignTime/3)
	defer cancel()
	failsWith(t, old.increaseIn(ctx, g, 1), nil)
	old.Kill() // Leader election would.
	equal(t, "the old leader's writes", len(old.proxy.Requests(g.anyWrite)), before)

	held.Stop()
	check(t, <-result)
	g.restsWith(g.first[0])
}

// Cluster API before 1.9 serves v1beta1, and has no Paused condition.
func TestClusterThatMayBePausedGetsNoWrite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{})
	user := leastRights(t, c)
	g.settled()
	check(t, c.SetPaused(t.Context(), true))
	e := startEngine(t, c, user, engine.Config{API: machineapi.Choice{Version: "v1beta1"}}, replaceInReplies(`"type":"Paused"`, `"type":"Absent"`))
	e.Lead(e.term)
	_, err := e.Grow(t.Context(), g.ID, 1)
	failsWith(t, err, txn.ErrUnusable, "grant list and watch on clusters")
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
}

func TestStatusWriterThatGetsInBeforeEveryWriteShutsNoneOut(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Light: true})
	var count atomic.Int32
	e.proxy.Inject(rig.Fault{Match: func(r rig.Request) bool {
		if g.write(r) {
			patch := fmt.Appendf(nil, `{"status":{"upToDateReplicas":%d}}`, 100+count.Add(1))
			if err := g.Cluster.Management.Client.Status().Patch(t.Context(), g.Object(), client.RawPatch(types.MergePatchType, patch)); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		}
		return false
	}})
	e.grow(g, 1)
	check(t, e.shrink(t.Context(), g, g.rests(1).Joined()[0]))
	g.restsWith()
	g.went(0, 1, 0)
	equal(t, "updates that landed", len(e.proxy.Requests(applied(func(r rig.Request) bool { return g.write(r) && r.Verb == "update" }))), 0)
}
