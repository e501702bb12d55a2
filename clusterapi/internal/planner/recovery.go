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
	// SinceAttempt picks the Machines that were made after the last failed attempt.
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

// PassesToRecovery returns the time from which recovery may replace the Machine of a pending replica, or zero for never.
// That takes a rollback that is blocked, and whose caller is this process or has left.
func (v *View) PassesToRecovery(r PendingReplica) time.Time {
	switch {
	case r.State() != RollbackOwed:
		return time.Time{}
	case r.ScaleUp.Caller != v.Process.Caller:
		return v.Deadline(r.ScaleUp).Add(ForeignGrace)
	case v.Group.Rollout.Holds():
		return r.ScaleUp.Started
	}
	return v.Deadline(r.ScaleUp)
}
