package engine

import (
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Location is where a Machine belongs.
type Location struct {
	Group   machineapi.ID
	Machine string
}

// FindNode returns the Machine behind a Node. Either argument may be empty. The
// error is [ErrNotFound] if no selected group has it, and [ErrAmbiguous] if two could.
func (r *Reader) FindNode(providerID, nodeName string) (Location, error) {
	key := platform.ProviderKey(providerID)
	if pools := r.cache.PoolsOfInstance(providerID); len(pools) == 1 && r.scope.selects(pools[0]) {
		objects, _ := r.cache.Objects(pools[0].ID())
		if objects.Group != nil {
			for _, m := range objects.WithInstances().Machines {
				if platform.ProviderKey(m.State.ProviderID) == key {
					return Location{Group: objects.Group.ID(), Machine: m.Name}, nil
				}
			}
		}
	}
	return r.locate(r.cache.MachinesOfNode(providerID, nodeName))
}

// FindClaim returns the Machine that carries a claim, with the errors of [Reader.FindNode].
func (r *Reader) FindClaim(claim string) (Location, error) {
	return r.locate(r.cache.MachinesOfClaim(claim))
}

// FindMachine returns the group of a Machine, with the errors of [Reader.FindNode].
func (r *Reader) FindMachine(namespace, name string) (Location, error) {
	if m := r.cache.Machine(namespace, name); m != nil {
		return r.locate([]*platform.Machine{m})
	}
	return Location{}, ErrNotFound
}

func (r *Reader) locate(machines []*platform.Machine) (Location, error) {
	var found []Location
	for _, m := range machines {
		id, owned := r.cache.GroupOf(m)
		if !owned {
			continue
		}
		if s := r.cache.Scalable(id); s != nil && r.scope.selects(s) {
			found = append(found, Location{Group: id, Machine: m.Name})
		}
	}
	switch len(found) {
	case 0:
		return Location{}, ErrNotFound
	case 1:
		return found[0], nil
	}
	return Location{}, fmt.Errorf("%w: %s of %s, and %s of %s", ErrAmbiguous, found[0].Machine, found[0].Group, found[1].Machine, found[1].Group)
}
