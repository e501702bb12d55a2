package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// PendingReplica is one replica of an open grow that has not committed.
type PendingReplica struct {
	ScaleUp ScaleUp
	// Machine is nil for a vacancy: a replica for which no Machine exists.
	Machine *Machine
	// Failure is how the slot fails, at FailsAt, if nothing changes.
	Failure txn.Failure
	FailsAt time.Time
	// Occupied is set for a vacancy that fails because a deleting Machine takes up its replica.
	Occupied bool
}

// Held reports whether a failure waits for the caller to remove it. An occupied vacancy does not: the
// cloud is not to blame, and the group can grow again as soon as the deleting Machine is gone.
func (s PendingReplica) Held() bool { return s.ScaleUp.Hold && !s.Occupied }

// Failed reports whether the slot has failed by now.
func (s PendingReplica) Failed(now time.Time) bool {
	return !s.FailsAt.IsZero() && !now.Before(s.FailsAt)
}

// GivenUp reports whether the slot only awaits its decrement.
func (s PendingReplica) GivenUp() bool { return s.ScaleUp.Owed || s.marked() }

// marked is false for a claimed Machine: giving one up takes its claim off in the same write.
func (s PendingReplica) marked() bool {
	return s.Machine != nil && s.Machine.Mark != "" && !s.claimed()
}

func (s PendingReplica) paused() bool { return s.Machine != nil && s.Machine.Paused }

func (s PendingReplica) claimed() bool { return s.Machine != nil && s.Machine.Claim != "" }

// Inventory sorts a group's replicas.
type Inventory struct {
	// Live holds the Machines that are neither deleting nor decremented away.
	Live []*Machine
	// Vacancies counts the replicas with no live Machine, in a grow or not.
	Vacancies int32
	Pending   []PendingReplica
	// Spare counts the slots that were raised for claims and that no claim in this process wants.
	Spare int32

	// settled is the value for Pool.Settled.
	settled int32
}

// TakeInventory takes the census of a group as stored.
func TakeInventory(v View) Inventory {
	if v.superseded() != "" {
		v.Ledger.ScaleUps = nil
	}
	c := v.count(v.Ledger, v.Group.Replicas)
	if !v.Ledger.NewMachines.Claims {
		return c
	}
	bound := map[string]bool{}
	for _, m := range c.Live {
		bound[m.Claim] = true
	}
	for _, s := range c.Pending {
		if !s.claimed() && !s.GivenUp() && !s.paused() && s.ScaleUp.Caller == v.Process.Caller {
			c.Spare++
		}
	}
	for _, claim := range v.Requests.Claims {
		if !bound[claim.ID] && c.Spare > 0 {
			c.Spare--
		}
	}
	return c
}

