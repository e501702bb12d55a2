package planner

import (
	"slices"
	"time"
)

// The formats of a ledger. Each is written only while the one before it cannot hold what is open, so that an earlier release can take over at any other time.
const (
	firstVersion = 1
	// allOrNothingVersion adds ScaleUp.AllOrNothing.
	allOrNothingVersion = 2
	// LedgerVersion is the newest format.
	LedgerVersion = allOrNothingVersion
)

// These limits keep a ledger under 24 KiB, with the longest names and messages.
const (
	maxScaleUps    = 24
	maxVictimBytes = 8 << 10
	maxExceptions  = 8
)

// Ledger is the durable record of a group's open transactions. It is stored on the group, in the same write as the
// replica count. Its JSON is a released format, so the names and the order of the fields in it must not change.
// states.go says how the state of a transaction follows from these fields.
type Ledger struct {
	Version int `json:"version"`
	// Owner and UID name the group, because annotations get copied to other objects.
	Owner string `json:"owner"`
	UID   string `json:"uid"`
	// Replicas and Generation are what the group had after our last write.
	Replicas   int32 `json:"replicas"`
	Generation int64 `json:"generation"`

	// NewMachines picks the Machines that may belong to ScaleUps.
	NewMachines NewMachines `json:"pool,omitzero"`
	// ScaleUps holds the open scale-ups and the owed rollbacks, the oldest first.
	ScaleUps  []ScaleUp `json:"grows,omitempty"`
	Decrement Decrement `json:"shrink,omitzero"`
	Backoff   Backoff   `json:"backoff,omitzero"`
	Recovery  Recovery  `json:"recovery,omitzero"`
}

// oldestVersion returns the first format that can hold the ledger.
func (l Ledger) oldestVersion() int {
	if slices.ContainsFunc(l.ScaleUps, func(s ScaleUp) bool { return s.AllOrNothing }) {
		return allOrNothingVersion
	}
	return firstVersion
}

// Busy reports whether a transaction is open.
func (l Ledger) Busy() bool { return len(l.ScaleUps) > 0 || l.Decrement.Open() }

// empty reports whether the ledger holds nothing that is worth storing.
func (l *Ledger) empty() bool { return !l.Busy() && l.Backoff.Attempts == 0 && !l.Recovery.Open() }

// scaleUp returns the entry with this ID, to be changed in place, or nil.
func (l Ledger) scaleUp(id string) *ScaleUp {
	for i := range l.ScaleUps {
		if l.ScaleUps[i].ID == id {
			return &l.ScaleUps[i]
		}
	}
	return nil
}

func (l Ledger) hasScaleUp(id string) bool { return l.scaleUp(id) != nil }

// replicaRoom is how many more replicas the entries may hold between them.
func (l Ledger) replicaRoom() int32 {
	room := int32(maxOpenReplicas)
	for _, scaleUp := range l.ScaleUps {
		room -= scaleUp.Count
	}
	return room
}

func (l Ledger) clone() Ledger {
	l.ScaleUps = slices.Clone(l.ScaleUps)
	l.Decrement.Victims = slices.Clone(l.Decrement.Victims)
	return l
}

// NewMachines tells the Machines that were made after some moment, such as the start of the first open scale-up, from
// those that were there before. It uses only the API server's timestamps, so our own clock's skew cannot matter.
type NewMachines struct {
	// From is the creation time of the newest Machine at that moment.
	From time.Time `json:"from,omitzero"`
	// Except names the Machines created at From that already existed, since a timestamp counts whole seconds.
	Except []string `json:"except,omitempty"`
	// Claims is set when a Machine must be claimed, as well as joined, to commit.
	Claims bool `json:"claims,omitempty"`
	// Settled records how many joined Machines the scale-ups' counts no longer include. With Claims it is that number, and
	// only claimed Machines count. Without Claims it is one more than that number, so that zero can mean "not recorded".
	//
	// Release v0.1.0 does not record it without Claims. Say that it commits one of two scale-ups, and that we then take over.
	// If we read its silence as "none", we would credit the first one's Machine to the second, and never roll that one back.
	Settled int32 `json:"settled,omitempty"`
}

