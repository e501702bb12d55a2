package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// scaleDowns holds the stages that turn Removals into a scale-down in the state ScaleDownNamed.
// From there, decrements lowers the count.
type scaleDowns struct {
	view      *View
	machines  machineIndex
	clock     *clock
	draft     *draft
	step      *stepBuilder
	rollbacks rollbacks
}

// acknowledge grants the removals whose victims are all bound to go.
func (s scaleDowns) acknowledge() {
	for _, removal := range s.view.Requests.Removals {
		if len(s.remaining(removal)) == 0 {
			s.step.answer(removal.ID, nil)
		}
	}
}

// remaining returns the victims of a removal that are not yet bound to go.
func (s scaleDowns) remaining(removal Removal) []Victim {
	pending := s.draft.inventory.pendingByMachine()
	return slices.DeleteFunc(slices.Clone(removal.Victims), func(victim Victim) bool {
		m := s.machines.byName[victim.Name]
		return victim.lapsed(m) || s.view.Ledger.Decrement.took(m) || pending[victim.Name].markedForRollback()
	})
}

// serve keeps the victims of the named scale-down equal to what callers are waiting for. A victim that nobody waits for,
// after a timeout or a restart, is dropped: the autoscaler has put its Node back in service.
func (s scaleDowns) serve() {
	// Those that are already named go first, so that a later request cannot push them under the minimum.
	removals := slices.Clone(s.view.Requests.Removals)
	slices.SortStableFunc(removals, func(a, b Removal) int { return trueFirst(s.isNamed(a), s.isNamed(b)) })

	var wanted []string
	var deadline time.Time
	var refusedWhileNamed []Answer
	for _, removal := range removals {
		if s.step.answered[removal.ID] {
			continue
		}
		names, err := s.admit(removal, wanted)
		switch {
		case err == nil:
			wanted = append(wanted, names...)
			deadline = later(deadline, removal.Deadline)
		case s.isNamed(removal):
			refusedWhileNamed = append(refusedWhileNamed, Answer{Request: removal.ID, Err: err})
		default:
			s.step.answer(removal.ID, err)
		}
	}
	if dropped := s.setVictims(wanted, deadline); dropped {
		// Say that our decrement for a victim timed out and is still in flight. If we told the caller now that the removal
		// had failed, it would put the Node back in service, and the decrement could still delete it. So the caller is
		// told in a later step, once the write that drops the victim has made that decrement conflict.
		return
	}
	for _, refusal := range refusedWhileNamed {
		s.step.answer(refusal.Request, refusal.Err)
	}
}

// isNamed reports whether the removal has a victim in the named scale-down.
func (s scaleDowns) isNamed(removal Removal) bool {
	decrement := &s.draft.ledger.Decrement
	return decrement.State() == ScaleDownNamed &&
		slices.ContainsFunc(removal.Victims, func(victim Victim) bool { return decrement.names(victim.Name) })
}

// admit returns the victims of a removal that need a scale-down, less those that earlier removals already want, or
// else refuses it. A victim that is pending in a scale-up of ours needs none, and is rolled back instead.
func (s scaleDowns) admit(removal Removal, wanted []string) ([]string, error) {
	if victim, found := s.unrecordedVictim(removal); found {
		return nil, s.awaitUnrecorded(removal, victim)
	}
	if s.clock.reachedOrWake(removal.Deadline) {
		return nil, txn.ErrExpired
	}
	pending := s.draft.inventory.pendingByMachine()
	// A replica that may yet be rolled back does not count toward the minimum.
	size := s.draft.replicas - length(s.draft.inventory.Pending) - length(wanted)
	var names []string
	var toRollBack []PendingReplica
	for _, victim := range s.remaining(removal) {
		m := s.machines.byName[victim.Name]
		replica, isPending := pending[victim.Name]
		isOrphan := victim.Orphan != ""
		switch {
		case m.Paused:
			return nil, fmt.Errorf("%w: %s is paused", txn.ErrVictim, m.Name)
		case victim.Unjoined && m.Joined:
			return nil, fmt.Errorf("%w: %s has joined the cluster", txn.ErrVictim, m.Name)
		case victim.Pending && !isPending:
			return nil, fmt.Errorf("%w: %s is in service", txn.ErrVictim, m.Name)
		case isPending && replica.ScaleUp.AllOrNothing && !s.draft.ownsScaleUp(replica.ScaleUp):
			return nil, fmt.Errorf("%w: %s is in an all-or-nothing scale-up of %s", txn.ErrVictim, m.Name, replica.ScaleUp.Caller)
		case isPending && s.draft.ownsScaleUp(replica.ScaleUp):
			if isOrphan && !replica.Failed(s.clock.now) {
				s.draft.backOff(replica.ScaleUp.ID, txn.Failure{Class: txn.Timeout, Message: "the claim of Machine " + m.Name + " ended before it was launched"})
			}
			toRollBack = append(toRollBack, replica)
		case isOrphan && s.orphanKeepsReplica(m, size-length(names)):
			s.freeOrphan(m)
		case !slices.Contains(wanted, victim.Name) && !slices.Contains(names, victim.Name):
			names = append(names, victim.Name)
		}
	}
	if len(names) > 0 {
		if err := s.refusal(names, wanted, size); err != nil {
			return nil, err
		}
	}
	s.rollbacks.giveUp(toRollBack...)
	return names, nil
}

