package platform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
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

	// hidden counts the Machines that stand-ins have replaced.
	hidden int
}

// State sums up the family for a decision. The Machines are in the order of f.Machines.
func (f GroupObjects) State(now time.Time) (planner.Group, []planner.Machine) {
	g := f.Group
	state := planner.Group{
		Name: g.name, UID: string(g.UID), ResourceVersion: g.ResourceVersion, Generation: g.Generation,
		Replicas: g.Replicas, Min: g.Settings.Min, Max: g.Settings.Max,
		OtherWriter: g.otherWriter, Paused: cause.TODO(g.paused), Resumed: g.resumed,
		Unusable: cause.TODO(g.unusable), Misconfigured: cause.TODO(cmp.Or(g.Settings.BadBounds.String(), g.owned)), NoShrink: cause.TODO(f.noShrink()), CreateBlocked: g.createBlocked,
		RestoredBy: g.restoredBy, IsMachinePool: g.Kind == machineapi.MachinePool, CountsDeleting: g.countsDeleting && g.Kind != machineapi.MachinePool,
		MayRemoveWorkingFirst: g.ranking.indiscriminate || g.Kind == machineapi.MachinePool && g.Settings.removal != removeAny, JoinTimeout: f.joinTimeout(),
	}
	if f.ClustersHidden && g.hidesPause {
		const why = "scaletx cannot tell whether its Cluster is paused, as Cluster API before 1.9 sets no Paused condition; grant list and watch on clusters"
		if g.observed == 0 {
			state.Paused = cause.TODO(cmp.Or(state.Paused.String(), why)) // The group may only be too new to have a status.
		} else {
			state.Unusable = cause.TODO(cmp.Or(state.Unusable.String(), why))
		}
	}
	state.Enrolled, state.SinceEnrolment = g.enrolled(), g.enrolment.Since
	if f.Cluster != nil && f.Cluster.paused {
		state.Paused = cause.TODO(fmt.Sprintf("Cluster %s is paused", f.Cluster.Name))
	}
	if f.Cluster != nil && f.Cluster.disconnected || slices.ContainsFunc(f.Machines, func(m *Machine) bool { return m.disconnected }) {
		state.NodesUnreachable = cause.TODO("Cluster API cannot reach the workload cluster")
	}
	state.NeverAcksMarks = !state.IsMachinePool && slices.ContainsFunc(f.Machines, func(m *Machine) bool { return !m.AcksMarks })
	state.Unlisted = cause.TODO(f.unlisted(state.NodesUnreachable.String()))
	if g.observed < g.Generation {
		state.Lagging = cause.TODO("the " + string(g.Kind) + " controller has not yet seen the latest change")
	}
	if len(f.Sets) == 0 {
		return state, nil
	}

	r := f.rollout()
	state.Paused = cause.TODO(cmp.Or(state.Paused.String(), r.current.paused))
	state.CreateBlocked = cmp.Or(r.current.createBlocked, state.CreateBlocked)
	if !state.Lagging.Holds() && !r.caughtUp(g.Replicas) {
		state.Lagging = cause.TODO(fmt.Sprintf("MachineSet %s has not yet caught up with %d replicas", r.current.Name, g.Replicas))
	}
	state.Miscounted = !state.IsMachinePool && f.countedIn(r.current) != r.current.statusReplicas
	state.Stuck, state.NoShrink = cause.TODO(f.stuck(r.current)), cause.TODO(cmp.Or(state.NoShrink.String(), r.current.ranking.invalid))
	for _, set := range f.Sets {
		state.Oversized = state.Oversized || f.liveIn(set) > set.Replicas
		if set == r.current || slices.Contains(r.old, set) {
			state.MayRemoveWorkingFirst = state.MayRemoveWorkingFirst || set.ranking.indiscriminate
		}
	}
	if len(r.old) > 0 {
		state.RollingUpdate = !r.onDelete
		var names []string
		for _, set := range r.old {
			names = append(names, set.Name)
		}
		state.Rollout = cause.TODO(fmt.Sprintf("a rollout from MachineSet %s to %s is under way", strings.Join(names, ", "), r.current.Name))
	}

	machines := make([]planner.Machine, len(f.Machines))
	for i, m := range f.Machines {
		machines[i] = m.State
		machines[i].ClaimedByPreviousProvider = f.Group.labelled(m)
		machines[i].InShrinkingSet = r.donor != nil && r.donor.UID == m.Set.UID
		machines[i].Outdated = m.Set != r.current.owner()
		machines[i].Exempt = cause.TODO(cmp.Or(m.State.Exempt.String(), r.notRefilled(m)))
		machines[i].Covered = cause.TODO(f.covered(m))
		machines[i].AllowedUntil = f.allowedUntil(m)
		for _, set := range f.Sets {
			if tie := set.tie(m, now); tie != "" && m.Set == set.owner() {
				machines[i].Tie, machines[i].Rank = cause.TODO(tie), planner.RankMarked
			}
		}
	}
	return state, machines
}

// stuck says why a MachineSet's controller fails before it comes to making or removing Machines, or returns "".
func (f GroupObjects) stuck(set *Scalable) string {
	if set.Kind == machineapi.MachinePool {
		return ""
	}
	for _, m := range f.Machines {
		if m.Set == set.owner() && m.infraMissing && !m.State.Deleting() {
			return fmt.Sprintf("MachineSet %s makes and removes no Machine while the infrastructure object of Machine %s is missing", set.Name, m.Name)
		}
	}
	// A create that is refused ends each reconcile in an error too, but does not keep the controller from deleting.
	if set.erroring && f.countedIn(set) >= set.Replicas {
		return fmt.Sprintf("each reconcile of MachineSet %s ends in an error; see the log of its controller", set.Name)
	}
	return ""
}

// allowedUntil returns how long the MachineHealthChecks wait for a Machine's Node, or zero if that is no later than
// joinTimeout says. They count from when its instance was ready, which on bare metal can be long after its creation.
func (f GroupObjects) allowedUntil(m *Machine) (until time.Time) {
	if m.provisioned.IsZero() || f.Group.Settings.Waits.JoinTimeout != 0 {
		return until
	}
	for _, h := range f.HealthChecks {
		if end := m.provisioned.Add(h.startupTimeout); h.startupTimeout > 0 && end.After(until) && h.covers(f.Group.Cluster, m.labels) {
			until = end
		}
	}
	return until
}

// joinTimeout returns the longest time that the group, or a MachineHealthCheck that covers it, gives a new
// Machine to become a Node. It is zero if none says. Our own annotation speaks to us alone, so it wins.
func (f GroupObjects) joinTimeout() (longest time.Duration) {
	g := f.Group
	if own := g.Settings.Waits.JoinTimeout; own != 0 {
		return own
	}
	if option := g.Settings.Options.MaxNodeProvisionTime; option != nil {
		longest = *option
	}
	for _, h := range f.HealthChecks {
		if h.startupTimeout > longest && (h.covers(g.Cluster, g.templateLabels) ||
			slices.ContainsFunc(f.Machines, func(m *Machine) bool { return h.covers(g.Cluster, m.labels) })) {
			longest = h.startupTimeout
		}
	}
	return longest
}

func (f GroupObjects) covered(m *Machine) string {
	if f.HealthChecksHidden {
		return "a MachineHealthCheck may cover it; grant list and watch on machinehealthchecks"
	}
	for _, h := range f.HealthChecks {
		if h.covers(f.Group.Cluster, m.labels) {
			return "MachineHealthCheck " + h.Name + " covers it"
		}
	}
	return ""
}
