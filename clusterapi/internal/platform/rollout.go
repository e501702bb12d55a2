package platform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// rollout is how a group's replicas are spread over its MachineSets. A group that is at rest has no old ones.
type rollout struct {
	// current is the set of the latest template.
	current *Scalable
	// old holds the other sets that still have replicas or Machines, the oldest first.
	old []*Scalable
	// shrinksNext is the set that the next decrement falls on, where that is sure although there are old sets.
	shrinksNext *Scalable
	onDelete    bool
	// live counts the Machines of the current set that are not deleting.
	live int32
	// leaving counts the Machines of the other sets that are deleting, and that still take up a replica of the MachineDeployment.
	leaving int32
}

func (o GroupObjects) rollout() rollout {
	r := rollout{onDelete: o.Group.controller.onDelete}
	r.current = currentSet(o.Sets)
	r.live = o.liveIn(r.current)
	for _, set := range o.Sets {
		if set == r.current {
			continue
		}
		live := o.liveIn(set)
		if set.Replicas > 0 || live > 0 {
			r.old = append(r.old, set)
		}
		r.leaving += max(0, o.countedIn(set)-max(set.Replicas, live))
	}
	slices.SortFunc(r.old, func(a, b *Scalable) int {
		return cmp.Or(a.asSet.created.Compare(b.asSet.created), cmp.Compare(a.Name, b.Name))
	})
	// An OnDelete rollout may last for good. It takes a decrement from the oldest
	// set, once every old set has just the Machines that it should.
	unsettled := func(set *Scalable) bool { return set.Replicas != o.liveIn(set) || set.pause.why.Holds() }
	if r.onDelete && len(r.old) > 0 && !slices.ContainsFunc(r.old, unsettled) {
		r.shrinksNext = r.old[0]
	}
	return r
}

// currentSet returns the one of a group's MachineSets that has its latest template. There must be at least one.
func currentSet(sets []*Scalable) *Scalable {
	return slices.MaxFunc(sets, func(a, b *Scalable) int {
		return cmp.Or(cmp.Compare(a.asSet.revision, b.asSet.revision), cmp.Compare(a.Name, b.Name))
	})
}

// IsOutdated reports whether the Machine is in another than the current one of these MachineSets, which are its group's.
func (m *Machine) IsOutdated(sets []*Scalable) bool {
	return len(sets) > 0 && m.Set != currentSet(sets).asOwner()
}

var (
	setLags         = cause.Define("MachineSet %s has not yet caught up with %s replicas")
	rolloutUnderWay = cause.Define("a rollout from MachineSet %s to %s is under way")
)

// addRollout adds what the group's MachineSets show together.
func (o GroupObjects) addRollout(state *planner.Group, r rollout) {
	if replicas := o.Group.Replicas; !state.Lagging.Holds() && !r.caughtUp(replicas) {
		state.Lagging = setLags.With(r.current.Name, strconv.Itoa(int(replicas)))
	}
	for _, set := range o.Sets {
		if o.liveIn(set) > set.Replicas {
			state.Oversized = true
		}
		inUse := set == r.current || slices.Contains(r.old, set)
		if inUse && set.controller.ranking.MayRemoveWorkingFirst {
			state.MayRemoveWorkingFirst = true
		}
	}
	if len(r.old) == 0 {
		return
	}
	var names []string
	for _, set := range r.old {
		names = append(names, set.Name)
	}
	state.Rollout = rolloutUnderWay.With(strings.Join(names, ", "), r.current.Name)
	state.RollingUpdate = !r.onDelete
}

// liveIn counts a MachineSet's Machines that are not deleting.
func (o GroupObjects) liveIn(set *Scalable) (n int32) {
	for _, m := range o.Machines {
		if m.Set == set.asOwner() && !m.State.Deleting() {
			n++
		}
	}
	return n
}

// countedIn counts a MachineSet's Machines as its controller does.
func (o GroupObjects) countedIn(set *Scalable) (n int32) {
	for _, m := range o.Machines {
		if m.Set == set.asOwner() && (set.controller.countsDeleting || !m.State.Deleting()) {
			n++
		}
	}
	return n
}

// caughtUp reports whether the group's replica count has reached its MachineSets, and their controller has seen it.
func (r rollout) caughtUp(replicas int32) bool {
	if r.current.controllerLags() || slices.ContainsFunc(r.old, (*Scalable).controllerLags) {
		return false
	}
	if len(r.old) > 0 && !r.onDelete {
		// A rolling update has more or fewer replicas in all, within its surge and its unavailability.
		return r.current.Replicas <= replicas
	}
	total := r.current.Replicas
	for _, set := range r.old {
		total += set.Replicas
	}
	return total <= replicas && total+r.leaving >= replicas
}

var (
	inOldSet          = cause.New("it belongs to an old MachineSet, which the rollout removes")
	setPaused         = cause.New("its MachineSet is paused")
	setCreatesNothing = cause.New("its MachineSet is set to create no Machines")
	setOversized      = cause.New("its MachineSet has more Machines than replicas")
)

// notRefilled says why deleting m would not bring a Machine of the current template.
func (r rollout) notRefilled(m *Machine) cause.Cause {
	inCurrent := m.Set == r.current.asOwner()
	switch {
	case !inCurrent && !r.onDelete:
		return inOldSet
	case slices.ContainsFunc(r.old, func(set *Scalable) bool { return set.asOwner() == m.Set && set.pause.why.Holds() }):
		return setPaused
	case r.current.controller.createsNothing:
		return setCreatesNothing
	case inCurrent && r.live > r.current.Replicas:
		return setOversized
	}
	return cause.Cause{}
}
