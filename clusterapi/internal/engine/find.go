package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
func (e *Engine) FindNode(providerID, nodeName string) (Location, error) {
	key := platform.ProviderKey(providerID)
	if pools := e.pools.lookup(byProviderID, key); len(pools) == 1 && e.selects(pools[0]) {
		f, _ := e.family(pools[0].ID())
		if f.Group != nil {
			for _, m := range f.WithInstances().Machines {
				if platform.ProviderKey(m.State.ProviderID) == key {
					return Location{Group: f.Group.ID(), Machine: m.Name}, nil
				}
			}
		}
	}
	return e.locate(e.machinesOf(providerID, nodeName))
}

// FindClaim returns the Machine that carries a claim, with the errors of [Engine.FindNode].
func (e *Engine) FindClaim(claim string) (Location, error) {
	return e.locate(e.machines.lookup(byClaim, claim))
}

// HasClaim asks the API server whether this Machine of the group carries a claim. It is for when the cache's no must not be acted on.
func (e *Engine) HasClaim(ctx context.Context, id machineapi.ID, machine, claim string) (bool, error) {
	live, err := e.api.Read(ctx, id, known{e.caches})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && slices.ContainsFunc(live.Machines, func(m *platform.Machine) bool { return m.Name == machine && m.State.Claim == claim }), err
}

// FindMachine returns the group of a Machine, with the errors of [Engine.FindNode].
func (e *Engine) FindMachine(namespace, name string) (Location, error) {
	if m := e.machines.get(namespace, name); m != nil {
		return e.locate([]*platform.Machine{m})
	}
	return Location{}, ErrNotFound
}

func (e *Engine) locate(machines []*platform.Machine) (Location, error) {
	var found []Location
	for _, m := range machines {
		id, owned := e.groupOf(m)
		if !owned {
			continue
		}
		if s := e.storeOf(id.Kind).get(id.Namespace, id.Name); s != nil && e.selects(s) {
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
