package txn

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// LedgerVersion is the format that this package writes.
const LedgerVersion = 1

// These limits keep a ledger under 16 KiB at any load.
const (
	maxGrows       = 24
	maxVictimBytes = 8 << 10
	maxExceptions  = 8
)

// Ledger is the durable record of a group's open transactions. It is stored on
// the group, in the same write as the replica count.
type Ledger struct {
	Version int `json:"version"`
	// Owner and UID name the group, because annotations get copied to other objects.
	Owner string `json:"owner"`
	UID   string `json:"uid"`
	// Replicas and Generation are what the group had after our last write.
	Replicas   int32 `json:"replicas"`
	Generation int64 `json:"generation"`

	Pool     Pool     `json:"pool,omitzero"`
	Grows    []Grow   `json:"grows,omitempty"`
	Shrink   Shrink   `json:"shrink,omitzero"`
	Backoff  Backoff  `json:"backoff,omitzero"`
	Recovery Recovery `json:"recovery,omitzero"`
}

// Pool tells the Machines that open grows may own from those that were there
// before. It uses the API server's timestamps only, so clock skew cannot move
// a Machine across the line.
type Pool struct {
	// From is the creation time of the newest Machine when the first grow opened.
	From time.Time `json:"from,omitzero"`
	// Except names the Machines created at From that already existed.
	Except []string `json:"except,omitempty"`
	// Claims is set when a Machine must be claimed, as well as joined, to commit.
	Claims bool `json:"claims,omitempty"`
	// Settled counts the claimed, joined Machines that the grows no longer include.
	Settled int32 `json:"settled,omitempty"`
}

// NewPool draws the line after the Machines that there are.
func NewPool(live []*Machine) Pool {
	var pool Pool
	for _, m := range live {
		pool.From = later(pool.From, m.Created.UTC())
	}
	for _, m := range live {
		if m.Created.Equal(pool.From) {
			pool.Except = append(pool.Except, m.Name)
		}
	}
	if len(pool.Except) > maxExceptions {
		pool.From, pool.Except = pool.From.Add(time.Second), nil
	}
	return pool
}

// Includes reports whether m was made after the line.
func (p Pool) Includes(m *Machine) bool {
	return !m.Created.Before(p.From) && !slices.Contains(p.Except, m.Name)
}

// Grow is an increment that has not yet committed. It owns a count and not a
// set of Machines, since the platform makes Machines anonymously.
type Grow struct {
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
}

// Shrink is the one decrement under way in a group. A rollback gets a Shrink
// only with its decrement; until then it is an owed Grow.
type Shrink struct {
	ID       string    `json:"id"`
	Caller   string    `json:"caller"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	Victims  []string  `json:"victims,omitempty"`

	// Lowered is the time of the decrement, which is the commit point.
	Lowered time.Time `json:"lowered,omitzero"`
	// Vacancies counts the replicas in the decrement that had no Machine.
	Vacancies int32 `json:"vacancies,omitempty"`
	// Working counts the joined Machines that the decrement had to leave alone.
	Working int32 `json:"working,omitempty"`
}

// Open reports whether there is a shrink.
func (s Shrink) Open() bool { return s.ID != "" }

func (s Shrink) lowered() bool          { return !s.Lowered.IsZero() }
func (s Shrink) names(name string) bool { return slices.Contains(s.Victims, name) }

// Busy reports whether a transaction is open.
func (l Ledger) Busy() bool { return len(l.Grows) > 0 || l.Shrink.Open() }

func (l Ledger) hasGrow(id string) bool {
	return slices.ContainsFunc(l.Grows, func(g Grow) bool { return g.ID == id })
}

func (l Ledger) clone() Ledger {
	l.Grows = slices.Clone(l.Grows)
	l.Shrink.Victims = slices.Clone(l.Shrink.Victims)
	return l
}

// Encode returns the annotation's value, or "" if there is nothing to keep.
func (l Ledger) Encode() (string, error) {
	if !l.Busy() && l.Backoff.Attempts == 0 && !l.Recovery.Open() {
		return "", nil
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(l); err != nil {
		return "", fmt.Errorf("encoding the ledger: %w", err)
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// ParseLedger reads an annotation's value. It refuses what it could not write
// back whole: a newer version, or a field that it does not know.
func ParseLedger(text string) (Ledger, error) {
	if text == "" {
		return Ledger{}, nil
	}
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &head); err != nil {
		return Ledger{}, fmt.Errorf("it is not a JSON ledger: %w", err)
	}
	if head.Version > LedgerVersion {
		return Ledger{}, fmt.Errorf("it has format %d, and this release of scaletx reads up to format %d", head.Version, LedgerVersion)
	}
	var l Ledger
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&l); err != nil {
		return Ledger{}, fmt.Errorf("it does not follow format %d: %w", LedgerVersion, err)
	}
	if err := l.validate(); err != nil {
		return Ledger{}, err
	}
	return l, nil
}

func (l Ledger) validate() error {
	switch {
	case l.Version < 1:
		return errors.New("it has no version")
	case l.Owner == "":
		return errors.New("it has no owner")
	case l.Replicas < 0, l.Pool.Settled < 0, l.Shrink.Vacancies < 0, l.Backoff.Attempts < 0, l.Recovery.Timeouts < 0:
		return errors.New("it has a negative count")
	case !l.Shrink.Open() && (len(l.Shrink.Victims) > 0 || l.Shrink.lowered()):
		return errors.New("its shrink has no ID")
	}
	seen := map[string]bool{}
	for _, g := range l.Grows {
		switch {
		case g.ID == "" || seen[g.ID]:
			return fmt.Errorf("the ID %q of a grow is empty or repeated", g.ID)
		case g.Count < 0:
			return fmt.Errorf("grow %s has the count %d", g.ID, g.Count)
		case g.Deadline.IsZero():
			return fmt.Errorf("grow %s has no deadline", g.ID)
		}
		seen[g.ID] = true
	}
	return nil
}

// stamp is a time as the ledger stores it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
