package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// LedgerVersion is the format that this package writes.
const LedgerVersion = 1

// These limits keep a ledger under 24 KiB, with the longest names and messages.
const (
	maxGrows       = 24
	maxVictimBytes = 8 << 10
	maxExceptions  = 8
)

// A ledger past one of these limits is neither read nor written. They leave room
// above those that we write to, and must never be lowered.
const (
	maxLedgerBytes   = 64 << 10
	maxStoredGrows   = 128
	maxStoredVictims = 4096
	// maxOpenReplicas bounds the sum of the grows' counts, as a census takes memory for each.
	maxOpenReplicas = 100_000
	// maxTally is where the counts of failures and reverts stop, so that one more cannot overflow.
	maxTally = 1 << 30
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

	NewMachines NewMachines `json:"pool,omitzero"`
	ScaleUps    []ScaleUp   `json:"grows,omitempty"`
	Decrement   Decrement   `json:"shrink,omitzero"`
	Backoff     Backoff     `json:"backoff,omitzero"`
	Recovery    Recovery    `json:"recovery,omitzero"`
}

// NewMachines tells the Machines that open grows may own from those that were there
// before. It uses the API server's timestamps only, so clock skew cannot move
// a Machine across the line.
type NewMachines struct {
	// From is the creation time of the newest Machine when the first grow opened.
	From time.Time `json:"from,omitzero"`
	// Except names the Machines created at From that already existed.
	Except []string `json:"except,omitempty"`
	// Claims is set when a Machine must be claimed, as well as joined, to commit.
	Claims bool `json:"claims,omitempty"`
	// Settled counts the joined Machines that the grows no longer include. With Claims, only claimed ones count.
	Settled int32 `json:"settled,omitempty"`
}

// MachinesAfter draws the line after the Machines that there are.
func MachinesAfter(live []*Machine) NewMachines {
	var pool NewMachines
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
func (p NewMachines) Includes(m *Machine) bool {
	return m.Created.After(p.From) || m.Created.Equal(p.From) && !slices.Contains(p.Except, m.Name)
}

// ScaleUp is an increment that has not yet committed. It owns a count and not a
// set of Machines, since the platform makes Machines anonymously.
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
}

// Decrement is the one decrement under way in a group. A rollback gets a Decrement
// only with its decrement; until then it is an owed Grow.
type Decrement struct {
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
func (s Decrement) Open() bool { return s.ID != "" }

// Size is how many replicas it removes.
func (s Decrement) Size() int32 { return length(s.Victims) + s.Vacancies }

// scaleDownSuffix ends the ID of a shrink that a caller asked for. A rollback has the ID of its grow.
const scaleDownSuffix = "-down"

// IsRollback reports whether the shrink is only a rollback.
func (s Decrement) IsRollback() bool { return !strings.HasSuffix(s.ID, scaleDownSuffix) }

func (s Decrement) lowered() bool          { return !s.Lowered.IsZero() }
func (s Decrement) names(name string) bool { return slices.Contains(s.Victims, name) }

// took reports whether the decrement was for m, and not for an earlier Machine of its name.
func (s Decrement) took(m *Machine) bool {
	return s.lowered() && s.names(m.Name) && (m.Mark != "" || m.Created.Before(s.Lowered.Truncate(time.Second)))
}

// Busy reports whether a transaction is open.
func (l Ledger) Busy() bool { return len(l.ScaleUps) > 0 || l.Decrement.Open() }

func (l Ledger) hasGrow(id string) bool {
	return slices.ContainsFunc(l.ScaleUps, func(g ScaleUp) bool { return g.ID == id })
}

func (l Ledger) clone() Ledger {
	l.ScaleUps = slices.Clone(l.ScaleUps)
	l.Decrement.Victims = slices.Clone(l.Decrement.Victims)
	return l
}

// Encode returns the annotation's value, or "" if there is nothing to keep. It
// refuses what [ParseLedger] would, since storing that would stop the group.
func (l Ledger) Encode() (string, error) {
	if !l.Busy() && l.Backoff.Attempts == 0 && !l.Recovery.Open() {
		return "", nil
	}
	l.Backoff.Attempts, l.Backoff.Reverts = min(l.Backoff.Attempts, maxTally), min(l.Backoff.Reverts, maxTally)
	text, err := l.encode()
	if err != nil {
		return "", fmt.Errorf("encoding the ledger: %w", err)
	}
	return text, nil
}

func (l Ledger) encode() (string, error) {
	if err := l.validate(); err != nil {
		return "", err
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(l); err != nil {
		return "", fmt.Errorf("it cannot be written: %w", err)
	}
	text := strings.TrimSuffix(out.String(), "\n")
	return text, checkSize(text)
}

func checkSize(text string) error {
	if len(text) > maxLedgerBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(text), maxLedgerBytes)
	}
	return nil
}

