package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// call is a request and its waiting caller. The queue's mutex guards everything but id and answered.
type call struct {
	id string
	// answered closes once answer is set.
	answered chan struct{}
	answer   *planner.Answer

	// Exactly one of these is set.
	resize  *planner.Resize
	removal *planner.Removal
	claim   *planner.Claim
	abort   *planner.Abort

	// sequence is its place in the order of arrival.
	sequence int
	// attempted is set once a write was sent for the call, and failedWrites counts those that failed.
	attempted    bool
	failedWrites int
	// entered is when a claim's first stage began, and stalled is set if the process has stood still since.
	entered time.Time
	stalled bool
}

// expire makes the call's request due now, so that the planner stops trying it.
func (c *call) expire() {
	switch {
	case c.resize != nil:
		c.resize.Deadline = time.Time{}
	case c.removal != nil:
		c.removal.Deadline = time.Time{}
	}
}

// callsByID holds the calls that a decision was made for. A claim makes a new call for each
// stage under one ID, and the answer to one stage must not reach the call for the next.
type callsByID map[string]*call

// callQueue holds the calls that wait for one group.
type callQueue struct {
	host    host.Scheduler
	tracker *ledgerTracker

	mu       sync.Mutex
	calls    callsByID
	sequence int
	// closed is set once the group has left the registry.
	closed bool
	// obstacle is the latest reason that a call has had to wait.
	obstacle cause.Cause
	// inherited is the value for [planner.Process.Inherited].
	inherited time.Time
}

// add queues a call, in place of any earlier stage of the same claim.
func (q *callQueue) add(c *call) {
	c.answered = make(chan struct{})
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endStalledClaims()
	q.sequence++
	c.sequence = q.sequence
	if old := q.calls[c.id]; old != nil && old.claim != nil && c.claim != nil {
		c.sequence, c.attempted, c.entered, c.stalled = old.sequence, old.attempted, old.entered, old.stalled
		c.claim.Counted, c.claim.Machine = old.claim.Counted, old.claim.Machine
	}
	q.calls[c.id] = c
	if c.stalled {
		q.deliver(c, planner.Answer{Err: ErrStalled})
	}
	if q.closed {
		q.deliver(c, planner.Answer{Err: ErrNotFound})
	}
}

// reserveClaim queues a claim that asks for nothing yet. It returns false if another call has that claim.
func (q *callQueue) reserveClaim(id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.calls[id] != nil {
		return false
	}
	q.sequence++
	q.calls[id] = &call{id: id, sequence: q.sequence, entered: q.host.Now(), claim: &planner.Claim{ID: id}}
	return true
}

func (q *callQueue) remove(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.calls, id)
}

func (q *callQueue) expire(c *call) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c.expire()
}

// waiting is the queue at one moment.
type waiting struct {
	requests planner.Requests
	// calls is nil for a reader, which has no step whose answers would need them.
	calls     callsByID
	inherited time.Time
}

// snapshot copies the waiting requests, in their order of arrival.
func (q *callQueue) snapshot(purpose viewPurpose) waiting {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.calls) == 0 {
		return waiting{inherited: q.inherited}
	}
	q.endStalledClaims()
	w := waiting{inherited: q.inherited}
	r := &w.requests
	for _, c := range slices.SortedFunc(maps.Values(q.calls), func(a, b *call) int { return cmp.Compare(a.sequence, b.sequence) }) {
		switch {
		case c.resize != nil:
			r.Resizes = append(r.Resizes, *c.resize)
		case c.removal != nil:
			r.Removals = append(r.Removals, *c.removal)
		case c.stalled:
			// A waiting claim keeps its Machine in a scale-up, which another process may have committed during the stall.
		case c.claim != nil:
			r.Claims = append(r.Claims, *c.claim)
		case c.abort != nil:
			r.Aborts = append(r.Aborts, *c.abort)
		}
	}
	if purpose != forReader {
		w.calls = maps.Clone(q.calls)
	}
	return w
}

// keepReplicasOfEarlierClaims starts the time in which the claims of an earlier process can ask again for their replicas.
func (q *callQueue) keepReplicasOfEarlierClaims(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inherited = now
}

// endStalledClaims ends the call of each claim that began before the process last stood still. Our lease
// may have run out meanwhile, and another process have taken the claim further. The caller holds the mutex.
func (q *callQueue) endStalledClaims() {
	now, awake := q.host.Now(), q.host.Awake()
	if awake == host.Always {
		return
	}
	for _, c := range q.calls {
		if c.claim != nil && !c.stalled && now.Sub(c.entered) > awake {
			c.stalled = true
			q.inherited = now // Its replica is kept for it to ask again, as after a restart.
			q.deliver(c, planner.Answer{Err: ErrStalled})
		}
	}
}

// closeIfEmpty closes a queue that has no calls, and reports whether it did.
func (q *callQueue) closeIfEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = len(q.calls) == 0
	return q.closed
}

func (q *callQueue) isClosed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}

func (q *callQueue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.calls) == 0
}
