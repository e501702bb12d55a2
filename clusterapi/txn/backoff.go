package txn

import (
	"fmt"
	"hash/fnv"
	"time"
)

// Backoff keeps new grows away from a group that has just failed.
type Backoff struct {
	// Attempts counts the failures in a row.
	Attempts int       `json:"attempts"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
	Failure  Failure   `json:"failure"`
}

// Active reports whether grows are refused at now.
func (b Backoff) Active(now time.Time) bool { return now.Before(b.Until) }

func (b Backoff) refusal() error {
	return fmt.Errorf("%w until %s after %w", ErrBackoff, b.Until.Format(time.RFC3339), b.Failure)
}

// strike records a failure. Those that come while the group is already backing
// off belong to the same attempt.
func (p *plan) strike(transaction string, f Failure) {
	b := &p.draft.Backoff
	if b.Active(p.now) {
		return
	}
	policy := p.Process.Policy
	wait := policy.BackoffInitial
	for i := 0; i < b.Attempts && wait < policy.BackoffMax; i++ {
		wait *= 2
	}
	wait = min(wait, policy.BackoffMax)
	wait -= jitter(p.Process.NewID, wait/10)
	f.Message = Clean(f.Message)
	*b = Backoff{Attempts: b.Attempts + 1, Since: stamp(p.now), Until: stamp(p.now.Add(wait)), Failure: f}
	p.record(ScaleUpFailed, transaction, "%v; no scale-up for %s", f, wait.Round(time.Second))
}

// forgive drops the count of failures once the group has been quiet for long.
func (p *plan) forgive() {
	b := p.draft.Backoff
	if b.Attempts > 0 && len(p.draft.Grows) == 0 && p.reached(b.Until.Add(2*p.Process.Policy.BackoffMax)) {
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
