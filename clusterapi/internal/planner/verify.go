package planner

import (
	"cmp"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// verify follows a decrement until its victims are going, and then closes it.
func (p *plan) verify() {
	s := p.draft.Decrement
	if !s.lowered() || !p.ownsShrink() {
		return
	}
	var survivors []*Machine
	var names []string
	for _, name := range s.Victims {
		if m := p.byName[name]; m != nil && !m.Deleting() && s.took(m) {
			survivors, names = append(survivors, m), append(names, name)
		}
	}
	if len(survivors) == 0 && s.Vacancies == 0 {
		p.closeShrink()
		return
	}

	if p.Group.RollingUpdate && s.IsRollback() {
		// The update decides which MachineSet shrinks. A victim that it keeps is one of its own new Machines.
		if !p.Group.Lagging.Holds() && !p.Group.Oversized {
			p.closeShrink()
		} else {
			p.step.Blocked, p.step.Overdue = cause.TODO(cmp.Or(p.Group.Lagging.String(), surplus)), p.reached(s.Deadline)
		}
		return
	}

	pending := ""
	if length(p.census.Live)+length(survivors) > p.replicas {
		pending = "the MachineSet has not yet acted on the lower replica count"
	}
	// Until the controller has seen the lower count, it may still fill a vacancy that we have given back.
	pending = cmp.Or(pending, p.Group.Lagging.String())
	if len(survivors) > 0 && p.rolloutBlocks(names) {
		pending = p.Group.Rollout.String()
	}
	if !p.reached(p.TimerStart(s.Lowered).Add(survivorWait)) {
		return
	}
	// A controller that has seen the lower count and fails on something else will not act on it, however long we wait.
	stuck := p.Group.Stuck.Holds() && !p.Group.Lagging.Holds() && !p.Group.Rollout.Holds() && len(survivors) > 0 && !p.Process.CannotDelete
	if pending != "" && !stuck && !p.reached(later(s.Deadline, p.Group.Resumed.Add(finishTimeout))) {
		p.step.Blocked = cause.TODO(pending)
		return
	}

	// A Machine that was deleting, or a vacancy, has absorbed the decrement.
	// Deleting the victim makes the platform refill that place instead.
	deleting := false
	for _, m := range survivors {
		if !p.Process.CannotDelete && !m.Paused && !m.InstanceOnly {
			p.edit(Delete, m, s.ID)
			deleting = true
		}
	}
	switch {
	case deleting:
	case len(survivors) == 0:
		p.closeShrink()
	case pending != "":
		// The platform has yet to pick. Without the marks it would pick wrongly.
		p.step.Blocked, p.step.Overdue = cause.TODO(pending), true
	default:
		p.record(txn.VictimSurvived, s.ID, "%s survived the decrement and stays in service: it is paused, it has no Machine, or scaletx lacks the right to delete Machines", list(names))
		p.closeShrink()
	}
}

// closeShrink checks that the decrement took no working Machine but its victims.
func (p *plan) closeShrink() {
	s := p.draft.Decrement
	var lost []string
	rolled := p.Group.RollingUpdate
	for i := range p.Machines {
		m := &p.Machines[i]
		if m.Outdated && s.IsRollback() {
			rolled = true // An update that the rollback has freed goes on to replace old Machines.
		} else if m.Joined && m.Deleting() && m.Mark == "" && !s.names(m.Name) && !m.Deleted.Before(s.Lowered.Truncate(time.Second)) {
			lost = append(lost, m.Name)
		}
	}
	const advice = "; unless someone else removed it, the MachineSet controller missed our mark"
	if len(lost) > 0 {
		p.record(txn.BystanderLost, s.ID, "working Machine %s was deleted during a decrement that did not name it%s", list(lost), advice)
	} else if n := s.Working - p.working(); n > 0 && !rolled {
		p.record(txn.BystanderLost, s.ID, "%d working Machine(s) went during a decrement that did not name them%s", n, advice)
	}
	p.draft.Decrement, p.dirty = Decrement{}, true
	p.recount()
}
