package planner

import (
	"cmp"
	"time"
)

// Policy holds the waits that a user may want to change.
type Policy struct {
	// JoinTimeout is how long a new replica has to become a Node.
	JoinTimeout time.Duration
	// ShortageWait is how long a Quota or Capacity error must persist.
	ShortageWait time.Duration
	// RetryWait takes its place outside a transaction, where the platform may be retrying.
	RetryWait time.Duration
	// VanishedWait is how long the platform must miss an instance.
	VanishedWait time.Duration
	// ErrorWait is how long any other terminal error must persist.
	ErrorWait time.Duration
	// HoldGrace is how long a held failure waits for its caller.
	HoldGrace time.Duration
	// ResumeGrace is how long recovery holds back after a pause, a move or a loss of sight.
	ResumeGrace time.Duration
	// BackoffInitial doubles with each failure, up to BackoffMax.
	BackoffInitial, BackoffMax time.Duration
}

// DefaultPolicy returns the documented defaults.
func DefaultPolicy() Policy {
	return Policy{
		JoinTimeout:    15 * time.Minute,
		ShortageWait:   10 * time.Second,
		RetryWait:      time.Minute,
		ResumeGrace:    2 * time.Minute,
		VanishedWait:   30 * time.Second,
		ErrorWait:      time.Minute,
		HoldGrace:      3 * time.Minute, // cluster-autoscaler caches instance lists for 2 minutes.
		BackoffInitial: 30 * time.Second,
		BackoffMax:     5 * time.Minute,
	}
}

// StallTime is less than a lease lasts. A process that has stood still for longer may have lost the lead.
const StallTime = 10 * time.Second

// ResignTime is more than leader election takes to end a process that wakes without its lease.
const ResignTime = 15 * time.Second

// ForeignGrace is how long past its deadline another caller's transaction is left alone.
const ForeignGrace = 5 * time.Minute

// LateWrite is the API server's limit on a request.
const LateWrite = time.Minute

// gatherTime is the least time between two increments for claims.
const gatherTime = 500 * time.Millisecond

// MinWait is the least that a user may set.
const MinWait = time.Second

// Wait is one field of a Policy, with the name that users know it by.
type Wait struct {
	Name, Meaning string
	Value         *time.Duration
}

// Waits lists the fields of p.
func (p *Policy) Waits() []Wait {
	return []Wait{
		{"join-timeout", "How long a new replica has to become a Node.", &p.JoinTimeout},
		{"shortage-wait", "How long a Quota or Capacity error must last in a scale-up, or once one has been seen.", &p.ShortageWait},
		{"retry-wait", "How long the first such error must last outside a scale-up.", &p.RetryWait},
		{"vanished-wait", "How long an instance must be missing.", &p.VanishedWait},
		{"error-wait", "How long any other terminal error must last.", &p.ErrorWait},
		{"hold-grace", "How long a failure waits for cluster-autoscaler to delete it.", &p.HoldGrace},
		{"resume-grace", "How long recovery holds back after a pause, a move or a loss of sight.", &p.ResumeGrace},
		{"backoff-initial", "The first backoff.", &p.BackoffInitial},
		{"backoff-max", "The longest backoff.", &p.BackoffMax},
	}
}

// Override returns p with each field that is not zero in other.
func (p Policy) Override(other Policy) Policy {
	return Policy{
		cmp.Or(other.JoinTimeout, p.JoinTimeout), cmp.Or(other.ShortageWait, p.ShortageWait), cmp.Or(other.RetryWait, p.RetryWait),
		cmp.Or(other.VanishedWait, p.VanishedWait), cmp.Or(other.ErrorWait, p.ErrorWait), cmp.Or(other.HoldGrace, p.HoldGrace),
		cmp.Or(other.ResumeGrace, p.ResumeGrace), cmp.Or(other.BackoffInitial, p.BackoffInitial), cmp.Or(other.BackoffMax, p.BackoffMax),
	}
}

const (
	// inheritGrace is how long a new process keeps unclaimed replicas for claims to ask again.
	inheritGrace = 15 * time.Second
	// refillWait is how long a claim waits for a Machine that the platform owes the group.
	// Unbounded, it could wait on a drain that a disruption budget holds until the claim's pods run.
	refillWait = time.Minute
	// joinWindow is how long later victims may join a scale-down. Unbounded,
	// a trickle of them could put off the decrement for good.
	joinWindow = time.Second
	// unjoinedSettle and joinedSettle are how long a mark gets to reach the
	// platform's cache when no echo proves that it has.
	unjoinedSettle = time.Second
	joinedSettle   = 5 * time.Second
	// unprovenSettle takes their place where a working Machine would pay for a controller that lags, and time is all that we have.
	// It is as long as fits, with a rollback's other waits, in a call of cluster-autoscaler.
	unprovenSettle = 15 * time.Second
	// createWait is how long without a new Machine shows that none is coming.
	createWait = 10 * time.Second
	// deletionWait is how long a Machine may take to go before a grow gives up the replica that it takes up.
	deletionWait = 20 * time.Second
	// verdictWait is how long a new grow waits to learn whether an error lasts. cluster-autoscaler's whole loop waits with it.
	verdictWait = 15 * time.Second
	// survivorWait is how long the platform gets to act on a decrement by itself.
	survivorWait = 2 * time.Second
	// finishTimeout bounds the wait for a decrement to be allowed, and then to take effect.
	finishTimeout = 2 * time.Minute
)
