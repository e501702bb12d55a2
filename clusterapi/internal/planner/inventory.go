package planner

import "slices"

// Inventory sorts a group's replicas into those that have a Machine, those that have none, and those that a scale-up
// still answers for.
type Inventory struct {
	// Live holds the Machines that are not deleting, and for which the count has not been lowered.
	Live []*Machine
	// Vacancies counts the replicas with no live Machine, in a scale-up or not.
	Vacancies int32
	// Pending holds the replicas of the ledger's scale-ups, open and owed.
	Pending []PendingReplica
	// Spare counts the pending replicas that were raised for claims, and that no claim in this process wants.
	Spare int32

	// settled counts the new Machines that have committed, for NewMachines.Settled.
	settled int32
}

// TakeInventory takes the inventory of a group as it is stored.
func TakeInventory(v View) Inventory {
	if v.superseded().Holds() {
		v.Ledger.ScaleUps = nil
	}
	inventory := inventoryOf(&v, &v.Ledger, v.Group.Replicas)
	if v.Ledger.NewMachines.Claims || v.sharedByClaims() != nil {
		inventory.Spare = countSpare(&v, inventory)
	}
	return inventory
}

func countSpare(v *View, inventory Inventory) int32 {
	spare := countIf(inventory.Pending, func(r PendingReplica) bool {
		return r.unclaimed() && !r.GivenUp() && !r.paused() && r.ScaleUp.Caller == v.Process.Caller
	})
	hasMachine := map[string]bool{}
	for _, m := range inventory.Live {
		hasMachine[m.Claim] = true
	}
	for _, claim := range v.Requests.Claims {
		if !hasMachine[claim.ID] && spare > 0 {
			spare--
		}
	}
	return spare
}

// inventoryOf takes the inventory that the group would have with this ledger and this count.
//
// The platform makes Machines anonymously, so a scale-up owns a count, and we work out afresh which replicas those are.
// Say that a group had Machines a and b, and that a scale-up of 3 raised it to 5. Since then c has joined, d shows an
// error, and the third has no Machine yet:
//
//	total       3  the counts of the scale-ups, which need not have been updated since c joined
//	lacking     2  5 replicas, less a, b and c, which are in service
//	limit       2  the lesser of those two: how many replicas can still be pending
//	candidates  d  the new Machines that are not in service
//	vacancies   1  5 replicas, less 4 live Machines
//
// So d and one vacancy are pending. distribute then decides which entry of the ledger each belongs to.
func inventoryOf(v *View, l *Ledger, replicas int32) Inventory {
	inventory := Inventory{Live: make([]*Machine, 0, len(v.Machines))}
	for i := range v.Machines {
		m := &v.Machines[i]
		if !m.Deleting() && !l.Decrement.took(m) {
			inventory.Live = append(inventory.Live, m)
		}
	}
	inventory.Vacancies = max(0, replicas-length(inventory.Live))
	if len(l.ScaleUps) == 0 {
		return inventory
	}
	if l.AllOrNothing() != nil {
		inventory.Pending = allOrNothingReplicas(v, l, replicas, inventory)
		failUnfillable(v, inventory)
		return inventory
	}

	tally := tallyMachines(v, l, inventory.Live)
	inventory.settled = tally.settled
	newlySettled := l.NewMachines.settledSince(tally.settled)
	scaleUps := l.ScaleUps
	if l.NewMachines.Claims {
		scaleUps = deductSettled(scaleUps, newlySettled)
	}
	var total int64
	for _, scaleUp := range scaleUps {
		total += int64(scaleUp.Count)
	}

	// A Machine that someone else caused looks like one of ours. So the scale-ups take no more than their
	// counts, and no more than the group lacks. A rollout's surge is not a lack.
	lacking := replicas - tally.accountedFor
	limit := int(max(0, min(total, int64(lacking))))
	vacancies := min(int(inventory.Vacancies), limit)
	if !l.NewMachines.Claims {
		// A scale-up whose Machines have joined does not answer for a vacancy that has another cause, such as a deletion that hangs.
		vacancies = min(vacancies, max(0, int(total)-int(newlySettled)-len(tally.candidates)))
	}
	if v.Group.Rollout.Holds() {
		// The surge hides vacancies, and a claim needs a new Machine whatever the group has.
		if l.NewMachines.Claims {
			limit = int(total)
		}
		vacancies = limit
	}

	// If there are more candidates than the limit, this order decides which of them count as ours.
	candidates := tally.candidates
	candidates = append(candidates, make([]PendingReplica, vacancies)...)
	sortReplicas(candidates, PendingReplica.claimed, PendingReplica.markedForRollback, PendingReplica.showsError, PendingReplica.hasMachine)
	inventory.Pending = distribute(v, scaleUps, candidates[:min(limit, len(candidates))])
	failUnfillable(v, inventory)
	return inventory
}

// machineTally is what the live Machines mean for the scale-ups.
type machineTally struct {
	// candidates are the new Machines that have yet to commit. They have no scale-up yet.
	candidates []PendingReplica
	// settled counts the new Machines that have committed.
	settled int32
	// accountedFor counts the Machines whose replica no scale-up can own: they are in service, or a scale-down names them.
	accountedFor int32
}

func tallyMachines(v *View, l *Ledger, live []*Machine) (tally machineTally) {
	// A claim can still fail after its Machine has joined, so the Machine stays in the scale-up until the call returns.
	inCall := map[string]bool{}
	for _, claim := range v.Requests.Claims {
		inCall[claim.ID] = claim.Counted
	}
	scaleDownNamed := l.Decrement.State() == ScaleDownNamed
	for _, m := range live {
		isNew := l.NewMachines.Includes(m)
		delivered := m.Claim != "" && !inCall[m.Claim]
		awaitsClaim := isNew && l.NewMachines.Claims && !delivered
		if m.Joined && isNew && !awaitsClaim {
			tally.settled++
		}
		// A process that takes over serves no claims, so to it a Machine that has joined is done with, claimed or not.
		inService := m.Joined && (!awaitsClaim || v.Process.TakesOver)
		switch {
		case inService, scaleDownNamed && l.Decrement.names(m.Name):
			tally.accountedFor++
		case isNew:
			tally.candidates = append(tally.candidates, PendingReplica{Machine: m})
		}
	}
	return tally
}

// deductSettled returns a copy of the scale-ups with this many replicas taken off the oldest open ones.
func deductSettled(scaleUps []ScaleUp, settled int32) []ScaleUp {
	scaleUps = slices.Clone(scaleUps)
	for i := range scaleUps {
		if scaleUps[i].State() == ScaleUpOpen {
			n := min(settled, scaleUps[i].Count)
			scaleUps[i].Count -= n
			settled -= n
		}
	}
	return scaleUps
}

// pendingByMachine returns the pending replicas that have a Machine, by its name.
func (inv Inventory) pendingByMachine() map[string]PendingReplica {
	if len(inv.Pending) == 0 {
		return nil
	}
	byMachine := make(map[string]PendingReplica, len(inv.Pending))
	for _, replica := range inv.Pending {
		if replica.hasMachine() {
			byMachine[replica.Machine.Name] = replica
		}
	}
	return byMachine
}

// joinedCount counts the live Machines that have had a Node.
func (inv Inventory) joinedCount() int32 {
	return countIf(inv.Live, func(m *Machine) bool { return m.Joined })
}

// unownedVacancies counts the vacancies that no scale-up has.
func (inv Inventory) unownedVacancies() int32 {
	return inv.Vacancies - countIf(inv.Pending, PendingReplica.vacant)
}
