package platform

import (
	"cmp"
	"slices"
)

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
	// leaving counts the Machines of the other sets that are deleting, and that still take up a replica of the MachineDeployment.
	leaving int32
}

func (f GroupObjects) rollout() rollout {
	r := rollout{onDelete: f.Group.onDelete}
	r.current = slices.MaxFunc(f.Sets, func(a, b *Scalable) int {
		return cmp.Or(cmp.Compare(a.revision, b.revision), cmp.Compare(a.Name, b.Name))
	})
	r.live = f.liveIn(r.current)
	for _, set := range f.Sets {
		if set != r.current && (set.Replicas > 0 || f.liveIn(set) > 0) {
			r.old = append(r.old, set)
		}
		if set != r.current {
			r.leaving += max(0, f.countedIn(set)-max(set.Replicas, f.liveIn(set)))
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

func (f GroupObjects) liveIn(set *Scalable) (n int32) {
	for _, m := range f.Machines {
		if m.Set == set.owner() && !m.State.Deleting() {
			n++
		}
	}
	return n
}

// countedIn counts a MachineSet's Machines as its controller does.
func (f GroupObjects) countedIn(set *Scalable) (n int32) {
	for _, m := range f.Machines {
		if m.Set == set.owner() && (set.countsDeleting || !m.State.Deleting()) {
			n++
		}
	}
	return n
}

func (r rollout) caughtUp(replicas int32) bool {
	var total int32
	for _, set := range append([]*Scalable{r.current}, r.old...) {
		if total += set.Replicas; set.observed < set.Generation {
			return false
		}
	}
	if len(r.old) > 0 && !r.onDelete {
		// A rolling update has more or fewer replicas in all, within its surge and its unavailability.
		return r.current.Replicas <= replicas
	}
	return total <= replicas && total+r.leaving >= replicas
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
