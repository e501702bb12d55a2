package txn

import (
	"slices"
	"time"
)

// A rollback has three parts. A slot with a Machine is given up by marking the
// Machine. Its count then moves to an owed grow, as does that of a vacancy.
// Last, decrement pays what is owed.

// withdraw serves the resizes that give up vacancies: first those of our grows,
// then any others down to the group's minimum.
func (p *plan) withdraw() {
	for _, r := range p.Requests.Resizes {
		if r.Delta > 0 || p.done[r.ID] || !p.mayRetry(r) {
			continue
		}
		if len(p.draft.Grows) >= maxGrows && !p.compact() {
			continue // Those of this write can merge in the next.
		}
		vacancies := p.slots(func(s Slot) bool { return s.Machine == nil && !s.Grow.Owed })
		vacancies = vacancies[max(0, len(vacancies)+int(r.Delta)):]
		extra := max(0, min(-r.Delta-length(vacancies), p.unowned(), p.ledgerRoom(), p.replicas-length(p.census.Slots)-p.Group.Min))
		if r.Own {
			extra = 0
		}
		if len(vacancies) == 0 && extra == 0 {
			p.answer(r.ID, nil)
			continue
		}
		for _, s := range vacancies {
			p.blame(s)
		}
		p.owe(r.ID, vacancies, extra)
		p.served = append(p.served, r.ID)
	}
}

// giveUpFailed starts the rollback of failed slots.
func (p *plan) giveUpFailed() {
	p.giveUp(p.slots(func(s Slot) bool {
		if s.GivenUp() || s.FailsAt.IsZero() || !p.reached(s.FailsAt) {
			return false
		}
		// cluster-autoscaler backs off only if it sees the error while the
		// target is still raised, so it gets the first move.
		return !s.Held() || p.reached(s.FailsAt.Add(p.Process.Policy.HoldGrace))
	})...)
}

func (p *plan) giveUp(slots ...Slot) {
	var vacancies []Slot
	for _, s := range slots {
		p.blame(s)
		switch {
		case s.Machine == nil:
			vacancies = append(vacancies, s)
		case s.claimed():
			p.edit(Release, s.Machine, s.Grow.ID)
		default:
			p.edit(Mark, s.Machine, s.Grow.ID)
		}
	}
	p.oweMore(vacancies)
}

func (p *plan) blame(s Slot) {
	if s.Failed(p.now) {
		p.strike(s.Grow.ID, s.Failure)
	}
}

// collect moves the slots whose Machines are marked to an owed grow.
func (p *plan) collect() {
	p.oweMore(p.slots(func(s Slot) bool {
		return s.marked() && !s.Grow.Owed && !p.edited[s.Machine.Name]
	}))
}

// keepJoined stops owing the replicas that working Machines have filled, while a rollout keeps them from being given back.
// A rollout may last for good, and a working Machine must not wait for its end with a delete mark on.
func (p *plan) keepJoined() {
	owed := p.slots(func(s Slot) bool { return s.Grow.Owed && !s.paused() })
	if p.Group.Rollout == "" || len(owed) == 0 {
		return
	}
	joined := func(s Slot) bool { return s.Machine != nil && s.Machine.Joined }
	var kept []Slot
	switch filled := p.working() + length(owed) - p.replicas; {
	case !p.Group.RollingUpdate:
		kept = slices.DeleteFunc(owed, func(s Slot) bool { return !joined(s) || s.Machine.Donor })
	case filled > 0 && p.reached(owed[0].Grow.Deadline):
		// The update has made as many Machines work as there are replicas, so it would answer a lower count by removing one of them.
		kept = slices.Concat(slices.DeleteFunc(slices.Clone(owed), func(s Slot) bool { return !joined(s) }), slices.DeleteFunc(owed, joined))
		kept = kept[:min(filled, length(kept))]
	}
	for _, s := range kept {
		if p.release(s.Grow.ID); s.marked() {
			p.edit(Unmark, s.Machine, "")
		}
	}
	if len(kept) > 0 {
		p.recount()
	}
}

// writeOff closes the owed replicas that wait for a Machine, and leaves the count as it is.
func (p *plan) writeOff() {
	if !p.Process.WritesOff || !p.vacanciesWait() {
		return
	}
	vacancies := p.slots(func(s Slot) bool { return s.Grow.Owed && s.Machine == nil })
	if len(vacancies) == 0 {
		return
	}
	p.record(Superseded, vacancies[0].Grow.ID, "replicas stay at %d, of which %d have no Machine; to lower them could cost a working one", p.replicas, len(vacancies))
	for _, s := range vacancies {
		p.release(s.Grow.ID)
	}
	p.recount()
}

func (p *plan) oweMore(slots []Slot) {
	if len(slots) == 0 {
		return
	}
	id := slots[0].Grow.ID + "-undo"
	if i := slices.IndexFunc(p.draft.Grows, func(g Grow) bool { return g.Owed && g.Caller == p.Process.Caller }); i >= 0 {
		id = p.draft.Grows[i].ID
	}
	p.owe(id, slots, 0)
}

// owe moves slots, and extra vacancies that no grow has, to the owed grow with this ID.
func (p *plan) owe(id string, slots []Slot, extra int32) {
	// Started tells decrement how lately a Machine was asked for.
	var started time.Time
	if extra > 0 {
		started = p.now
	}
	for _, s := range slots {
		p.release(s.Grow.ID)
		started = later(started, s.Grow.Started)
	}
	count := length(slots) + extra
	if i := slices.IndexFunc(p.draft.Grows, func(g Grow) bool { return g.ID == id }); i >= 0 {
		g := &p.draft.Grows[i]
		g.Count, g.Started = g.Count+count, later(g.Started, started)
		p.recount()
		return
	}
	claims := len(p.draft.Grows) > 0 && p.draft.Pool.Claims
	p.open(Grow{ID: id, Count: count, Started: started, Deadline: p.now.Add(finishTimeout), Owed: true}, claims)
	if len(p.draft.Grows) > maxGrows {
		p.compact()
	}
}
