package planner

import (
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Replace returns the edit that has the platform make a Machine anew, or none if
// that Machine is already going.
func Replace(v View, victim Victim) ([]Edit, error) {
	p := newPlan(v, time.Time{})
	if err := p.frozen(); err != nil {
		return nil, err
	}
	m := p.byName[victim.Name]
	switch {
	case victim.lapsed(m):
		return nil, nil
	case m.Paused, m.InstanceOnly:
		return nil, fmt.Errorf("%w: %s is paused, or is not a Machine", txn.ErrVictim, m.Name)
	case m.Marked && p.choosing():
		// A controller that still sees the old count would replace it, and then have to choose among Machines with no mark.
		return nil, fmt.Errorf("%w yet: %s is marked, and %s", txn.ErrVictim, m.Name, surplus)
	}
	return []Edit{{Op: Delete, Machine: m.Name}}, nil
}
