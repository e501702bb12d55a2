package planner

import (
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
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
		if len(p.draft.ScaleUps) >= maxGrows && !p.compact() {
			continue // Those of this write can merge in the next.
		}
		vacancies := p.slots(func(s PendingReplica) bool { return s.Machine == nil && !s.ScaleUp.Owed })
		vacancies = vacancies[max(0, len(vacancies)+int(r.Delta)):]
		extra := max(0, min(-r.Delta-length(vacancies), p.unowned(), p.ledgerRoom(), p.replicas-length(p.census.Pending)-p.Group.Min))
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
	p.giveUp(p.slots(func(s PendingReplica) bool {
		if s.GivenUp() || s.FailsAt.IsZero() || !p.reached(s.FailsAt) {
			return false
		}
		// cluster-autoscaler backs off only if it sees the error while the
		// target is still raised, so it gets the first move.
		return !s.Held() || p.reached(s.FailsAt.Add(p.Process.Policy.HoldGrace))
	})...)
}

func (p *plan) giveUp(slots ...PendingReplica) {
	var vacancies []PendingReplica
	for _, s := range slots {
		p.blame(s)
		switch {
		case s.Machine == nil:
			vacancies = append(vacancies, s)
		case s.claimed():
			p.edit(Release, s.Machine, s.ScaleUp.ID)
		default:
			p.edit(Mark, s.Machine, s.ScaleUp.ID)
		}
	}
	p.oweMore(vacancies)
}

func (p *plan) blame(s PendingReplica) {
	if s.Failed(p.now) {
		p.strike(s.ScaleUp.ID, s.Failure)
	}
}

// collect moves the slots whose Machines are marked to an owed grow.
func (p *plan) collect() {
	p.oweMore(p.slots(func(s PendingReplica) bool {
		return s.marked() && !s.ScaleUp.Owed && !p.edited[s.Machine.Name]
	}))
}

// keepJoined stops owing the replicas that working Machines have filled, while a rollout keeps them from being given back.
// A rollout may last for good, and a working Machine must not wait for its end with a delete mark on.
func (p *plan) keepJoined() {
	owed := p.slots(func(s PendingReplica) bool { return s.ScaleUp.Owed && !s.paused() })
	if !p.Group.Rollout.Holds() || len(owed) == 0 {
		return
	}
	joined := func(s PendingReplica) bool { return s.Machine != nil && s.Machine.Joined }
	var kept []PendingReplica
	switch filled := p.working() + length(owed) - p.replicas; {
	case !p.Group.RollingUpdate:
		kept = slices.DeleteFunc(owed, func(s PendingReplica) bool { return !joined(s) || s.Machine.InShrinkingSet })
	case filled > 0 && p.reached(owed[0].ScaleUp.Deadline):
		// The update has made as many Machines work as there are replicas, so it would answer a lower count by removing one of them.
		kept = slices.Concat(slices.DeleteFunc(slices.Clone(owed), func(s PendingReplica) bool { return !joined(s) }), slices.DeleteFunc(owed, joined))
		kept = kept[:min(filled, length(kept))]
	}
	for _, s := range kept {
		if p.release(s.ScaleUp.ID); s.marked() {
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
	vacancies := p.slots(func(s PendingReplica) bool { return s.ScaleUp.Owed && s.Machine == nil })
	if len(vacancies) == 0 {
		return
	}
	p.record(txn.Superseded, vacancies[0].ScaleUp.ID, "replicas stay at %d, of which %d have no Machine; to lower them could cost a working one", p.replicas, len(vacancies))
	for _, s := range vacancies {
		p.release(s.ScaleUp.ID)
	}
	p.recount()
}

func (p *plan) oweMore(slots []PendingReplica) {
	if len(slots) == 0 {
		return
	}
	id := slots[0].ScaleUp.ID + "-undo"
	if i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool { return g.Owed && g.Caller == p.Process.Caller }); i >= 0 {
		id = p.draft.ScaleUps[i].ID
	}
	p.owe(id, slots, 0)
}

// owe moves slots, and extra vacancies that no grow has, to the owed grow with this ID.
func (p *plan) owe(id string, slots []PendingReplica, extra int32) {
	// Started tells decrement how lately a Machine was asked for.
	var started time.Time
	if extra > 0 {
		started = p.now
	}
	for _, s := range slots {
		p.release(s.ScaleUp.ID)
		started = later(started, s.ScaleUp.Started)
	}
	count := length(slots) + extra
	if i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool { return g.ID == id }); i >= 0 {
		g := &p.draft.ScaleUps[i]
		g.Count, g.Started = g.Count+count, later(g.Started, started)
		p.recount()
		return
	}
	claims := len(p.draft.ScaleUps) > 0 && p.draft.NewMachines.Claims
	p.open(ScaleUp{ID: id, Count: count, Started: started, Deadline: p.now.Add(finishTimeout), Owed: true}, claims)
	if len(p.draft.ScaleUps) > maxGrows {
		p.compact()
	}
}
