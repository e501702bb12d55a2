package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

const surplus = "the MachineSet has more Machines than replicas, and has yet to choose among them"

const (
	awaitsMachine  = "a replica has no Machine yet; it is given back once that appears, as this platform could otherwise remove a working one in its place"
	awaitsInstance = "a replica has no instance; it is not given back, as the MachinePool's provider could start one just then and remove a working one; " +
		"mend what keeps that provider from starting it"
)

// decrement lowers replicas for the named victims and the owed slots, once the
// platform is sure to pick them. Both go in one write, since their marks tie.
func (p *plan) decrement() {
	shrink := p.draft.Decrement
	owed := p.slots(func(s PendingReplica) bool { return s.ScaleUp.Owed && !s.paused() })
	var undone []string
	for _, s := range owed {
		if m := s.Machine; m != nil {
			undone = append(undone, m.Name)
			if m.Mark == "" || !m.Marked {
				p.edit(Mark, m, s.ScaleUp.ID)
			}
		}
	}
	if len(undone) < len(owed) && p.vacanciesWait() {
		// The controller retries a refused create at times that we cannot know. Were one to succeed just as we
		// give its replica back, the controller could remove any Machine. So we wait for that Machine, and mark it.
		p.step.Blocked, p.step.Overdue = cause.TODO(awaitsMachine), p.reached(owed[0].ScaleUp.Deadline)
		if p.Group.IsMachinePool {
			p.step.Blocked = cause.TODO(awaitsInstance)
		} else if occupants := p.occupants(); len(occupants) > 0 {
			p.step.Blocked = cause.TODO(fmt.Sprintf("a replica has no Machine while Machine %s is deleting; it is given back once that has gone", occupants[0].Name))
		}
		owed = slices.DeleteFunc(owed, func(s PendingReplica) bool { return s.Machine == nil })
	}
	if shrink.lowered() || shrink.Open() && !p.ownsShrink() || len(owed) == 0 && !shrink.Open() {
		return
	}
	if donors := slices.DeleteFunc(slices.Clone(owed), func(s PendingReplica) bool { return s.Machine == nil || !s.Machine.InShrinkingSet }); p.Group.Rollout.Holds() && (shrink.Open() || len(donors) > 0) {
		// The rest stays owed, and must not hold up what can go.
		owed, undone = donors, slices.DeleteFunc(undone, func(name string) bool { return !p.byName[name].InShrinkingSet })
	}
	// Cluster API breaks ties by name, so a batch has to start from the front.
	slices.Sort(undone)
	victims := fit(append(slices.Clone(shrink.Victims), undone...))
	vacancies := length(owed) - length(undone)

	if why := p.hazard(victims, undone, vacancies); why != "" {
		p.step.Blocked = cause.TODO(why)
		p.step.Overdue = len(owed) > 0 && p.reached(owed[0].ScaleUp.Deadline)
		return
	}

	before := p.replicas
	p.replicas -= length(victims) + vacancies
	if shrink.Open() {
		p.record(txn.ScaledDown, shrink.ID, "replicas %d -> %d, removing %s", before, p.replicas, list(shrink.Victims))
	} else {
		shrink = Decrement{ID: owed[0].ScaleUp.ID, Started: stamp(p.now)}
	}
	if paid := length(victims) + vacancies - length(shrink.Victims); paid > 0 {
		p.recordFailure(p.draft.Backoff.cause(owed[0].ScaleUp), txn.RolledBack, owed[0].ScaleUp.ID, "replicas %d -> %d, giving back %d", before, p.replicas, paid)
	}
	for _, s := range owed {
		if s.Machine == nil || slices.Contains(victims, s.Machine.Name) {
			p.release(s.ScaleUp.ID)
		}
	}
	shrink.Caller, shrink.Victims, shrink.Vacancies = p.Process.Caller, victims, vacancies
	shrink.Lowered, shrink.Deadline = stamp(p.now), stamp(p.now.Add(finishTimeout))
	p.draft.Decrement = shrink
	p.recount()
	p.draft.Decrement.Working = p.working()
}