// settledSince returns by how many the settled Machines, of which there are now count, have grown since the ledger was written.
func (n NewMachines) settledSince(count int32) int32 {
	switch {
	case n.Claims:
		return max(0, count-n.Settled)
	case n.Settled == 0:
		return 0
	}
	return max(0, count-(n.Settled-1))
}

func (n *NewMachines) recordSettled(count int32) {
	n.Settled = count
	if !n.Claims {
		n.Settled++
	}
}

// MachinesAfter returns the NewMachines that includes whatever is made after these Machines.
func MachinesAfter(live []*Machine) NewMachines {
	var n NewMachines
	for _, m := range live {
		n.From = later(n.From, m.Created.UTC())
	}
	for _, m := range live {
		if m.Created.Equal(n.From) {
			n.Except = append(n.Except, m.Name)
		}
	}
	if len(n.Except) > maxExceptions {
		return NewMachines{From: n.From.Add(time.Second)}
	}
	return n
}

// Includes reports whether m is one of the new Machines.
func (n NewMachines) Includes(m *Machine) bool {
	return m.Created.After(n.From) || m.Created.Equal(n.From) && !slices.Contains(n.Except, m.Name)
}

// commitRule says when a new Machine commits its replica. All the open scale-ups of a group share one.
type commitRule int

const (
	commitWhenJoined commitRule = iota
	commitWhenClaimed
	// commitWhenAllReady is that of an all-or-nothing scale-up. It is stored on the entry, which is the only one.
	commitWhenAllReady
)

func (n NewMachines) commitRule() commitRule {
	if n.Claims {
		return commitWhenClaimed
	}
	return commitWhenJoined
}

// ScaleUp is an increment that has neither committed nor been given back. It owns a count and not a
// set of Machines, since nothing on a Machine says which increment it was made for.
type ScaleUp struct {
	ID     string `json:"id"`
	Caller string `json:"caller"`
	// Count is an upper bound: a Machine that joins does not cause a write.
	Count    int32     `json:"count"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// Hold keeps failed replicas until the caller removes them or a grace period ends.
	Hold bool `json:"hold,omitempty"`
	// Owed means that the replicas are given up and await their decrement.
	Owed bool `json:"owed,omitempty"`
	// AllOrNothing means that the replicas commit together or are rolled back together, joined or not. See allornothing.go.
	AllOrNothing bool `json:"allOrNothing,omitempty"`
}

// Decrement is the one decrement under way in a group. A scale-down has one from its start. A rollback gets one only
// in the write that lowers the count, and is an owed ScaleUp until then.
type Decrement struct {
	ID       string    `json:"id"`
	Caller   string    `json:"caller"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	Victims  []string  `json:"victims,omitempty"`

	// Lowered is when the count was lowered, which is the commit point.
	Lowered time.Time `json:"lowered,omitzero"`
	// Vacancies counts the replicas in the decrement that had no Machine.
	Vacancies int32 `json:"vacancies,omitempty"`
	// Working counts the joined Machines that the decrement had to leave alone.
	Working int32 `json:"working,omitempty"`
}

// Size is how many replicas it removes.
func (d Decrement) Size() int32 { return length(d.Victims) + d.Vacancies }

func (d Decrement) names(machine string) bool { return slices.Contains(d.Victims, machine) }

// took reports whether the count was lowered for m, and not for an earlier Machine of its name.
func (d Decrement) took(m *Machine) bool {
	if !d.State().Lowered() || !d.names(m.Name) {
		return false
	}
	return m.OurMarkID != "" || m.Created.Before(d.Lowered.Truncate(time.Second))
}

// victimsThatFit returns as many of the names, from the front, as a ledger has room for.
func victimsThatFit(names []string) []string {
	room := maxVictimBytes
	for i, name := range names {
		room -= len(name) + len(`"",`)
		if room < 0 {
			return names[:i]
		}
	}
	return names
}

// stamp is a time as the ledger stores it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
