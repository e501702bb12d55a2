package txn

import (
	"cmp"
	"slices"
	"time"
)

// Slot is one replica of an open grow that has not committed.
type Slot struct {
	Grow Grow
	// Machine is nil for a vacancy: a replica for which no Machine exists.
	Machine *Machine
	// Failure is how the slot fails, at FailsAt, if nothing changes.
	Failure Failure
	FailsAt time.Time
	// Occupied is set for a vacancy that fails because a deleting Machine takes up its replica.
	Occupied bool
}

// Held reports whether a failure waits for the caller to remove it. An occupied vacancy does not: the
// cloud is not to blame, and the group can grow again as soon as the deleting Machine is gone.
func (s Slot) Held() bool { return s.Grow.Hold && !s.Occupied }

// Failed reports whether the slot has failed by now.
func (s Slot) Failed(now time.Time) bool { return !s.FailsAt.IsZero() && !now.Before(s.FailsAt) }

// GivenUp reports whether the slot only awaits its decrement.
func (s Slot) GivenUp() bool { return s.Grow.Owed || s.marked() }

// marked is false for a claimed Machine: giving one up takes its claim off in the same write.
func (s Slot) marked() bool { return s.Machine != nil && s.Machine.Mark != "" && !s.claimed() }

func (s Slot) paused() bool { return s.Machine != nil && s.Machine.Paused }

func (s Slot) claimed() bool { return s.Machine != nil && s.Machine.Claim != "" }

// Census sorts a group's replicas.
type Census struct {
	// Live holds the Machines that are neither deleting nor decremented away.
	Live []*Machine
	// Vacancies counts the replicas with no live Machine, in a grow or not.
	Vacancies int32
	Slots     []Slot
	// Spare counts the slots that were raised for claims and that no claim in this process wants.
	Spare int32

	// settled is the value for Pool.Settled.
	settled int32
}

// Count takes the census of a group as stored.
func Count(v View) Census {
	if v.superseded() != "" {
		v.Ledger.Grows = nil
	}
	c := v.count(v.Ledger, v.Group.Replicas)
	if !v.Ledger.Pool.Claims {
		return c
	}
	bound := map[string]bool{}
	for _, m := range c.Live {
		bound[m.Claim] = true
	}
	for _, s := range c.Slots {
		if !s.claimed() && !s.GivenUp() && !s.paused() && s.Grow.Caller == v.Process.Caller {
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

func (v *View) count(l Ledger, replicas int32) Census {
	c := Census{Live: make([]*Machine, 0, len(v.Machines))}
	for i := range v.Machines {
		if m := &v.Machines[i]; !m.Deleting() && !l.Shrink.took(m) {
			c.Live = append(c.Live, m)
		}
	}
	c.Vacancies = max(0, replicas-length(c.Live))
	if len(l.Grows) == 0 {
		return c
	}

	// A claim can still fail after its Machine has joined, so the Machine stays
	// in the grow until the call returns.
	inCall := map[string]bool{}
	for _, claim := range v.Requests.Claims {
		inCall[claim.ID] = claim.Counted
	}
	var open []Slot
	room := replicas
	for _, m := range c.Live {
		pooled := l.Pool.Includes(m)
		delivered := m.Claim != "" && !inCall[m.Claim]
		if m.Joined && pooled && (delivered || !l.Pool.Claims) {
			c.settled++
		}
		// An heir serves no claims, so to it a Machine that has joined is done with, claimed or not.
		switch {
		case l.Shrink.names(m.Name) && !l.Shrink.lowered(), m.Joined && (!pooled || !l.Pool.Claims || delivered || v.Process.Heir):
			room--
		case pooled:
			open = append(open, Slot{Machine: m})
		}
	}

	grows := slices.Clone(l.Grows)
	progress := max(0, c.settled-l.Pool.Settled)
	var total int64
	for i := range grows {
		if !grows[i].Owed && l.Pool.Claims {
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
	if !l.Pool.Claims {
		// A grow whose Machines have joined does not answer for a vacancy that has another cause, such as a deletion that hangs.
		vacancies = min(vacancies, max(0, int(total)-int(progress)-len(open)))
	}
	if v.Group.Rollout != "" {
		// The surge hides vacancies, and a claim needs a new Machine whatever the group has.
		if l.Pool.Claims {
			limit = int(total)
		}
		vacancies = limit
	}
	open = append(open, make([]Slot, vacancies)...)
	sortSlots(open, Slot.claimed, Slot.marked, func(s Slot) bool { return s.Machine != nil && s.Machine.Fault.Class != "" },
		func(s Slot) bool { return s.Machine != nil })
	c.Slots = v.deal(grows, open[:min(limit, len(open))])
	v.failUnfillable(c)
	return c
}

// deal hands slots to grows. Owed grows take those that are worth least. The
// rest go to the newest grows, so that the oldest commit first.
func (v *View) deal(grows []Grow, open []Slot) []Slot {
	dealt := make([]Slot, 0, len(open))
	sortSlots(open, func(s Slot) bool { return !s.claimed() }, Slot.marked)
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

func (v *View) assign(g Grow, m *Machine) Slot {
	s := Slot{Grow: g, Machine: m}
	if v.Group.Paused == "" && (m == nil || !m.Joined && !m.Ready && !m.Paused && v.Doubt(m) == "") {
		s.Failure, s.FailsAt = v.verdict(g, m)
	}
	return s
}

// sortSlots orders slots that have no grow yet. It puts first those that pass the
// earliest test. Among equals, vacancies lead, then the newest Machines.
func sortSlots(slots []Slot, tests ...func(Slot) bool) {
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
