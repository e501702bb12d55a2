package planner

import (
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Replace returns the edit that has the platform make a Machine anew, or none if that Machine is already going.
func Replace(v View, victim Victim) ([]Edit, error) {
	if err := v.frozen(); err != nil {
		return nil, err
	}
	m := indexMachines(&v).byName[victim.Name]
	stored := newDraft(&v, &clock{})
	switch {
	case victim.lapsed(m):
		return nil, nil
	case !m.writable():
		return nil, fmt.Errorf("%w: %s is paused, or is not a Machine", txn.ErrVictim, m.Name)
	case m.HasDeleteMark && stored.platformMayBeChoosing():
		// Say that the count was just lowered for this Machine, and that the MachineSet controller still sees the old one.
		// If we deleted the Machine, that controller would replace it, and then have to choose among Machines with no mark.
		return nil, fmt.Errorf("%w yet: %s is marked, and %s", txn.ErrVictim, m.Name, surplus)
	}
	return []Edit{{Op: Delete, Machine: m.Name}}, nil
}
