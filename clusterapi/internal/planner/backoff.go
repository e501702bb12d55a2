package planner

import (
	"fmt"
	"hash/fnv"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Backoff keeps new grows away from a group that has just failed.
type Backoff struct {
	// Attempts counts the failures in a row.
	Attempts int         `json:"attempts"`
	Since    time.Time   `json:"since"`
	Until    time.Time   `json:"until"`
	Failure  txn.Failure `json:"failure"`
	// Reverts counts the times in a row that the field manager Reverter has undone a grow.
	Reverter string `json:"reverter,omitempty"`
	Reverts  int    `json:"reverts,omitempty"`
}

// MaxReverts is when we stop scaling a group, while the reverter owns its replicas.
const MaxReverts = 2

// revertMemory ends that, since a tool that has been told to stop still owns the field.
const revertMemory = time.Hour

// Active reports whether grows are refused at now.
func (b Backoff) Active(now time.Time) bool { return now.Before(b.Until) }

func (b Backoff) refusal() error {
	return fmt.Errorf("%w until %s after %w", txn.ErrBackoff, b.Until.Format(time.RFC3339), b.Failure)
}

// After returns the backoff that follows one more failure, at from.
func (b Backoff) After(f txn.Failure, from time.Time, p Process) Backoff {
	wait := p.Policy.BackoffInitial
	for i := 0; i < b.Attempts && wait < p.Policy.BackoffMax; i++ {
		wait *= 2
	}
	wait = min(wait, p.Policy.BackoffMax)
	wait -= jitter(p.NewID, wait/10)
	f.Message = safetext.Clean(f.Message)
	return Backoff{Attempts: b.Attempts + 1, Since: stamp(from), Until: stamp(from.Add(wait)), Failure: f, Reverter: b.Reverter, Reverts: b.Reverts}
}

// strike records a failure. Those that come while the group is already backing
// off belong to the same attempt.
func (p *plan) strike(transaction string, f txn.Failure) {
	if b := &p.draft.Backoff; !b.Active(p.now) {
		*b = b.After(f, p.now, p.Process)
		p.recordFailure(f.Class, txn.ScaleUpFailed, transaction, "%v; no scale-up for %s", b.Failure, b.Until.Sub(b.Since).Round(time.Second))
	}
}

// cause returns the class of the failure for which an owed grow was given up. No grow starts
// during a backoff, so one that ends after the start is for a failure that came since.
func (b Backoff) cause(owed ScaleUp) txn.Class {
	if b.Until.After(owed.Started) {
		return b.Failure.Class
	}
	return ""
}

// Retry returns the step that ends a group's backoff. It is idle if there is none.
func Retry(v View) (Step, error) {
	if err := (&plan{View: v}).frozen(); err != nil || v.Ledger.Backoff.Attempts == 0 {
		return Step{}, err
	}
	l := v.Ledger
	if l.Backoff = (Backoff{}); l.UID != v.Group.UID {
		l.Recovery = Recovery{}
	}
	write := v.Amend(l)
	if write == nil {
		return Step{}, fmt.Errorf("%w, and its open transactions have yet to be closed", txn.ErrSuperseded)
	}
	return Step{Write: write, Notes: []txn.Note{{Reason: txn.BackoffEnded, Message: fmt.Sprintf("the backoff was ended by hand, after %v", v.Ledger.Backoff.Failure)}}}, nil
}

// forgive drops the count of failures once the group has been quiet for long.
func (p *plan) forgive() {
	b := p.draft.Backoff
	if b.Reverts >= MaxReverts && b.Reverter == p.Group.OtherWriter && !p.reached(b.Until.Add(revertMemory)) {
		return
	}
	if b.Attempts > 0 && len(p.draft.ScaleUps) == 0 && !p.draft.Recovery.Open() && p.reached(b.Until.Add(2*p.Process.Policy.BackoffMax)) {
		p.draft.Backoff = Backoff{}
		p.dirty = true
	}
}

// jitter spreads out groups that failed together. It derives from a seed so
// that decisions can be replayed.
func jitter(seed string, limit time.Duration) time.Duration {
	h := fnv.New32a()
	_, _ = h.Write([]byte(seed))
	return limit / 1000 * time.Duration(h.Sum32()%1000)
}
