package planner

// machineIndex finds the Machines of a View.
type machineIndex struct {
	// byName has every Machine.
	byName map[string]*Machine
	// byClaim has the Machine that each claim holds, unless it is deleting.
	byClaim map[string]*Machine
}

func indexMachines(v *View) machineIndex {
	index := machineIndex{byName: make(map[string]*Machine, len(v.Machines)), byClaim: map[string]*Machine{}}
	for i := range v.Machines {
		m := &v.Machines[i]
		index.byName[m.Name] = m
		if m.Claim != "" && !m.Deleting() {
			index.byClaim[m.Claim] = m
		}
	}
	// A write that lands late can put a claim's label on a second Machine. The one that the claim was sent to counts.
	for _, claim := range v.Requests.Claims {
		m := index.byName[claim.Machine]
		if m != nil && m.Claim == claim.ID && !m.Deleting() {
			index.byClaim[claim.ID] = m
		}
	}
	return index
}
