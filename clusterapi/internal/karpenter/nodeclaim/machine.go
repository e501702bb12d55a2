package nodeclaim

import (
	"cmp"
	"slices"
	"strings"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Finder is the part of the engine that looks up groups and Machines in its cache.
type Finder interface {
	Group(id machineapi.ID) (engine.Group, bool)
	FindMachine(namespace, name string) (engine.Location, error)
	FindNode(providerID, nodeName string) (engine.Location, error)
}

// MachineKey returns namespace/name of a group's Machine, as a claim's annotations spell it.
func MachineKey(group machineapi.ID, machine string) string {
	return group.Namespace + "/" + machine
}

// MachineName returns the Machine that a claim's annotations name. The name is empty if there is none.
func MachineName(claim *karpv1.NodeClaim) (namespace, name string) {
	annotations := claim.Annotations
	key := cmp.Or(annotations[MachineAnnotation], annotations[AdoptAnnotation], annotations[LegacyMachineAnnotation])
	namespace, name, _ = strings.Cut(key, "/")
	return namespace, name
}

// Locate finds a launched claim's Machine. It goes by the provider ID only if the claim names no
// Machine, because on bare metal the next Machine on the same host gets the same provider ID.
func Locate(finder Finder, claim *karpv1.NodeClaim) (engine.Location, error) {
	if namespace, name := MachineName(claim); name != "" {
		return finder.FindMachine(namespace, name)
	}
	return finder.FindNode(claim.Status.ProviderID, "")
}

// Owns reports whether the Machine that [Locate] has found is still the claim's, and not a later Machine of the same name.
func Owns(claim *karpv1.NodeClaim, machine engine.Machine) bool {
	if machine.Claim == string(claim.UID) {
		return true
	}
	return machine.Claim == "" && SameProviderID(claim, machine)
}

// SameProviderID reports whether a claim and a Machine stand for the same instance.
func SameProviderID(claim *karpv1.NodeClaim, machine engine.Machine) bool {
	return platform.ProviderKey(machine.ProviderID) == platform.ProviderKey(claim.Status.ProviderID)
}

// MachineAt returns the Machine at a location with its group, and whether the cache has it.
func MachineAt(finder Finder, at engine.Location) (*engine.Group, engine.Machine, bool) {
	group, _ := finder.Group(at.Group)
	machine, found := MachineIn(&group, at.Machine)
	return &group, machine, found
}

// MachineIn returns a group's Machine by name. A nil group has none.
func MachineIn(group *engine.Group, name string) (engine.Machine, bool) {
	if group == nil {
		return engine.Machine{}, false
	}
	i, found := slices.BinarySearchFunc(group.Machines, name, func(m engine.Machine, name string) int { return cmp.Compare(m.Name, name) })
	if !found {
		return engine.Machine{}, false
	}
	return group.Machines[i], true
}
