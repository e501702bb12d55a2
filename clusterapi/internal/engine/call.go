package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

const (
	// callTimeout bounds a Grow or Shrink whose context has no earlier deadline.
	callTimeout = time.Minute
	// maxReserve is the most of a call's time that is kept for undoing it.
	maxReserve = 15 * time.Second
	// rollbackTimeout bounds the rollback in a failing call.
	rollbackTimeout = 30 * time.Second
	// settlePoll is how often a failing call takes a turn of its own.
	settlePoll = 500 * time.Millisecond
)

// call is a request and its waiting caller. Exactly one of the four requests is
// set. The group's mutex guards everything but id and answered.
type call struct {
	id string
	// answered closes once answer is set.
	answered chan struct{}
	answer   *planner.Answer
	resize   *planner.Resize
	removal  *planner.Removal
	claim    *planner.Claim
	abort    *planner.Abort

	sequence int
	// attempted is set once a write was sent for the call, and faults counts those that failed.
	attempted bool
	faults    int
	// entered is when a claim's first stage began, and stalled is set if it must take no further step.
	entered time.Time
	stalled bool
}

// expire makes the call's request due now.
func (c *call) expire() {
	switch {
	case c.resize != nil:
		c.resize.Deadline = time.Time{}
	case c.removal != nil:
		c.removal.Deadline = time.Time{}
	}
}

// submit adds a call, in place of any earlier stage of the same claim.
func (g *group) submit(c *call) {
	c.answered = make(chan struct{})
	g.mu.Lock()
	g.endStalled()
	g.sequence++
	c.sequence = g.sequence
	if old := g.calls[c.id]; old != nil && old.claim != nil && c.claim != nil {
		c.sequence, c.attempted, c.claim.Counted, c.claim.Machine = old.sequence, old.attempted, old.claim.Counted, old.claim.Machine
		c.entered, c.stalled = old.entered, old.stalled
	}
	g.calls[c.id] = c
	if c.stalled {
		g.deliver(c, planner.Answer{Err: ErrStalled})
	}
	if g.retired {
		g.deliver(c, planner.Answer{Err: ErrNotFound})
	}
	g.mu.Unlock()
	g.kick()
}

func (g *group) forget(id string) {
	g.mu.Lock()
	delete(g.calls, id)
	g.mu.Unlock()
	g.kick()
}

// deliver answers a call that is still current. It needs the mutex.
func (g *group) deliver(c *call, a planner.Answer) {
	if g.calls[c.id] != c {
		return
	}
	if c.claim != nil {
		c.claim.Stage, c.claim.Machine = planner.Idle, cmp.Or(a.Machine.Name, c.claim.Machine)
	} else {
		delete(g.calls, c.id)
	}
	if c.abort != nil && a.Err == nil && indexOf(g.expected.lost, c.id) >= 0 {
		a.Err = errLost(c.id)
	}
	if errors.Is(a.Err, txn.ErrExpired) && g.obstacle != "" {
		a.Err = fmt.Errorf("%w: %s", txn.ErrExpired, g.obstacle)
	}
	if c.answer == nil && c.answered != nil {
		c.answer = &a
		close(c.answered)
	}
}

// requests copies the waiting requests, in their order of arrival. It needs the mutex.
func (g *group) requests() planner.Requests {
	var r planner.Requests
	if len(g.calls) == 0 {
		return r
	}
	g.endStalled()
	for _, c := range slices.SortedFunc(maps.Values(g.calls), func(a, b *call) int { return cmp.Compare(a.sequence, b.sequence) }) {
		switch {
		case c.resize != nil:
			r.Resizes = append(r.Resizes, *c.resize)
		case c.removal != nil:
			r.Removals = append(r.Removals, *c.removal)
		case c.stalled:
			// What it knows is out of date: its Machine, which it would keep in a grow, may have been counted out of that.
		case c.claim != nil:
			r.Claims = append(r.Claims, *c.claim)
		case c.abort != nil:
			r.Aborts = append(r.Aborts, *c.abort)
		}
	}
	return r
}

// deadline is when a call must stop trying, so that it has undone its work by
// the time its caller stops waiting.
func (g *group) deadline(ctx context.Context) time.Time {
	left := callTimeout
	if end, ok := ctx.Deadline(); ok {
		left = min(left, g.engine.host.Until(end))
	}
	return g.now().Add(left - min(maxReserve, left/3))
}

// await submits a call and waits for its answer, or for the reason that there is none.
func (g *group) await(ctx context.Context, c *call) (planner.Answer, error) {
	g.submit(c)
	switch g.engine.host.Wait(c.answered, ctx.Done(), g.engine.lead.Done()) {
	case 0:
		return *c.answer, nil
	case 1:
		return planner.Answer{}, context.Cause(ctx)
	}
	return planner.Answer{}, ErrNotLeader
}

// run carries a resize or a removal through to a known outcome, if one can be had.
func (g *group) run(ctx context.Context, c *call, deadline time.Time) error {
	defer g.forget(c.id)
	trying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer g.engine.host.AfterFunc(deadline.Sub(g.now()), func() { stop(txn.ErrExpired) })()
	a, cause := g.await(trying, c)
	if cause == nil {
		return a.Err
	}

	// A write that hangs must not outlast the caller: cut it off, then shut it out.
	g.mu.Lock()
	c.expire()
	if g.interrupt != nil {
		g.interrupt()
	}
	g.mu.Unlock()
	a, err := g.settle(ctx, c)
	switch {
	case err != nil:
		return fmt.Errorf("%w, and the outcome is unknown: %w", cause, err)
	case a.Err != nil && !errors.Is(cause, txn.ErrExpired):
		return cause
	}
	return a.Err
}

// settle is the rollback in a failing call. It takes turns at the group until c
// is answered, on a context that the caller's cancellation does not reach.
func (g *group) settle(ctx context.Context, c *call) (planner.Answer, error) {
	e := g.engine
	ctx, cancel := e.host.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	defer e.host.OnDone(e.lead, cancel)()

	for e.lead.Err() == nil {
		select {
		case <-g.turn:
			g.advance(ctx)
			g.endTurn()
		default: // Whoever has the turn takes the same steps.
		}
		host.Sleep(e.host, settlePoll, c.answered, ctx.Done())
		g.mu.Lock()
		a, obstacle := c.answer, g.obstacle
		g.mu.Unlock()
		if a != nil {
			return *a, nil
		}
		if ctx.Err() != nil && e.lead.Err() == nil {
			return planner.Answer{}, fmt.Errorf("gave up after %s: %s", rollbackTimeout, cmp.Or(obstacle, "the API server did not answer"))
		}
	}
	return planner.Answer{}, ErrNotLeader
}