// hazard says why a decrement could remove a Machine that was not named, or "".
func (p *plan) hazard(victims, undone []string, vacancies int32) string {
	rolling := p.rollsBackSafely(length(victims) + vacancies)
	switch {
	case len(p.served) > 0:
		// Its caller looks for its ID in the ledger, which a decrement could take out.
		return "a request is being recorded"
	case p.rolloutBlocks(victims) && !rolling:
		return p.Group.Rollout.String()
	case p.Group.Oversized, length(p.census.Live) > p.replicas && !rolling:
		return surplus
	case vacancies > 0 && p.Group.Unlisted.Holds():
		return p.Group.Unlisted.String()
	case p.Group.Lagging.Holds() && (len(victims) > 0 || p.Group.MayRemoveWorkingFirst || rolling):
		// A controller that is behind may be about to fill a vacancy, however long that has lasted.
		return p.Group.Lagging.String()
	}
	// A pass of the MachineSet controller that is under way could add a Machine
	// that we have not seen, and then pick a victim of its own.
	// In a rollout the surge hides the vacancies.
	if (p.census.Vacancies > 0 || rolling) && !p.reached(p.lastActivity(p.census.Vacancies > vacancies).Add(createWait)) {
		return "the MachineSet may still be creating Machines"
	}
	// A controller whose cache still has a Machine that is gone sees no vacancy, and would delete a Machine for it.
	if vacancies > 0 && p.Group.Miscounted && !p.reached(p.lastActivity(false).Add(finishTimeout)) {
		return "the MachineSet's status does not yet count the Machines that it has"
	}
	for _, name := range victims {
		if why := p.unsettled(p.byName[name]); why != "" {
			return why
		}
	}
	if why := p.rival(victims, undone); why != "" || len(victims) == 0 {
		return why
	}
	// Proof of our marks is no proof of a later write.
	if !p.reached(p.Process.LastUnmarked.Add(joinedSettle)) || p.unprovenRisk() && !p.reached(p.Process.LastUnmarked.Add(unprovenSettle)) {
		return staleMark
	}
	// Taking a mark off changes the Machine's generation where the controller reports which one it has seen.
	unobserved := func(m *Machine) bool { return m.Unobserved && m.Mark == "" && !m.Paused }
	if slices.ContainsFunc(p.census.Live, unobserved) && !p.reached(p.Process.LastUnmarked.Add(finishTimeout)) {
		return staleMark
	}
	return ""
}

const staleMark = "the platform may still see a mark that has been taken off"

// rollsBackSafely reports whether owed replicas may be given back although a rolling update is under way.
//
// The update removes no old Machine while fewer than the replica count are available, so it may be waiting for
// the very replicas that have failed. If we waited for it in turn, neither would end. Whichever MachineSet the
// decrement falls on, it takes no working Machine as long as the lower count still has room for them all.
func (p *plan) rollsBackSafely(count int32) bool {
	if !p.Group.RollingUpdate || p.draft.Decrement.Open() || p.working() > p.replicas-count {
		return false
	}
	return !p.exposed() || !slices.ContainsFunc(p.census.Live, func(m *Machine) bool { return !m.Joined && m.Rank < RankMarked })
}

// rolloutBlocks reports whether a decrement for these Machines could fall on another MachineSet.
func (p *plan) rolloutBlocks(victims []string) bool {
	return p.Group.Rollout.Holds() && (len(victims) == 0 || slices.ContainsFunc(victims, func(name string) bool { return !p.byName[name].InShrinkingSet }))
}

// lastActivity is the last time that a Machine was asked for or made. Where
// other vacancies would absorb a scale-down, it gives them time to be filled.
func (p *plan) lastActivity(absorbing bool) time.Time {
	var last time.Time
	if absorbing {
		last = p.draft.Decrement.Started
	}
	for _, g := range p.draft.ScaleUps {
		last = later(last, g.Started)
	}
	for i := range p.Machines {
		// The platform replaces a Machine that is deleted.
		last = later(last, later(p.Machines[i].Created, p.Machines[i].Deleted))
	}
	return p.TimerStart(later(last, later(p.draft.Recovery.Probed, p.Process.LastResized)))
}

