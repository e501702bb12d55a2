package planner

import (
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// This file has the part of safetyCheck that asks whether the victims rank first in the controller's own cache.

var (
	notYetMarked       = cause.Define("Machine %s is not yet marked")
	markNotYetSeen     = cause.Define("the Machine controller has not yet shown that it sees the mark on %s")
	couldGoInstead     = cause.Define("the platform could remove Machine %s instead")
	removedMarkLingers = cause.New("the platform may still see a mark that has been taken off")
)

// unseenMark says why the platform may not know of m's mark yet.
//
// Machines and MachineSets reach the controller on separate watches, in any order. Say that we mark Machine c and lower
// the count straight afterwards. The controller may see the lower count first, find no mark, and delete Machine a.
//
// A platform can prove in two ways that it has seen a mark. It copies the mark to the Node, which m.NodeAck follows. Or it reports the
// generation that our mark gave the Machine as observed, which clears m.Unobserved and needs no Node. A failed Machine on Cluster API
// takes that second way. Wherever there is no copy on a Node to wait for, the mark also gets a settling time.
func (c *safetyCheck) unseenMark(m *Machine) cause.Cause {
	switch {
	case m.InstanceOnly:
		return cause.Cause{} // There is nothing to mark.
	case !m.hasBothMarks() || c.edited[m.Name]:
		return notYetMarked.With(m.Name)
	case m.NodeAck == AckSeen:
		return cause.Cause{}
	case m.NodeAck == AckNotExpected && !m.Unobserved && c.clock.reachedOrWake(c.markSettlesAt(m)):
		return cause.Cause{}
	}
	return markNotYetSeen.With(m.Name)
}

// markSettlesAt returns when the controller is taken to have seen that m goes first, where it gives no proof of that.
func (c *safetyCheck) markSettlesAt(m *Machine) time.Time {
	settled := m.MarkSeen.Add(unjoinedSettle)
	if m.Joined {
		settled = m.MarkSeen.Add(joinedSettle)
	}
	goesFirstAnyway := !m.Joined && !c.view.Group.MayRemoveWorkingFirst
	if goesFirstAnyway || !c.risk().fromUnacknowledgedMark() {
		return settled
	}
	firstSince := m.MarkSeen
	if m.Errored && m.Fault.Class != "" {
		firstSince = earlier(firstSince, m.FaultSeen) // Its error has put it first since before the mark.
	}
	return later(settled, firstSince.Add(unprovenSettle))
}

// competingMachine names a Machine worth keeping that the platform could pick before a victim. The batch must have one.
func (c *safetyCheck) competingMachine(b batch) cause.Cause {
	first := c.machines.byName[b.victims[0]]
	if first.InstanceOnly {
		return cause.Cause{}
	}
	lowestRank := first.Rank
	going := map[string]bool{}
	for _, name := range slices.Concat(b.victims, b.owedMachines) {
		going[name] = true
		lowestRank = min(lowestRank, c.machines.byName[name].Rank)
	}
	group := &c.view.Group
	for _, m := range c.inventory.Live {
		inUntouchedSet := group.rolloutBlocksRemoval(m) && !group.RollingUpdate
		if m.Rank < lowestRank || going[m.Name] || m.broken() || inUntouchedSet {
			continue
		}
		if m.TiesWithMarked() {
			return TieCause(m)
		}
		return couldGoInstead.With(m.Name)
	}
	return cause.Cause{}
}

// staleMark holds while the controller's cache may still show a mark that has been taken off.
//
// Say that we mark Machine c, and then unmark Machine b, whose scale-down was dropped. The controller acknowledges the
// mark on c, but that proves nothing about the later write to b. If we lowered the count now, it could delete b.
func (c *safetyCheck) staleMark() cause.Cause {
	unmarked := c.view.Process.LastUnmarked
	if !c.clock.reachedOrWake(unmarked.Add(joinedSettle)) {
		return removedMarkLingers
	}
	if c.risk().fromUnacknowledgedMark() && !c.clock.reachedOrWake(unmarked.Add(unprovenSettle)) {
		return removedMarkLingers
	}
	// On a platform whose controller reports which generation of a Machine it has seen, taking a mark off changes that.
	unobserved := func(m *Machine) bool { return m.Unobserved && m.OurMarkID == "" && !m.Paused }
	if slices.ContainsFunc(c.inventory.Live, unobserved) && !c.clock.reachedOrWake(unmarked.Add(staleStatusWait)) {
		return removedMarkLingers
	}
	return cause.Cause{}
}
