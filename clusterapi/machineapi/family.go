package machineapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Family is a group with all that it owns.
type Family struct {
	Group *Scalable
	// Sets holds the group's MachineSets, or the group itself if it is one.
	Sets     []*Scalable
	Machines []*Machine
	// Cluster is nil if it is unknown.
	Cluster *Cluster
}

// State sums up the family for a decision.
func (f Family) State() txn.Group {
	g := f.Group
	state := txn.Group{
		Name: g.ID().String(), UID: string(g.UID), ResourceVersion: g.ResourceVersion, Generation: g.Generation,
		Replicas: g.Replicas, Min: g.Settings.Min, Max: g.Settings.Max,
		OtherWriter: g.otherWriter, Paused: g.paused, Resumed: g.resumed,
		Unusable: g.unusable, Misconfigured: g.Settings.BadBounds, CreateBlocked: g.createBlocked,
	}
	if f.Cluster != nil && f.Cluster.Paused {
		state.Paused = fmt.Sprintf("Cluster %s is paused", f.Cluster.Name)
	}
	if g.observed < g.Generation {
		state.Lagging = fmt.Sprintf("the %s controller has not yet seen the latest change", g.Kind)
	}
	if len(f.Sets) == 0 {
		return state
	}

	current := slices.MaxFunc(f.Sets, func(a, b *Scalable) int {
		return cmp.Or(cmp.Compare(a.revision, b.revision), cmp.Compare(a.Name, b.Name))
	})
	state.Paused = cmp.Or(state.Paused, current.paused)
	state.CreateBlocked = cmp.Or(current.createBlocked, state.CreateBlocked)
	if current.Replicas != g.Replicas || current.observed < current.Generation {
		state.Lagging = cmp.Or(state.Lagging, fmt.Sprintf("MachineSet %s has not yet caught up with %d replicas", current.Name, g.Replicas))
	}
	var old []string
	for _, set := range f.Sets {
		// Machines that are already deleting cannot be picked again.
		holds := func(m *Machine) bool { return m.Set.UID == set.UID && !m.State.Deleting() }
		if set != current && (set.Replicas > 0 || slices.ContainsFunc(f.Machines, holds)) {
			old = append(old, set.Name)
		}
	}
	if len(old) > 0 {
		slices.Sort(old)
		state.Rollout = fmt.Sprintf("a rollout from MachineSet %s to %s is under way", strings.Join(old, ", "), current.Name)
	}
	return state
}
