package recovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// maxDoublings caps the time to join at eight times the policy's.
const maxDoublings = 3

// Failed is a Machine that will not become a working Node.
type Failed struct {
	Machine *planner.Machine
	Failure txn.Failure
	// Kept says why recovery must not delete it, or is empty.
	Kept cause.Cause
}

// Assessment is the Machines that no open transaction will see to.
type Assessment struct {
	// Failed is in order of age, the oldest first.
	Failed []Failed
	// Suspended says why no Machine of the group may be replaced now, or is empty.
	Suspended cause.Cause

	// starting holds those that are not working, and have not failed yet.
	starting []*planner.Machine
	census   planner.Inventory
	// wake is when one more could fail.
	wake time.Time
}

// Assess finds the failed Machines of a group. While it is paused there are none.
func Assess(v planner.View, now time.Time) Assessment {
	s := Assessment{census: planner.TakeInventory(v)}
	if v.Group.Paused.Holds() {
		return s
	}
	slots := map[*planner.Machine]planner.PendingReplica{}
	for _, slot := range s.census.Pending {
		slots[slot.Machine] = slot
	}
	for _, m := range s.census.Live {
		if slot, inGrow := slots[m]; inGrow {
			if from := v.PassesToRecovery(slot); from.IsZero() || !s.reached(from, now) {
				continue
			}
		}
		failure, at := verdict(v, m)
		switch {
		case slices.Contains(v.Ledger.Decrement.Victims, m.Name):
		case !at.IsZero() && s.reached(at, now):
			s.Failed = append(s.Failed, Failed{Machine: m, Failure: failure, Kept: cause.TODO(kept(v, m))})
		case !at.IsZero():
			s.starting = append(s.starting, m)
		}
	}
	slices.SortStableFunc(s.Failed, func(a, b Failed) int { return a.Machine.Created.Compare(b.Machine.Created) })
	if len(s.Failed) > 0 {
		s.Suspended = cause.TODO(s.brake(v, now))
	}
	return s
}

func (s *Assessment) brake(v planner.View, now time.Time) string {
	switch grace := v.TimerStart(v.Process.Reconnected).Add(v.Process.Policy.ResumeGrace); {
	case v.Process.Recovery == txn.Off:
		return "recovery is off; once you have seen that it has no Node that runs pods, delete the Machine to have it replaced"
	case v.Process.Recovery == txn.DryRun:
		return "this is a dry run, or it would be replaced"
	case v.Process.CannotDelete:
		return "scaletx lacks the right to replace it; grant delete on machines"
	case v.Group.NodesUnreachable.Holds():
		return "nothing is replaced while " + v.Group.NodesUnreachable.String()
	case !s.reached(grace, now):
		return "the group was just created, moved, resumed or out of sight, so the next try is after " + grace.UTC().Format(time.RFC3339)
	}
	return ""
}

// verdict returns how and when m fails if nothing changes, or a zero time for never.
func verdict(v planner.View, m *planner.Machine) (txn.Failure, time.Time) {
	policy, record := v.Process.Policy, v.Ledger.Recovery
	switch {
	case m.Ready:
		return txn.Failure{}, time.Time{}
	case m.Joined && m.Fault.Class == txn.Vanished:
		return m.Fault, v.TimerStart(m.FaultSeen).Add(policy.VanishedWait)
	case m.Joined:
		// Its Node may only be cut off, with pods still running.
		return txn.Failure{}, time.Time{}
	}
	// The longer wait gives the platform's retries a chance, until a failure has shown them to be no use.
	if record.Failure.Class == "" {
		policy.ShortageWait = policy.RetryWait
	}
	timeout := policy.JoinTimeout << min(record.Timeouts, maxDoublings)
	if record.Failure.Class == txn.Timeout && !record.SinceAttempt.Includes(m) {
		timeout = policy.JoinTimeout // It has had its time already.
	}
	return v.Prognosis(m, policy, v.TimerStart(m.Created).Add(timeout))
}

func kept(v planner.View, m *planner.Machine) string {
	// Only the platform's word that there is no instance rules out a Node that we cannot see.
	noInstance := m.Fault.Class == txn.Vanished || m.ProviderID == "" && (m.Fault.Class == txn.Quota || m.Fault.Class == txn.Capacity)
	switch {
	case m.Paused:
		return "it is paused"
	case m.Joined:
		return cmp.Or(m.Exempt.String(), m.Covered.String())
	case !noInstance:
		return cmp.Or(m.Exempt.String(), v.Group.MaybeOtherCluster.String())
	}
	return m.Exempt.String()
}

// reached reports whether t has come, and if not asks to be woken then.
func (s *Assessment) reached(t, now time.Time) bool {
	if now.Before(t) && (s.wake.IsZero() || t.Before(s.wake)) {
		s.wake = t
	}
	return !now.Before(t)
}
