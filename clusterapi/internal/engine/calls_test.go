package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// sleeper is a process whose time, and whose last stall, a test sets.
type sleeper struct {
	host.Scheduler
	now, woke time.Time
}

func (s *sleeper) Now() time.Time { return s.now }

func (s *sleeper) Awake() time.Duration {
	if s.woke.IsZero() {
		return host.Always
	}
	return s.now.Sub(s.woke)
}

func TestStallEndsOnlyTheClaimsThatBeganBeforeIt(t *testing.T) {
	process := &sleeper{now: time.Unix(1000, 0)}
	q := &callQueue{host: process, calls: callsByID{}}
	q.reserveClaim("before")
	before := q.calls["before"]
	before.answered = make(chan struct{})
	process.now = process.now.Add(time.Hour)
	if claims := q.snapshot(fromCache).requests.Claims; len(claims) != 1 {
		t.Fatalf("a long wait with no stall left the claims %v", claims)
	}

	process.woke = process.now
	q.reserveClaim("after")
	process.now = process.now.Add(host.StallTime)
	if claims := q.snapshot(fromCache).requests.Claims; len(claims) != 1 || claims[0].ID != "after" {
		t.Errorf("the claims that go on are %v", claims)
	}
	if before.answer == nil || !errors.Is(before.answer.Err, ErrStalled) {
		t.Errorf("the earlier claim got the answer %v", before.answer)
	}
	if !q.inherited.Equal(process.now) {
		t.Errorf("its replica is kept from %s, and not from now", q.inherited)
	}
}
