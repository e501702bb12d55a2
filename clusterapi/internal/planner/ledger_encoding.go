package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// A ledger past one of these limits is neither read nor written. They leave room
// above those that we write to, and must never be lowered.
const (
	maxLedgerBytes    = 64 << 10
	maxStoredScaleUps = 128
	maxStoredVictims  = 4096
	// maxOpenReplicas bounds the sum of the scale-ups' counts, as an inventory takes memory for each replica.
	maxOpenReplicas = 100_000
	// maxTally is where the counts of failures and reverts stop, so that one more cannot overflow.
	maxTally = 1 << 30
)

// Encode returns the annotation's value, or "" if there is nothing to keep. It
// refuses what [ParseLedger] would, since storing that would stop the group.
func (l Ledger) Encode() (string, error) {
	if l.empty() {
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
		// The error can quote any amount of the text, and goes into an Event.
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
	err := dec.Decode(&l)
	trailingText := dec.InputOffset() < int64(len(strings.TrimRight(text, " \t\r\n")))
	if err != nil || l.Version > LedgerVersion || trailingText {
		return Ledger{}, unreadable(text, err)
	}
	// Go reads some times that it cannot write, and an escape can make a text longer.
	_, err = l.encode()
	return l, err
}

// unreadable says why a text is no ledger of our format.
func unreadable(text string, decodeErr error) error {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &head); err != nil {
		return fmt.Errorf("it is not a JSON ledger: %w", err)
	}
	if head.Version > LedgerVersion {
		return fmt.Errorf("it has format %d, and this release of scaletx reads up to format %d", head.Version, LedgerVersion)
	}
	return fmt.Errorf("it does not follow format %d: %w", max(head.Version, firstVersion), decodeErr)
}

// validate refuses a ledger that could do harm if it were acted on. Its messages call things by their names in the JSON.
func (l Ledger) validate() error {
	lowestCount := min(
		int(l.Replicas), int(l.NewMachines.Settled), int(l.Decrement.Vacancies), int(l.Decrement.Working),
		l.Backoff.Attempts, l.Backoff.Reverts, l.Recovery.Timeouts,
	)
	probeYear := l.Recovery.Probed.UTC().Year()
	switch {
	case l.Version < firstVersion:
		return errors.New("it has no version")
	case l.Version < l.oldestVersion():
		return fmt.Errorf("it has format %d, and a grow that takes format %d", l.Version, l.oldestVersion())
	case l.oldestVersion() == allOrNothingVersion && (len(l.ScaleUps) > 1 || l.NewMachines.Claims):
		return errors.New("its all-or-nothing grow is not alone")
	case l.Owner == "":
		return errors.New("it has no owner")
	case lowestCount < 0:
		return errors.New("it has a negative count")
	case max(l.Backoff.Attempts, l.Backoff.Reverts, l.Recovery.Timeouts) > maxTally:
		return fmt.Errorf("it counts more failures than the limit of %d", maxTally)
	case len(l.ScaleUps) > maxStoredScaleUps:
		return fmt.Errorf("it has %d grows, and the limit is %d", len(l.ScaleUps), maxStoredScaleUps)
	case len(l.Decrement.Victims) > maxStoredVictims:
		return fmt.Errorf("it has %d victims, and the limit is %d", len(l.Decrement.Victims), maxStoredVictims)
	case hasRepeats(l.Decrement.Victims):
		// The decrement would count it twice, and take a bystander.
		return errors.New("a victim is repeated")
	case probeYear < 1 || probeYear > 9000:
		// The next backoff runs from it, and has to end in a year of four digits.
		return fmt.Errorf("its probe is of the year %d", probeYear)
	case !l.Decrement.Open() && (len(l.Decrement.Victims) > 0 || !l.Decrement.Lowered.IsZero()):
		return errors.New("its shrink has no ID")
	}
	return validateScaleUps(l.ScaleUps)
}

func validateScaleUps(scaleUps []ScaleUp) error {
	seen := map[string]bool{}
	var total int64
	for _, s := range scaleUps {
		switch {
		case s.ID == "" || seen[s.ID]:
			return fmt.Errorf("the ID %q of a grow is empty or repeated", s.ID)
		case s.Count < 0:
			return fmt.Errorf("grow %s has the count %d", s.ID, s.Count)
		case s.Deadline.IsZero():
			return fmt.Errorf("grow %s has no deadline", s.ID)
		}
		seen[s.ID] = true
		total += int64(s.Count)
	}
	if total > maxOpenReplicas {
		return fmt.Errorf("its grows have %d replicas, and the limit is %d", total, maxOpenReplicas)
	}
	return nil
}

func hasRepeats(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
}
