package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// group is what this process keeps for one node group. Losing any of it only
// restarts a wait or fails a call; the ledger has the rest.
type group struct {
	engine *Engine
	id     machineapi.ID
	// called is set by the first call for the group, and heir by Clean.
	called, heir atomic.Bool
	// ours is set while the group is selected, and after that until the transactions that were open have closed.
	ours atomic.Bool

	// turn has a token, which is taken while a step is worked out and carried out. It guards the next six.
	turn        chan struct{}
	unconfirmed *unconfirmed
	reported    []string
	refused     string
	choresAfter time.Time
	failures    int
	// busy counts the writes in a row that a status writer has shut out.
	busy int

	mu        sync.Mutex
	calls     map[string]*call
	sequence  int
	dirty     bool
	working   bool
	retired   bool
	wake      time.Time
	stopTimer func() bool
	interrupt context.CancelFunc
	// obstacle is the latest reason that a call has had to wait.
	obstacle string
	// doubted is the last write to the group that got no clear answer, and unmarking holds such writes that take a mark off a Machine.
	doubted   lateWrite
	unmarking []lateWrite

	expected  expectations
	sightings map[string]sighting
	// sizes are those of the last cached and the last fresh view.
	sizes            [fresh + 1]size
	resized, demoted time.Time
	vacated          time.Time
	paused           bool
	resumed          time.Time
	blind            bool
	sighted          time.Time
	inherited        time.Time
	deleteDenied     time.Time
}

// deleteRetry is how long a refusal to delete Machines is taken to last.
const deleteRetry = 10 * time.Minute

func newGroup(e *Engine, id machineapi.ID) *group {
	g := &group{engine: e, id: id, turn: make(chan struct{}, 1), calls: map[string]*call{}}
	g.endTurn()
	return g
}

func (g *group) endTurn() { g.turn <- struct{}{} }

func (g *group) now() time.Time { return g.engine.host.Now() }

func (g *group) inherit(s *platform.Scalable) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.Ledger().Busy() {
		g.inherited, g.demoted = g.now(), g.now()
	}
}

// retire ends a group that has no calls, and reports whether it did.
func (g *group) retire() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.retired = len(g.calls) == 0
	return g.retired
}

// view adds to a family what this process knows. But for a glance, it also returns the calls
// behind the view's requests, as answers must go to those and not to later ones.
func (g *group) view(f platform.GroupObjects, nodes *store[*node], from source) (planner.View, map[string]*call) {
	e, now := g.engine, g.now()
	f = f.WithInstances()
	f.Cluster, f.ClustersHidden = e.clusters.get(g.id.Namespace, f.Group.Cluster), e.clustersHidden
	f.HealthChecks, f.HealthChecksHidden = e.healthChecks.lookup(byNamespace, g.id.Namespace), e.healthChecksHidden
	v := planner.View{Ledger: f.Group.Ledger()}
	v.Group, v.Machines = f.State(now)
	v.Group.MaybeOtherCluster = cause.TODO(e.unseen(f.Group, v.Machines))
	if target := e.config.Target; target != nil {
		v.Group.Min, v.Group.Max = max(v.Group.Min, *target), min(v.Group.Max, *target)
	}
	for i, m := range f.Machines {
		infra, _ := e.infraMachines.get(m.Namespace, m.Infrastructure)
		v.Machines[i].Fault, v.Machines[i].FaultSeen = m.FaultWith(infra)
		addNode(&v.Machines[i], m, nodeOf(nodes, m))
		v.Machines[i].Ready = v.Machines[i].Ready || mayHaveReadyNode(nodes, m)
	}
	if !v.Group.NodesUnreachable.Holds() && !f.Cluster.Connected() && elsewhere(v.Machines) {
		v.Group.NodesUnreachable = cause.TODO(e.whyNoNodes())
	}
	if !slices.IsSortedFunc(f.Machines, byName) {
		slices.SortFunc(v.Machines, func(a, b planner.Machine) int { return cmp.Compare(a.Name, b.Name) })
	}
	policy := e.config.Policy(f.Group.Settings.Options).Override(e.config.Waits).Override(f.Group.Settings.Waits)
	if e.config.OnDemand && e.config.Waits.JoinTimeout != 0 {
		v.Group.JoinTimeout = f.Group.Settings.Waits.JoinTimeout // Someone has typed a deadline for this one change.
	}
	policy.JoinTimeout = max(policy.JoinTimeout, v.Group.JoinTimeout)
	caller := e.config.Caller
	if !g.ours.Load() {
		caller = e.executor
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.paused && !v.Group.Paused.Holds() {
		g.resumed = now
	}
	if g.paused = v.Group.Paused.Holds(); g.resumed.After(v.Group.Resumed) {
		v.Group.Resumed = g.resumed
	}
	if v.Group.NodesUnreachable.Holds() {
		g.blind = true
	} else if g.blind {
		g.blind, g.sighted = false, now
	}
	if now.Before(g.sighted) {
		v.Group.NodesUnreachable = cause.TODO(unreachable)
	}
	var calls map[string]*call
	newID := "unwritten"
	if v.Requests = g.requests(); from != glance && len(g.calls) > 0 {
		calls = maps.Clone(g.calls)
	}
	if from == fresh {
		newID = e.newID()
	}
	g.see(&v, from, now)
	v.Process = planner.Process{
		Opened: slices.Clone(g.expected.opened), LastMachineGone: g.vacated,
		Caller: caller, TakesOver: g.heir.Load(), WritesOff: g.heir.Load(), Hold: e.config.HoldFailures, Policy: policy, NewID: newID,
		Recovery: max(e.config.Recovery, f.Group.Settings.Recovery), Reconnected: g.sighted,
		SkipsRecovery: e.config.OnDemand || !g.ours.Load() || !e.config.scales(f.Group) || e.foreign(f.Group),
		LastResized:   g.resized, LastUnmarked: g.lastDemotion(f, now), Inherited: g.inherited, CannotDelete: now.Before(g.deleteDenied.Add(deleteRetry)),
	}
	v.Process.ReplacesProvider = e.config.ReplacesProvider && !v.Process.SkipsRecovery
	return v, calls
}

// elsewhere reports whether Machines should have Nodes, and nobody sees a single one.
func elsewhere(machines []planner.Machine) bool {
	return slices.ContainsFunc(machines, func(m planner.Machine) bool { return m.Joined && !m.Deleting() && m.Fault.Class == "" }) &&
		!slices.ContainsFunc(machines, func(m planner.Machine) bool { return m.Ready || !m.NodeCreated.IsZero() })
}

// addNode adds what a Machine's Node says, if it has one.
func addNode(state *planner.Machine, m *platform.Machine, n *node) {
	if n == nil {
		if m.AcksMarks && state.Ready {
			state.MarkAck = planner.AckAwaited // The platform sees the Node, and our cache is behind.
		}
		return
	}
	state.Joined, state.Ready, state.Node, state.NodeCreated = true, state.Ready || n.ready, n.Name, n.public.Created
	// Both autoscalers match the Node's spelling, and some platforms give the Machine none.
	state.ProviderID = cmp.Or(n.providerID, state.ProviderID)
	if n.controlPlane {
		state.Exempt = cause.TODO("its Node is part of the control plane")
	}
	if state.Mark != "" && state.Mark == n.mark {
		state.MarkAck = planner.AckSeen
	} else if m.AcksMarks {
		state.MarkAck = planner.AckAwaited
	}
}
