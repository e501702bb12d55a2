package platform

import (
	"cmp"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// A MachinePool is scaled by its infrastructure provider, which may or may not
// look at the delete mark, and may not have Machines at all.

// WithInstances returns o with a placeholder for each instance in place of the Machines, if the group is a pool whose
// victims cannot be chosen. A placeholder is named by its provider ID, counts as working, and is never written to.
// So a rollback gives back only replicas that have no instance.
func (o GroupObjects) WithInstances() GroupObjects {
	if !o.cannotChooseVictims() {
		return o
	}
	o.replacedMachines = max(o.replacedMachines, o.live())
	o.Machines = nil
	for _, id := range o.Group.providerIDs {
		o.Machines = append(o.Machines, &Machine{
			Meta:  Meta{Namespace: o.Group.Namespace, Name: id},
			Set:   o.Group.asOwner(),
			State: planner.Machine{Name: id, ProviderID: id, Joined: true, InstanceOnly: true},
		})
	}
	return o
}

// cannotChooseVictims reports whether the group is a pool whose provider ignores delete marks, or that has no Machine to mark.
func (o GroupObjects) cannotChooseVictims() bool {
	if !o.Group.isPool() {
		return false
	}
	hasMachines := slices.ContainsFunc(o.Machines, func(m *Machine) bool { return !m.State.InstanceOnly })
	return o.Group.Settings.Removal() != groupconfig.RemoveMarked || len(o.Group.providerIDs) > 0 && !hasMachines
}

func (o GroupObjects) live() (n int) {
	for _, m := range o.Machines {
		if !m.State.Deleting() {
			n++
		}
	}
	return n
}

// addPool adds what makes it unsafe to lower the replicas of a MachinePool. It needs state.NodesUnreachable.
func (o GroupObjects) addPool(state *planner.Group) {
	if o.Group.Settings.Removal() != groupconfig.RemoveAny {
		state.MayRemoveWorkingFirst = true
	}
	state.NoScaleDown = o.scaleDownRefused()
	// The platform also stops updating the list of instances when it cannot reach the workload cluster.
	state.Unlisted = cmp.Or(o.unlisted(), state.NodesUnreachable)
}

var (
	instancesUnlisted = cause.New("the MachinePool has instances that cannot be chosen, and its provider could remove a working one")
	poolNotReady      = cause.Define("the MachinePool's provider does not report it as ready, so %s is not updating its list of instances; mend what that provider reports")
)

// unlisted says why a pool may have instances that we do not see.
func (o GroupObjects) unlisted() cause.Cause {
	g := o.Group
	switch {
	case max(len(g.providerIDs), int(g.status.replicas), o.replacedMachines) > o.live():
		return instancesUnlisted
	case !g.status.provisioned:
		return poolNotReady.With(g.controller.platform)
	}
	return cause.Cause{}
}

var (
	scaleDownOff   = cause.New("the annotation " + groupconfig.ScaleDownAnnotation + ` is "off"`)
	mayRemoveOther = cause.New("the MachinePool's provider could remove another node than the one that was drained; set the annotation " + groupconfig.ScaleDownAnnotation +
		` to "marked" if the pool has Machines and its provider honours their delete mark, to "any" to accept that, or to "off"`)
)

// scaleDownRefused says why a pool may not lose a working replica.
func (o GroupObjects) scaleDownRefused() cause.Cause {
	settings := &o.Group.Settings
	switch {
	case !o.cannotChooseVictims() || settings.Removal() == groupconfig.RemoveAny:
		return cause.Cause{}
	case settings.ScaleDownOff():
		return scaleDownOff
	}
	return mayRemoveOther
}
