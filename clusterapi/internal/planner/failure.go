package planner

import (
	"cmp"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// verdict returns how and when a replica of g fails if nothing changes. Its
// Machine m is nil if there is none.
func (v *View) verdict(g ScaleUp, m *Machine) (txn.Failure, time.Time) {
	if m == nil {
		return timedOut("no Machine was created", v.Group.CreateBlocked), v.Deadline(g)
	}
	// Replicas pass from older grows to newer ones as Machines join, so the
	// Machine's own age has to count too.
	return v.Prognosis(m, v.Process.Policy, earlier(v.Deadline(g), v.TimerStart(m.Created).Add(v.span(g))))
}

// Prognosis returns how and when a Machine that has not joined fails: by its fault, or else at the deadline.
func (v *View) Prognosis(m *Machine, policy Policy, deadline time.Time) (txn.Failure, time.Time) {
	deadline = later(deadline, m.AllowedUntil)
	if wait, terminal := policy.wait(m.Fault.Class); terminal {
		if due := v.TimerStart(m.FaultSeen).Add(wait); due.Before(deadline) {
			return m.Fault, due
		}
	}
	if !v.Process.Reconnected.IsZero() {
		// Its Node may have joined while the workload cluster was out of reach.
		deadline = later(deadline, v.Process.Reconnected.Add(policy.ResumeGrace))
	}
	return timedOut("Machine "+m.Name+" did not become a Node", m.Fault.Message), deadline
}

// MayHaveUnseenNode says why a Machine that has not joined may have a Ready Node all the same, or returns "".
// That takes an instance that may be running, and a cluster that cannot be seen.
func (v *View) MayHaveUnseenNode(m *Machine) string {
	switch {
	case m.Fault.Class == txn.Vanished:
		return ""
	case m.ProviderID != "":
		return cmp.Or(v.Group.NodesUnreachable.String(), v.Group.MaybeOtherCluster.String())
	case m.Fault.Class == "":
		return v.Group.NodesUnreachable.String()
	}
	return ""
}

// TimerStart returns when a timer that began at t last started, which a pause makes it do afresh.
func (v *View) TimerStart(t time.Time) time.Time { return later(t, v.Group.Resumed) }

// Deadline is g's deadline, started afresh if the group was paused meanwhile.
func (v *View) Deadline(g ScaleUp) time.Time { return v.TimerStart(g.Started).Add(v.span(g)) }

// span is how long g may take. An owner who gives the group more time does so for the open grows too.
func (v *View) span(g ScaleUp) time.Duration {
	if g.Owed {
		return g.Deadline.Sub(g.Started)
	}
	return max(g.Deadline.Sub(g.Started), v.Group.JoinTimeout)
}

func (p Policy) wait(c txn.Class) (wait time.Duration, terminal bool) {
	switch c {
	case txn.Quota, txn.Capacity:
		return p.ShortageWait, true
	case txn.Vanished:
		return p.VanishedWait, true
	case txn.Error:
		return p.ErrorWait, true
	case txn.Timeout:
	}
	return 0, false
}

func timedOut(what, hint string) txn.Failure {
	if hint != "" {
		hint = ": " + hint
	}
	return txn.Failure{Class: txn.Timeout, Message: what + " in time" + hint}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