// ParseLedger reads an annotation's value. It refuses what it could not write
// back whole: a newer version, a field that it does not know, or one past its limit.
func ParseLedger(text string) (Ledger, error) {
	if text == "" {
		return Ledger{}, nil
	}
	l, err := parseLedger(text)
	if err != nil {
		// The cause can quote any amount of the text, and goes into an Event.
		return Ledger{}, errors.New(safetext.Clean(err.Error()))
	}
	return l, nil
}

func parseLedger(text string) (Ledger, error) {
	if err := checkSize(text); err != nil {
		return Ledger{}, err
	}
	var l Ledger
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&l); err != nil || l.Version > LedgerVersion || dec.InputOffset() < int64(len(strings.TrimRight(text, " \t\r\n"))) {
		return Ledger{}, unreadable(text, err)
	}
	// Go reads some times that it cannot write, and an escape can make a text longer.
	_, err := l.encode()
	return l, err
}

// unreadable says why a text is no ledger of our format.
func unreadable(text string, cause error) error {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &head); err != nil {
		return fmt.Errorf("it is not a JSON ledger: %w", err)
	}
	if head.Version > LedgerVersion {
		return fmt.Errorf("it has format %d, and this release of scaletx reads up to format %d", head.Version, LedgerVersion)
	}
	return fmt.Errorf("it does not follow format %d: %w", LedgerVersion, cause)
}

func (l Ledger) validate() error {
	switch probed := l.Recovery.Probed.UTC().Year(); {
	case l.Version < 1:
		return errors.New("it has no version")
	case l.Owner == "":
		return errors.New("it has no owner")
	case l.Replicas < 0, l.NewMachines.Settled < 0, l.Decrement.Vacancies < 0, l.Decrement.Working < 0, l.Backoff.Attempts < 0, l.Backoff.Reverts < 0, l.Recovery.Timeouts < 0:
		return errors.New("it has a negative count")
	case max(l.Backoff.Attempts, l.Backoff.Reverts, l.Recovery.Timeouts) > maxTally:
		return fmt.Errorf("it counts more failures than the limit of %d", maxTally)
	case len(l.ScaleUps) > maxStoredGrows:
		return fmt.Errorf("it has %d grows, and the limit is %d", len(l.ScaleUps), maxStoredGrows)
	case len(l.Decrement.Victims) > maxStoredVictims:
		return fmt.Errorf("it has %d victims, and the limit is %d", len(l.Decrement.Victims), maxStoredVictims)
	case len(slices.Compact(slices.Sorted(slices.Values(l.Decrement.Victims)))) < len(l.Decrement.Victims):
		// The decrement would count it twice, and take a bystander.
		return errors.New("a victim is repeated")
	case probed < 1 || probed > 9000:
		// The next backoff runs from it, and has to end in a year of four digits.
		return fmt.Errorf("its probe is of the year %d", probed)
	case !l.Decrement.Open() && (len(l.Decrement.Victims) > 0 || l.Decrement.lowered()):
		return errors.New("its shrink has no ID")
	}
	seen := map[string]bool{}
	var open int64
	for _, g := range l.ScaleUps {
		switch {
		case g.ID == "" || seen[g.ID]:
			return fmt.Errorf("the ID %q of a grow is empty or repeated", g.ID)
		case g.Count < 0:
			return fmt.Errorf("grow %s has the count %d", g.ID, g.Count)
		case g.Deadline.IsZero():
			return fmt.Errorf("grow %s has no deadline", g.ID)
		}
		seen[g.ID] = true
		open += int64(g.Count)
	}
	if open > maxOpenReplicas {
		return fmt.Errorf("its grows have %d replicas, and the limit is %d", open, maxOpenReplicas)
	}
	return nil
}

// stamp is a time as the ledger stores it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
