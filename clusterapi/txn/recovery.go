package txn

import (
	"fmt"
	"strings"
	"time"
)

// Recovery is the ledger's record of the replacement of failed Machines. Package
// recovery decides what goes in it.
type Recovery struct {
	// After is the line between the Machines of the last attempt and any made since.
	After Pool `json:"after,omitzero"`
	// Failure is that of the last attempt. It is zero once an attempt has worked.
	Failure Failure `json:"failure,omitzero"`
	// Probe is the Machine that is being replaced to see whether the fault is over, since Probed.
	Probe  string    `json:"probe,omitempty"`
	Probed time.Time `json:"probed,omitzero"`
	// Timeouts counts the attempts that ended in a Timeout. Each doubles the time to join.
	Timeouts int `json:"timeouts,omitempty"`
}

// Open reports whether there is a record.
func (r Recovery) Open() bool { return r.Failure.Class != "" || r.Timeouts > 0 }

// Mode is how far recovery may go. The modes are in order of strictness.
type Mode int

const (
	// On replaces failed Machines.
	On Mode = iota
	// DryRun says which Machines it would replace.
	DryRun
	// Off only reports them.
	Off
)

// ParseMode reads a Mode as a user writes it.
func ParseMode(text string) (Mode, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "on", "true":
		return On, nil
	case "dry-run", "dryrun":
		return DryRun, nil
	case "off", "false":
		return Off, nil
	}
	return Off, fmt.Errorf("write %q, %q or %q", "on", "dry-run", "off")
}

// Amend returns the write that stores l and leaves replicas alone. It returns nil
// if that would hide another writer's count from a caller that has yet to see it.
func (v *View) Amend(l Ledger) *Write {
	if v.superseded() != "" {
		return nil
	}
	return v.write(l, v.Group.Replicas)
}

func (v *View) write(l Ledger, replicas int32) *Write {
	l.Version, l.Owner, l.UID = LedgerVersion, v.Group.Name, v.Group.UID
	l.Replicas, l.Generation = replicas, v.Group.Generation
	if replicas != v.Group.Replicas {
		l.Generation++
	}
	if len(l.Grows) == 0 {
		l.Pool = Pool{}
	}
	return &Write{Replicas: replicas, Ledger: l}
}

// Stalled returns the time from which a slot passes to recovery, or zero for
// never. That is when its rollback is blocked, and its caller is us or has left.
func (v *View) Stalled(s Slot) time.Time {
	switch {
	case !s.Grow.Owed:
		return time.Time{}
	case s.Grow.Caller != v.Process.Caller:
		return v.Deadline(s.Grow).Add(ForeignGrace)
	case v.Group.Rollout != "":
		return s.Grow.Started
	}
	return v.Deadline(s.Grow)
}
