package platform

import (
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// A MachinePool is scaled by its infrastructure provider, which may or may not
// look at the delete mark, and may not have Machines at all.

// honourMarks lists the kinds of pool that are known to remove the marked Machine.
var honourMarks = []string{"DockerMachinePool", "DevMachinePool"}

// removal is how a pool loses a replica.
type removal int

const (
	removeMarked removal = iota
	removeNone
	removeAny
	// removeOff is removeNone, by the user's choice.
	removeOff
)

// ScaleDownOff reports whether the user has chosen that a MachinePool only grows.
func (s Settings) ScaleDownOff() bool { return s.removal == removeOff }

func parseRemoval(r *annotationReader, wire wireTemplate) removal {
	choice := read(r, scaleDownAnnotation, `write "marked", "any" or "off"`, func(text string) (removal, bool) {
		choice, ok := map[string]removal{"marked": removeMarked, "any": removeAny, "off": removeOff}[strings.ToLower(text)]
		return choice, ok
	})
	switch {
	case choice != nil:
		return *choice
	case slices.Contains(honourMarks, wire.Spec.InfrastructureRef.Kind):
		return removeMarked
	}
	return removeNone
}

// WithInstances returns f with stand-ins for the instances of a pool whose
// victims cannot be chosen. A stand-in is named by its provider ID, counts as
// working, and takes no write. So a rollback gives back only replicas with no instance.
func (f GroupObjects) WithInstances() GroupObjects {
	if !f.untargeted() {
		return f
	}
	f.hidden, f.Machines = max(f.hidden, f.live()), nil
	for _, id := range f.Group.providerIDs {
		f.Machines = append(f.Machines, &Machine{
			Meta: Meta{Namespace: f.Group.Namespace, Name: id}, Set: f.Group.owner(),
			State: planner.Machine{Name: id, ProviderID: id, Joined: true, InstanceOnly: true},
		})
	}
	return f
}

func (f GroupObjects) untargeted() bool {
	machineless := len(f.Group.providerIDs) > 0 && !slices.ContainsFunc(f.Machines, func(m *Machine) bool { return !m.State.InstanceOnly })
	return f.Group.Kind == machineapi.MachinePool && (f.Group.Settings.removal != removeMarked || machineless)
}

func (f GroupObjects) live() (n int) {
	for _, m := range f.Machines {
		if !m.State.Deleting() {
			n++
		}
	}
	return n
}

// unlisted says why a pool may have instances that we do not see, or "". Cluster
// API stops updating the list when it cannot reach the workload cluster, and while the pool is not ready.
func (f GroupObjects) unlisted(blind string) string {
	switch g := f.Group; {
	case g.Kind != machineapi.MachinePool:
		return ""
	case max(len(g.providerIDs), int(g.statusReplicas), f.hidden) > f.live():
		return "the MachinePool has instances that cannot be chosen, and its provider could remove a working one"
	case !g.provisioned:
		return "the MachinePool's provider does not report it as ready, so Cluster API is not updating its list of instances; mend what that provider reports"
	}
	return blind
}

// noShrink says why the group may not lose a working replica, or "".
func (f GroupObjects) noShrink() string {
	if !f.untargeted() || f.Group.Settings.removal == removeAny {
		return ""
	}
	if f.Group.Settings.ScaleDownOff() {
		return "the annotation " + scaleDownAnnotation + ` is "off"`
	}
	return "the MachinePool's provider could remove another node than the one that was drained; set the annotation " + scaleDownAnnotation +
		` to "marked" if the pool has Machines and its provider honours their delete mark, to "any" to accept that, or to "off"`
}

// ProviderIDs returns the instances of a MachinePool.
func (s *Scalable) ProviderIDs() []string { return s.providerIDs }
