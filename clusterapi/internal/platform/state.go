package platform

import (
	"cmp"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// GroupObjects is a group with all that it owns, and what else bears on it.
type GroupObjects struct {
	Group *Scalable
	// Sets holds the group's MachineSets, or the group itself if it is one.
	Sets     []*Scalable
	Machines []*Machine

	// Cluster is nil if it is unknown, as it is when ClustersHidden says that Clusters cannot be read.
	Cluster        *Cluster
	ClustersHidden bool
	// HealthChecks are those of the group's namespace, unless HealthChecksHidden says that they cannot be read.
	HealthChecks       []*HealthCheck
	HealthChecksHidden bool

	// replacedMachines counts the live Machines that [GroupObjects.WithInstances] has left out.
	replacedMachines int
}

// State sums up the objects as the planner's input. The Machines are in the order of o.Machines.
func (o GroupObjects) State(now time.Time) (planner.Group, []planner.Machine) {
	state := o.Group.ownState()
	state.JoinTimeout = o.joinTimeout()
	o.addCluster(&state)
	if o.Group.isPool() {
		o.addPool(&state)
	} else {
		state.NeverAcksMarks = slices.ContainsFunc(o.Machines, func(m *Machine) bool { return !m.AcksMarks })
	}
	if len(o.Sets) == 0 {
		return state, nil
	}
	r := o.rollout()
	o.addCurrentSet(&state, r.current)
	o.addRollout(&state, r)
	machines := make([]planner.Machine, len(o.Machines))
	for i, m := range o.Machines {
		o.setMachineState(&machines[i], m, r, now)
	}
	return state, machines
}

var controllerLags = cause.Define("the %s controller has not yet seen the latest change")

// ownState is what the group's own object shows.
func (s *Scalable) ownState() planner.Group {
	state := planner.Group{
		Name:            s.idText,
		UID:             string(s.UID),
		ResourceVersion: s.ResourceVersion,
		Generation:      s.Generation,
		Replicas:        s.Replicas,
		Min:             s.Settings.Min,
		Max:             s.Settings.Max,
		AllOrNothing:    s.Settings.AllOrNothing,
		IsMachinePool:   s.isPool(),
		CountsDeleting:  s.controller.countsDeleting && !s.isPool(),
		OtherWriter:     s.otherWriter(),
		Relay:           s.relay.state,
		RestoredBy:      s.ledger.restoredBy,
		Paused:          s.pause.why,
		Resumed:         s.pause.ended,
		Unusable:        s.unusable,
		Misconfigured:   cmp.Or(s.Settings.BadBounds, s.replicaOwner.inCharge),
		CreateBlocked:   s.status.createBlocked,
		Enrolled:        s.enrolled(),
		SinceEnrolment:  s.enrolment.Since,

		MayRemoveWorkingFirst: s.controller.ranking.MayRemoveWorkingFirst,
	}
	if s.controllerLags() {
		state.Lagging = controllerLags.With(string(s.Kind))
	}
	return state
}

var (
	clusterPaused    = cause.Define("Cluster %s is paused")
	nodesUnreachable = cause.Define("%s cannot reach the workload cluster")
)

// addCluster adds whether the group's Cluster is paused, and whether the platform can reach its Nodes.
func (o GroupObjects) addCluster(state *planner.Group) {
	g := o.Group
	if o.ClustersHidden {
		if g.status.observed == 0 {
			state.Paused = cmp.Or(state.Paused, g.pause.hidden) // The group may only be too new to have a status.
		} else {
			state.Unusable = cmp.Or(state.Unusable, g.pause.hidden)
		}
	}
	if o.Cluster != nil && o.Cluster.paused {
		state.Paused = clusterPaused.With(o.Cluster.Name)
	}
	if o.Cluster != nil && o.Cluster.disconnected || slices.ContainsFunc(o.Machines, func(m *Machine) bool { return m.disconnected }) {
		state.NodesUnreachable = nodesUnreachable.With(g.controller.platform)
	}
}

// addCurrentSet adds what keeps the MachineSet of the latest template from making or removing Machines.
func (o GroupObjects) addCurrentSet(state *planner.Group, current *Scalable) {
	state.Paused = cmp.Or(state.Paused, current.pause.why)
	state.CreateBlocked = cmp.Or(current.status.createBlocked, state.CreateBlocked)
	state.NoScaleDown = cmp.Or(state.NoScaleDown, current.controller.ranking.Invalid)
	state.Miscounted = !o.Group.isPool() && o.countedIn(current) != current.status.replicas
	state.Stuck = o.stuck(current)
}

var (
	infraMissing   = cause.Define("MachineSet %s makes and removes no Machine while the infrastructure object of Machine %s is missing")
	reconcileFails = cause.Define("each reconcile of MachineSet %s ends in an error; see the log of its controller")
)

// stuck says why a MachineSet's controller fails before it comes to making or removing Machines.
func (o GroupObjects) stuck(set *Scalable) cause.Cause {
	if set.isPool() {
		return cause.Cause{}
	}
	for _, m := range o.Machines {
		if m.Set == set.asOwner() && m.infraMissing && !m.State.Deleting() {
			return infraMissing.With(set.Name, m.Name)
		}
	}
	// A create that is refused ends each reconcile in an error too, but does not keep the controller from deleting.
	if set.status.erroring && o.countedIn(set) >= set.Replicas {
		return reconcileFails.With(set.Name)
	}
	return cause.Cause{}
}

// setMachineState copies a Machine's own state, and adds what the other objects say of it.
func (o GroupObjects) setMachineState(state *planner.Machine, m *Machine, r rollout, now time.Time) {
	*state = m.State
	state.ClaimedByPreviousProvider = o.Group.claimedByPreviousProvider(m)
	state.InShrinkingSet = r.shrinksNext != nil && r.shrinksNext.UID == m.Set.UID
	state.Outdated = m.IsOutdated(o.Sets)
	state.NotRefilled = r.notRefilled(m)
	state.Covered = o.covered(m)
	state.AllowedUntil = o.allowedUntil(m)
	for _, set := range o.Sets {
		ranking := &set.controller.ranking
		tiesByAge := ranking.TiesAfter != 0 && now.Sub(m.State.Created) >= ranking.TiesAfter
		tiesByHealth := ranking.UnhealthyTie && m.State.Rank == rankUnhealthy
		if (tiesByAge || tiesByHealth) && m.Set == set.asOwner() {
			state.Tie = ranking.Tie.With(set.Name)
			state.Rank = planner.RankMarked
		}
	}
}