func (v *View) count(l Ledger, replicas int32) Inventory {
	c := Inventory{Live: make([]*Machine, 0, len(v.Machines))}
	for i := range v.Machines {
		if m := &v.Machines[i]; !m.Deleting() && !l.Decrement.took(m) {
			c.Live = append(c.Live, m)
		}
	}
	c.Vacancies = max(0, replicas-length(c.Live))
	if len(l.ScaleUps) == 0 {
		return c
	}

	// A claim can still fail after its Machine has joined, so the Machine stays
	// in the grow until the call returns.
	inCall := map[string]bool{}
	for _, claim := range v.Requests.Claims {
		inCall[claim.ID] = claim.Counted
	}
	var open []PendingReplica
	room := replicas
	for _, m := range c.Live {
		pooled := l.NewMachines.Includes(m)
		delivered := m.Claim != "" && !inCall[m.Claim]
		if m.Joined && pooled && (delivered || !l.NewMachines.Claims) {
			c.settled++
		}
		// An heir serves no claims, so to it a Machine that has joined is done with, claimed or not.
		switch {
		case l.Decrement.names(m.Name) && !l.Decrement.lowered(), m.Joined && (!pooled || !l.NewMachines.Claims || delivered || v.Process.TakesOver):
			room--
		case pooled:
			open = append(open, PendingReplica{Machine: m})
		}
	}

	grows := slices.Clone(l.ScaleUps)
	progress := max(0, c.settled-l.NewMachines.Settled)
	var total int64
	for i := range grows {
		if !grows[i].Owed && l.NewMachines.Claims {
			n := min(progress, grows[i].Count)
			grows[i].Count -= n
			progress -= n
		}
		total += int64(grows[i].Count)
	}
	// Other people's Machines look like ours. The grows take no more than their
	// count, and no more than the group lacks: a rollout's surge is not a lack.
	limit := int(max(0, min(total, int64(room))))
	vacancies := min(int(c.Vacancies), limit)
	if !l.NewMachines.Claims {
		// A grow whose Machines have joined does not answer for a vacancy that has another cause, such as a deletion that hangs.
		vacancies = min(vacancies, max(0, int(total)-int(progress)-len(open)))
	}
	if v.Group.Rollout.Holds() {
		// The surge hides vacancies, and a claim needs a new Machine whatever the group has.
		if l.NewMachines.Claims {
			limit = int(total)
		}
		vacancies = limit
	}
	open = append(open, make([]PendingReplica, vacancies)...)
	sortSlots(open, PendingReplica.claimed, PendingReplica.marked, func(s PendingReplica) bool { return s.Machine != nil && s.Machine.Fault.Class != "" },
		func(s PendingReplica) bool { return s.Machine != nil })
	c.Pending = v.deal(grows, open[:min(limit, len(open))])
	v.failUnfillable(c)
	return c
}

// deal hands slots to grows. Owed grows take those that are worth least. The
// rest go to the newest grows, so that the oldest commit first.
func (v *View) deal(grows []ScaleUp, open []PendingReplica) []PendingReplica {
	dealt := make([]PendingReplica, 0, len(open))
	sortSlots(open, func(s PendingReplica) bool { return !s.claimed() }, PendingReplica.marked)
	for _, g := range grows {
		for n := g.Count; g.Owed && n > 0 && len(open) > 0 && !open[0].claimed(); n-- {
			dealt, open = append(dealt, v.assign(g, open[0].Machine)), open[1:]
		}
	}
	sortSlots(open)
	for _, g := range slices.Backward(grows) {
		for n := g.Count; !g.Owed && n > 0 && len(open) > 0; n-- {
			dealt, open = append(dealt, v.assign(g, open[0].Machine)), open[1:]
		}
	}
	return dealt
}

func (v *View) assign(g ScaleUp, m *Machine) PendingReplica {
	s := PendingReplica{ScaleUp: g, Machine: m}
	if !v.Group.Paused.Holds() && (m == nil || !m.Joined && !m.Ready && !m.Paused && v.MayHaveUnseenNode(m) == "") {
		s.Failure, s.FailsAt = v.verdict(g, m)
	}
	return s
}

// sortSlots orders slots that have no grow yet. It puts first those that pass the
// earliest test. Among equals, vacancies lead, then the newest Machines.
func sortSlots(slots []PendingReplica, tests ...func(PendingReplica) bool) {
	type ranked struct {
		*Machine
		rank int
	}
	order := make([]ranked, len(slots))
	for i, s := range slots {
		order[i].Machine = s.Machine
		for _, test := range tests {
			if order[i].rank *= 2; !test(s) {
				order[i].rank++
			}
		}
	}
	slices.SortFunc(order, func(a, b ranked) int {
		if a.rank != b.rank || a.Machine == nil || b.Machine == nil {
			return cmp.Or(a.rank-b.rank, trueFirst(a.Machine == nil, b.Machine == nil))
		}
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name))
	})
	for i := range slots {
		slots[i].Machine = order[i].Machine
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// length is len for lists of a group's replicas, whose count is an int32.
func length[T any](list []T) int32 {
	return int32(len(list)) //nolint:gosec // No cluster holds 2^31 Machines.
}
