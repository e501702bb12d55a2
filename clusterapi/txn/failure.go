package txn

import (
	"cmp"
	"strings"
	"time"
	"unicode"
)

// Class is a kind of failure. The set is small, as it ends up in metric labels.
type Class string

// The failure classes.
const (
	Quota    Class = "Quota"
	Capacity Class = "Capacity"
	Vanished Class = "Vanished"
	Error    Class = "Error"
	Timeout  Class = "Timeout"
)

// Classes lists the failure classes.
func Classes() []Class { return []Class{Quota, Capacity, Vanished, Error, Timeout} }

// Failure says why a replica did not become a Node. With no Class it is only a
// hint, such as a wait for a host, that a Timeout will quote.
type Failure struct {
	Class   Class  `json:"class"`
	Message string `json:"message"`
}

func (f Failure) Error() string { return string(f.Class) + ": " + f.Message }

const (
	maxMessageBytes = 512
	// maxScannedBytes bounds the work of Clean, whatever it is given.
	maxScannedBytes = 64 << 10
)

// OneLine makes text safe for a terminal or a log. Each run of spaces and control characters becomes one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " ")
}

// Clean makes text from a cloud safe to store and show: it is [OneLine], cut with a mark if it is long.
func Clean(text string) string {
	whole := len(text) <= maxScannedBytes
	text = text[:min(len(text), maxScannedBytes)]
	text = OneLine(text)
	if whole && len(text) <= maxMessageBytes {
		return text
	}
	const cut = " [cut]"
	text = strings.ToValidUTF8(text[:min(len(text), maxMessageBytes-len(cut))], "")
	return strings.TrimSpace(strings.TrimSpace(text) + cut)
}

// verdict returns how and when a replica of g fails if nothing changes. Its
// Machine m is nil if there is none.
func (v *View) verdict(g Grow, m *Machine) (Failure, time.Time) {
	if m == nil {
		return timedOut("no Machine was created", v.Group.CreateBlocked), v.Deadline(g)
	}
	// Replicas pass from older grows to newer ones as Machines join, so the
	// Machine's own age has to count too.
	return v.Verdict(m, v.Process.Policy, earlier(v.Deadline(g), v.Since(m.Created).Add(v.span(g))))
}

// Verdict returns how and when a Machine that has not joined fails: by its fault, or else at the deadline.
func (v *View) Verdict(m *Machine, policy Policy, deadline time.Time) (Failure, time.Time) {
	deadline = later(deadline, m.AllowedUntil)
	if wait, terminal := policy.wait(m.Fault.Class); terminal {
		if due := v.Since(m.FaultSeen).Add(wait); due.Before(deadline) {
			return m.Fault, due
		}
	}
	if !v.Process.Sighted.IsZero() {
		// Its Node may have joined while the workload cluster was out of reach.
		deadline = later(deadline, v.Process.Sighted.Add(policy.ResumeGrace))
	}
	return timedOut("Machine "+m.Name+" did not become a Node", m.Fault.Message), deadline
}

// Doubt says why a Machine that has not joined may have a Ready Node all the same, or returns "".
// That takes an instance that may be running, and a cluster that cannot be seen.
func (v *View) Doubt(m *Machine) string {
	switch {
	case m.Fault.Class == Vanished:
		return ""
	case m.ProviderID != "":
		return cmp.Or(v.Group.Blind, v.Group.Unseen)
	case m.Fault.Class == "":
		return v.Group.Blind
	}
	return ""
}

// Since returns when a timer that began at t last started, which a pause makes it do afresh.
func (v *View) Since(t time.Time) time.Time { return later(t, v.Group.Resumed) }

// Deadline is g's deadline, started afresh if the group was paused meanwhile.
func (v *View) Deadline(g Grow) time.Time { return v.Since(g.Started).Add(v.span(g)) }

// span is how long g may take. An owner who gives the group more time does so for the open grows too.
func (v *View) span(g Grow) time.Duration {
	if g.Owed {
		return g.Deadline.Sub(g.Started)
	}
	return max(g.Deadline.Sub(g.Started), v.Group.JoinTimeout)
}

func (p Policy) wait(c Class) (wait time.Duration, terminal bool) {
	switch c {
	case Quota, Capacity:
		return p.ShortageWait, true
	case Vanished:
		return p.VanishedWait, true
	case Error:
		return p.ErrorWait, true
	case Timeout:
	}
	return 0, false
}

func timedOut(what, hint string) Failure {
	if hint != "" {
		hint = ": " + hint
	}
	return Failure{Class: Timeout, Message: what + " in time" + hint}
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