// refusal returns an error if a group of this size may not lose the named Machines, beside those already wanted.
func (s scaleDowns) refusal(names, wanted []string, size int32) error {
	group := &s.view.Group
	if group.Misconfigured.Holds() {
		return fmt.Errorf("%w: %s", txn.ErrUnusable, group.Misconfigured)
	}
	if group.NoScaleDown.Holds() {
		return fmt.Errorf("%w: %s", txn.ErrVictim, group.NoScaleDown)
	}
	for _, m := range s.draft.inventory.Live {
		if m.TiesWithMarked() && !slices.Contains(names, m.Name) && !slices.Contains(wanted, m.Name) {
			return fmt.Errorf("%w yet: %s", txn.ErrVictim, TieCause(m))
		}
	}
	if size-length(names) < group.Min {
		return fmt.Errorf("%w: %d fewer replicas than %d would be under the minimum of %d", txn.ErrBounds, len(names), size, group.Min)
	}
	return nil
}

// orphanKeepsReplica reports whether a Machine whose claim is gone cannot be scaled down from a group of this size.
func (s scaleDowns) orphanKeepsReplica(m *Machine, size int32) bool {
	group := &s.view.Group
	return !m.Joined || size <= group.Min || group.rolloutBlocksRemoval(m) || group.Misconfigured.Holds()
}

// freeOrphan makes a Machine whose claim is gone available to other claims. If its Node is gone too, no claim could
// take it and nothing would replace it, so it is deleted and the platform makes a new one.
func (s scaleDowns) freeOrphan(m *Machine) {
	nodeIsGone := m.Joined && !m.Ready && m.NodeCreated.IsZero() && !s.view.Group.NodesUnreachable.Holds()
	if nodeIsGone && !s.view.Process.CannotDelete {
		s.step.edit(Delete, m, "")
		return
	}
	s.step.edit(s.view.Group.unbindOp(m), m, "")
}

// unrecordedVictim finds a victim for which we may have lowered the count, although the ledger does not say so.
//
// Say that we send a decrement for Machine c and get no reply, and that "kubectl replace" then wipes the ledger. The
// generation has moved, so the decrement may have landed. A second one for c would remove a bystander as well.
func (s scaleDowns) unrecordedVictim(removal Removal) (name string, found bool) {
	if removal.Sent.Generation == s.view.Group.Generation {
		return "", false
	}
	for _, victim := range s.remaining(removal) {
		if slices.Contains(removal.Lowered, victim.Name) && !s.view.Ledger.Decrement.names(victim.Name) {
			return victim.Name, true
		}
	}
	return "", false
}

// awaitUnrecorded gives the platform time to act on such a decrement. It returns nil while that is worth waiting for.
func (s scaleDowns) awaitUnrecorded(removal Removal, victim string) error {
	switch {
	case !s.draft.platformMayBeChoosing():
		return fmt.Errorf("%w: the ledger was replaced during the removal of %s, which stays; check the replica count", txn.ErrSuperseded, victim)
	case s.clock.reachedOrWake(removal.Deadline):
		return fmt.Errorf("%w: the ledger was replaced during the removal of %s, and the outcome is unknown", txn.ErrSuperseded, victim)
	}
	return nil
}
