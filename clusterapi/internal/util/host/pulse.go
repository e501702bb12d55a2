package host

import (
	"math"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// StallTime is less than a lease lasts. A process that has stood still for longer may have lost the lead.
	StallTime = 10 * time.Second
	// ResignTime is more than leader election takes to end a process that wakes without its lease.
	ResignTime = 15 * time.Second
)

// Always is how long a process has been awake that has never stood still.
const Always = time.Duration(math.MaxInt64)

// pulse notices that the process has stood still, as under SIGSTOP or on a suspended host.
type pulse struct {
	mu         sync.Mutex
	last, woke time.Time
}

// beat returns how long the process has been awake.
func (p *pulse) beat(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The monotonic clock stops while a host is suspended.
	if !p.last.IsZero() && max(now.Sub(p.last), now.Round(0).Sub(p.last.Round(0))) >= StallTime {
		p.woke = now
	}
	if p.last = now; p.woke.IsZero() {
		return Always
	}
	return now.Sub(p.woke)
}

// processPulse beats from its first use to the end of the process, on the real clock: a step of a fake one is no stall.
var processPulse = sync.OnceValue(func() *pulse {
	p := &pulse{}
	var beat func()
	beat = func() {
		p.beat(clock.RealClock{}.Now())
		time.AfterFunc(StallTime/5, beat)
	}
	beat()
	return p
})

func (runtime) Awake() time.Duration { return processPulse().beat(clock.RealClock{}.Now()) }