// unsettled says why the platform may not know of m's mark yet. Machines and
// MachineSets reach its controller on separate watches, in any order.
func (p *plan) unsettled(m *Machine) string {
	if m.InstanceOnly {
		return ""
	}
	if m.Mark == "" || !m.Marked || p.edited[m.Name] {
		return fmt.Sprintf("Machine %s is not yet marked", m.Name)
	}
	if m.MarkAck == AckSeen || m.MarkAck == AckNotExpected && !m.Unobserved && p.reached(p.settlesAt(m)) {
		return ""
	}
	return fmt.Sprintf("the Machine controller has not yet shown that it sees the mark on %s", m.Name)
}

// settlesAt returns when the controller is taken to have seen that m goes first, where it gives no proof of that.
func (p *plan) settlesAt(m *Machine) time.Time {
	settled := m.MarkSeen.Add(unjoinedSettle)
	if m.Joined {
		settled = m.MarkSeen.Add(joinedSettle)
	}
	if !p.unprovenRisk() || !m.Joined && !p.Group.MayRemoveWorkingFirst {
		return settled
	}
	first := m.MarkSeen
	if m.Errored && m.Fault.Class != "" {
		first = earlier(first, m.FaultSeen) // Its error has put it first since before the mark.
	}
	return later(settled, first.Add(unprovenSettle))
}

// unprovenRisk reports whether a controller that lags could remove a working Machine, and would give no sign of its lag.
func (p *plan) unprovenRisk() bool {
	return p.Group.NeverAcksMarks && slices.ContainsFunc(p.census.Live, func(m *Machine) bool { return m.Joined && m.Mark == "" && !m.broken() })
}

// rival names a Machine worth keeping that the platform could pick before a victim.
func (p *plan) rival(victims, undone []string) string {
	if len(victims) == 0 || p.byName[victims[0]].InstanceOnly {
		return ""
	}
	lowest := p.byName[victims[0]].Rank
	going := map[string]bool{}
	for _, name := range slices.Concat(victims, undone) {
		going[name] = true
		lowest = min(lowest, p.byName[name].Rank)
	}
	for _, m := range p.census.Live {
		if m.Rank < lowest || going[m.Name] || m.broken() || p.Group.Rollout.Holds() && !p.Group.RollingUpdate && !m.InShrinkingSet {
			continue
		}
		if m.TiesWithMarked() {
			return TieCause(m).String()
		}
		return fmt.Sprintf("the platform could remove Machine %s instead", m.Name)
	}
	return ""
}

// TieCause tells a user why a Machine for which [Machine.Rival] holds blocks decrements.
func TieCause(m *Machine) cause.Cause {
	if m.Tie.Holds() && !m.Marked {
		return cause.TODO(fmt.Sprintf("Machine %s could be removed in place of any other, as %s", m.Name, m.Tie.String()))
	}
	if m.Marked {
		return cause.TODO(fmt.Sprintf("Machine %s has someone else's delete mark and could be removed in place of any other; take that mark off if nobody is removing it, or else remove that Machine first, which drains its Node", m.Name))
	}
	return cause.TODO(fmt.Sprintf("Machine %s has an error in its status and could be removed in place of any other; clear that error, or remove that Machine first, which drains its Node", m.Name))
}

// exposed reports whether the platform could remove a working Machine before an unmarked one that has no Node.
func (p *plan) exposed() bool { return p.Group.MayRemoveWorkingFirst && p.anyWorks() }

// vacanciesWait reports whether a working Machine could go if a replica that has no Machine were given back now.
//
// On Cluster API that takes a deleting Machine. Say that it goes just after our decrement, and that the MachineSet
// controller, whose cache still has the old count, replaces it. Should the replacement join before we can mark it, any Machine may go.
func (p *plan) vacanciesWait() bool {
	return (p.Group.MayRemoveWorkingFirst || len(p.occupants()) > 0) && p.anyWorks()
}

func (p *plan) anyWorks() bool {
	return slices.ContainsFunc(p.census.Live, func(m *Machine) bool { return m.Joined && !m.broken() })
}

func (p *plan) working() int32 {
	var n int32
	for _, m := range p.census.Live {
		if m.Joined {
			n++
		}
	}
	return n
}
