package planner

import (
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The delete marks on Machines are all that steers the platform's choice. The ledger can be wiped
// at any time, so whether a mark may come off is decided from the Machines and the counts alone.

// choosing reports whether the platform has a Machine too many, or may still believe so.
//
// Say that we mark Machine c and lower replicas from 3 to 2, and "kubectl replace" then wipes the ledger.
// No transaction accounts for the mark any more. If we took it off before the MachineSet controller
// had acted, that controller would delete a or b.
func (p *plan) choosing() bool {
	if !p.Group.Rollout.Holds() && length(p.census.Live) > p.replicas {
		return true
	}
	// The victims of a recorded decrement keep their own marks, and any other mark would compete with those.
	return !p.draft.Decrement.lowered() && (p.Group.Lagging.Holds() || p.Group.Oversized)
}

// sweep takes off marks of ours that no transaction accounts for, such as those
// of a dropped scale-down or one whose write landed late.
func (p *plan) sweep() {
	edits := len(p.step.Edits)
	spared := false
	for _, m := range p.littered() {
		if m.Marked && p.choosing() {
			if !p.step.Blocked.Holds() {
				p.step.Blocked = cause.TODO("the mark on Machine " + m.Name + " stays until the MachineSet has acted on its replica count")
			}
			continue
		}
		p.edit(Unmark, m, "")
		spared = spared || m.Claim == ""
	}
	// A decrement may be in flight, and name a Machine that has joined since, or that another process
	// counts differently. Only a write that changes the group shuts it out.
	if i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool { return g.Owed || spared }); i >= 0 && len(p.step.Edits) > edits && !p.dirty {
		p.draft.ScaleUps[i].Deadline, p.dirty = p.draft.ScaleUps[i].Deadline.Add(time.Millisecond), true
	}
}

// littered returns the Machines that have a mark of ours and are in no transaction.
func (p *plan) littered() (list []*Machine) {
	slots := p.slotsByMachine()
	for _, m := range p.census.Live {
		if m.Mark != "" && !slots[m.Name].marked() && !p.draft.Decrement.names(m.Name) {
			list = append(list, m)
		}
	}
	return list
}

// markNewcomers marks the Machines that the platform has made for replicas that were already given back.
//
// Say that we give back a replica that has no Machine, and that the MachineSet controller, whose cache is
// behind, then makes Machine d for it. Once that controller sees the lower count it has a Machine too many.
// If d has joined by then, nothing but a mark tells it from the Machines that run pods.
func (p *plan) markNewcomers() {
	s := p.draft.Decrement
	if !s.lowered() || !p.ownsShrink() || p.Group.Rollout.Holds() {
		return
	}
	extra := length(p.census.Live) - p.replicas - length(slices.DeleteFunc(p.littered(), func(m *Machine) bool { return !m.Marked }))
	if extra <= 0 {
		return
	}
	slots := p.slotsByMachine()
	for _, m := range p.census.Live {
		// The decrement waited until no Machine had been made for createWait, unless every replica had one.
		recent := m.Created.After(s.Lowered.Add(-createWait / 2))
		if extra > 0 && recent && !m.Joined && !m.Ready && m.Mark == "" && m.Claim == "" && slots[m.Name].Machine == nil {
			p.edit(Mark, m, s.ID)
			extra--
		}
	}
}

// leftoverWait is how long the previous provider's mark must have stood with no decrement to follow it.
const leftoverWait = 30 * time.Second

// clearLeftoverMarks takes off the delete marks that the previous provider left. That provider marks a Machine and
// lowers replicas in two writes. If it stopped between them, the mark stays on a Machine that may be busy again by now,
// and would block every scale-down of ours. If it did lower replicas, the mark stays until the platform has acted on it.
func (p *plan) clearLeftoverMarks() {
	if !p.Process.ReplacesProvider || p.draft.Decrement.Open() || p.choosing() {
		return
	}
	for _, m := range p.census.Live {
		if m.LeftoverMark && !m.Paused && !p.edited[m.Name] && p.reached(m.LeftoverSeen.Add(leftoverWait)) {
			p.edited[m.Name] = true
			p.step.Edits = append(p.step.Edits, Edit{Op: ClearLeftover, Machine: m.Name, Note: txn.Note{
				Reason: txn.LeftoverRemoved, Message: "took the delete mark off Machine " + m.Name + ": the previous provider had set it, and had not lowered replicas",
			}})
		}
	}
}
