package planner

import "time"

// The waits in this file are fixed. Those that a user may change are in policy.go.

const (
	// ForeignGrace is how long past its deadline another caller's transaction is left alone.
	ForeignGrace = 5 * time.Minute
	// LateWrite is the API server's limit on a request, and so the longest that a write can be in flight.
	LateWrite = time.Minute
	// BookingTime is how long the Nodes of an all-or-nothing scale-up are kept from scale-down after its commit.
	BookingTime = 10 * time.Minute
)

// Waits of a scale-up.
const (
	// undecidedErrorWait is how long a new scale-up waits to learn whether an error lasts. It is short because the caller is
	// blocked meanwhile: cluster-autoscaler, for example, stops its whole loop.
	undecidedErrorWait = 15 * time.Second
	// holdWait is how long past its deadline an all-or-nothing scale-up whose Nodes are Ready waits for them to be held.
	holdWait = time.Minute
	// deletionWait is how long a deleting Machine may take up a replica before the scale-up gives that replica up.
	deletionWait = 20 * time.Second
)

// Waits of claims.
const (
	// gatherTime is the least time between two increments for claims.
	gatherTime = 500 * time.Millisecond
	// burstPause is how long no claim must have come for a burst to count as whole, in a group whose scale-ups are
	// all or nothing. longestBurst is the most that its first claim waits for that.
	burstPause   = 2 * time.Second
	longestBurst = 10 * time.Second
	// inheritGrace is how long a new process keeps unclaimed replicas, so that their claims can ask again.
	inheritGrace = 15 * time.Second
	// refillWait is how long a claim waits for a Machine that the platform is due to replace. Without a limit it
	// could deadlock: the old Machine's drain may be held by a disruption budget until the claim's pods run.
	refillWait = time.Minute
)

// Waits of a decrement.
const (
	// joinWindow is how long later victims may join a scale-down. Without a limit, a trickle of them could put off
	// the decrement for good.
	joinWindow = time.Second
	// unjoinedSettle and joinedSettle are how long a mark gets to reach the MachineSet controller's cache, when
	// no acknowledgement proves that it has. The first is for a Machine with no Node.
	unjoinedSettle = time.Second
	joinedSettle   = 5 * time.Second
	// unprovenSettle takes their place where the platform never acknowledges marks, and a controller that lags could
	// remove a working Machine. It is as long as fits, with a rollback's other waits, in one call of cluster-autoscaler.
	unprovenSettle = 15 * time.Second
	// createWait is how long without a new Machine shows that none is coming.
	createWait = 10 * time.Second
	// podListRetry is how soon we list a Node's pods again, if we could not.
	podListRetry = 5 * time.Second
	// survivorWait is how long the platform gets to act on a decrement by itself.
	survivorWait = 2 * time.Second
	// finishTimeout is how long an owed rollback may be blocked before it is reported as overdue. It goes on waiting after that.
	// It is also how long the platform then gets to act on the decrement.
	finishTimeout = 2 * time.Minute
	// staleStatusWait is how long we hold back a decrement for a status that suggests a lagging controller. After
	// that we take the status to be stale, and not the controller's cache.
	staleStatusWait = 2 * time.Minute
)
