package machineapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Family is a group with all that it owns, and what else bears on it.
type Family struct {
	Group *Scalable
	// Sets holds the group's MachineSets, or the group itself if it is one.
	Sets     []*Scalable
	Machines []*Machine

	// Cluster is nil if it is unknown.
	Cluster *Cluster
	// HealthChecks are those of the group's namespace, unless HealthChecksHidden says that they cannot be read.
	HealthChecks       []*HealthCheck
	HealthChecksHidden bool

	// hidden counts the Machines that stand-ins have replaced.
	hidden int
}

// State sums up the family for a decision. The Machines are in the order of f.Machines.
func (f Family) State() (txn.Group, []txn.Machine) {
	g := f.Group
	state := txn.Group{
		Name: g.name, UID: string(g.UID), ResourceVersion: g.ResourceVersion, Generation: g.Generation,
		Replicas: g.Replicas, Min: g.Settings.Min, Max: g.Settings.Max,
		OtherWriter: g.otherWriter, Paused: g.paused, Resumed: g.resumed,
		Unusable: g.unusable, Misconfigured: cmp.Or(g.Settings.BadBounds, g.owned), NoShrink: f.noShrink(), CreateBlocked: g.createBlocked,
		Indiscriminate: g.indiscriminate,
	}
	state.Enrolled, state.Since = g.enrolled(), g.enrolment.Since
	if f.Cluster != nil && f.Cluster.paused {
		state.Paused = fmt.Sprintf("Cluster %s is paused", f.Cluster.Name)
	}
	if f.Cluster != nil && f.Cluster.disconnected || slices.ContainsFunc(f.Machines, func(m *Machine) bool { return m.disconnected }) {
		state.Blind = "Cluster API cannot reach the workload cluster"
	}
	state.Unlisted = f.unlisted(state.Blind)
	if g.observed < g.Generation {
		state.Lagging = "the " + string(g.Kind) + " controller has not yet seen the latest change"
	}
	if len(f.Sets) == 0 {
		return state, nil
	}

	r := f.rollout()
	state.Paused = cmp.Or(state.Paused, r.current.paused)
	state.CreateBlocked = cmp.Or(r.current.createBlocked, state.CreateBlocked)
	if state.Lagging == "" && !r.caughtUp(g.Replicas) {
		state.Lagging = fmt.Sprintf("MachineSet %s has not yet caught up with %d replicas", r.current.Name, g.Replicas)
	}
	if len(r.old) > 0 {
		var names []string
		for _, set := range r.old {
			names = append(names, set.Name)
		}
		state.Rollout = fmt.Sprintf("a rollout from MachineSet %s to %s is under way", strings.Join(names, ", "), r.current.Name)
	}

	machines := make([]txn.Machine, len(f.Machines))
	for i, m := range f.Machines {
		machines[i] = m.State
		machines[i].Donor = r.donor != nil && r.donor.UID == m.Set.UID
		machines[i].Outdated = m.Set != r.current.owner()
		machines[i].Exempt = cmp.Or(m.State.Exempt, r.notRefilled(m))
		machines[i].Covered = f.covered(m)
	}
	return state, machines
}

func (f Family) covered(m *Machine) string {
	if f.HealthChecksHidden {
		return "a MachineHealthCheck may cover it; grant list and watch on machinehealthchecks"
	}
	for _, h := range f.HealthChecks {
		if h.covers(f.Group.Cluster, m) {
			return "MachineHealthCheck " + h.Name + " covers it"
		}
	}
	return ""
}

// rollout is how a group's replicas are spread over its MachineSets.
type rollout struct {
	current *Scalable
	// old holds the other sets that still have replicas or Machines, the oldest first.
	old []*Scalable
	// donor is the set that the next decrement falls on, where that is sure although there are old sets.
	donor    *Scalable
	onDelete bool
	// live counts the Machines of the current set that are not deleting.
	live int32
}

func (f Family) rollout() rollout {
	r := rollout{onDelete: f.Group.onDelete}
	r.current = slices.MaxFunc(f.Sets, func(a, b *Scalable) int {
		return cmp.Or(cmp.Compare(a.revision, b.revision), cmp.Compare(a.Name, b.Name))
	})
	r.live = f.liveIn(r.current)
	for _, set := range f.Sets {
		if set != r.current && (set.Replicas > 0 || f.liveIn(set) > 0) {
			r.old = append(r.old, set)
		}
	}
	slices.SortFunc(r.old, func(a, b *Scalable) int { return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.Name, b.Name)) })
	// An OnDelete rollout may last for good. It takes a decrement from the oldest
	// set, once every old set has just the Machines that it should.
	if r.onDelete && len(r.old) > 0 && !slices.ContainsFunc(r.old, func(s *Scalable) bool { return s.Replicas != f.liveIn(s) || s.paused != "" }) {
		r.donor = r.old[0]
	}
	return r
}

func (f Family) liveIn(set *Scalable) (n int32) {
	for _, m := range f.Machines {
		if m.Set == set.owner() && !m.State.Deleting() {
			n++
		}
	}
	return n
}

func (r rollout) caughtUp(replicas int32) bool {
	sets := []*Scalable{r.current}
	if r.onDelete {
		sets = append(sets, r.old...)
	}
	for _, set := range sets {
		if replicas -= set.Replicas; set.observed < set.Generation {
			return false
		}
	}
	return replicas == 0
}

// notRefilled says why deleting m would not bring a Machine of the current template, or "".
func (r rollout) notRefilled(m *Machine) string {
	switch current := r.current.owner(); {
	case m.Set != current && !r.onDelete:
		return "it belongs to an old MachineSet, which the rollout removes"
	case slices.ContainsFunc(r.old, func(s *Scalable) bool { return s.owner() == m.Set && s.paused != "" }):
		return "its MachineSet is paused"
	case r.current.createsNothing:
		return "its MachineSet is set to create no Machines"
	case m.Set == current && r.live > r.current.Replicas:
		return "its MachineSet has more Machines than replicas"
	}
	return ""
}
