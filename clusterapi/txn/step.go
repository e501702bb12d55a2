package txn

import (
	"slices"
	"time"
)

// Step is what to do next for a group.
type Step struct {
	// Write is the update to the group, if one is due.
	Write *Write
	// Edits are changes to Machines, independent of each other.
	Edits []Edit
	// Counted lists the claims that have a replica set aside.
	Counted []string
	// Notes tell people what Write did.
	Notes []Note

	// Standing tells people what holds of the group. Each is to be reported once, when it begins.
	Standing []Note

	Answers []Answer
	// Blocked names what an open transaction or a request is waiting for, and
	// Overdue is set once a transaction has waited past its deadline.
	Blocked string
	Overdue bool
	// Wake is when time alone could change the decision, or zero.
	Wake time.Time
}

// Idle reports whether there is nothing to do but wait.
func (s Step) Idle() bool {
	return s.Write == nil && len(s.Edits)+len(s.Counted)+len(s.Answers) == 0
}

// Write sets a group's replica count and ledger together.
type Write struct {
	Replicas int32
	Ledger   Ledger
	// Requests lists the resizes and claims that the write is for.
	Requests []string
}

// Edit is a change to one Machine. It applies only while the Machine's claim,
// mark and Node are as the View showed them.
type Edit struct {
	Op      Op
	Machine string
	// Value is the transaction's ID for a mark, and the claim's for a bind.
	Value string
	// Note, unless it is zero, tells people what the edit did.
	Note Note
}

// Op is a kind of Edit.
type Op string

// The edits that a Step can hold.
const (
	Mark    Op = "mark"
	Fence   Op = "fence" // Our own mark without the platform's, to move the resourceVersion.
	Unmark  Op = "unmark"
	Bind    Op = "bind"
	Unbind  Op = "unbind"
	Disown  Op = "disown"  // Unbind, but for the member label.
	Release Op = "release" // Unbind and Mark in one write, so that no claim gets in between.
	Delete  Op = "delete"
	// ClearLeftover takes off the delete mark of the provider before scaletx.
	ClearLeftover Op = "clear-leftover"
)

// Answer ends a request, or one stage of a claim.
type Answer struct {
	Request string
	// Machine is the Machine that a claim holds.
	Machine Machine
	Err     error
}

// Note is an event in a transaction's life.
type Note struct {
	Reason      Reason
	Transaction string
	Message     string
	// Class is that of the failure behind it, if there is one.
	Class Class
}

// Reason is the stable name of a kind of Note.
type Reason string

// The reasons that a Note can have.
const (
	ScaleUpStarted   Reason = "ScaleUpStarted"
	ScaleUpCommitted Reason = "ScaleUpCommitted"
	ScaleUpFailed    Reason = "ScaleUpFailed"
	RolledBack       Reason = "RolledBack"
	ScaledDown       Reason = "ScaledDown"
	ScaleDownDropped Reason = "ScaleDownDropped"
	Superseded       Reason = "Superseded"
	VictimSurvived   Reason = "VictimSurvived"
	BystanderLost    Reason = "BystanderLost"
	MachineReplaced  Reason = "MachineReplaced"
	Recovered        Reason = "Recovered"
	BackoffEnded     Reason = "BackoffEnded"
	LeftoverRemoved  Reason = "LeftoverRemoved"
)

// Warning reports whether a person may need to act.
func (r Reason) Warning() bool {
	return !slices.Contains([]Reason{ScaleUpStarted, ScaleUpCommitted, ScaledDown, RolledBack, MachineReplaced, Recovered, BackoffEnded, LeftoverRemoved}, r)
}
