package planner

import (
	"fmt"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Recovery is the ledger's record of the replacement of failed Machines. Package
// recovery decides what goes in it.
type Recovery struct {
	// SinceAttempt is the line between the Machines of the last attempt and any made since.
	SinceAttempt NewMachines `json:"after,omitzero"`
	// Failure is that of the last attempt. It is zero once an attempt has worked.
	Failure txn.Failure `json:"failure,omitzero"`
	// Probe is the Machine that is being replaced to see whether the fault is over, since Probed.
	Probe  string    `json:"probe,omitempty"`
	Probed time.Time `json:"probed,omitzero"`
	// Timeouts counts the attempts that ended in a Timeout. Each doubles the time to join.
	Timeouts int `json:"timeouts,omitempty"`
}

// Open reports whether there is a record.
func (r Recovery) Open() bool { return r.Failure.Class != "" || r.Timeouts > 0 }

// ParseMode reads a Mode as a user writes it.
func ParseMode(text string) (txn.Mode, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "on", "true":
		return txn.On, nil
	case "dry-run", "dryrun":
		return txn.DryRun, nil
	case "off", "false":
		return txn.Off, nil
	}
	return txn.Off, fmt.Errorf("write %q, %q or %q", "on", "dry-run", "off")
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
	if len(l.ScaleUps) == 0 {
		l.NewMachines = NewMachines{}
	}
	return &Write{Replicas: replicas, Ledger: l}
}

// PassesToRecovery returns the time from which a slot passes to recovery, or zero for
// never. That is when its rollback is blocked, and its caller is us or has left.
func (v *View) PassesToRecovery(s PendingReplica) time.Time {
	switch {
	case !s.ScaleUp.Owed:
		return time.Time{}
	case s.ScaleUp.Caller != v.Process.Caller:
		return v.Deadline(s.ScaleUp).Add(ForeignGrace)
	case v.Group.Rollout.Holds():
		return s.ScaleUp.Started
	}
	return v.Deadline(s.ScaleUp)
}
