package engine

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// onConflict calls attempt for long enough to outlast the burst of status writes that follows a change of replicas.
func (e *Engine) onConflict(ctx context.Context, attempt func() error) (err error) {
	var delay time.Duration
	// The waiting is done here, where ctx can end it. The result is not used: for a context's error, as of a request that timed out, it is nil.
	_ = retry.RetryOnConflict(wait.Backoff{Steps: 8}, func() error {
		if delay > 0 {
			e.pause(ctx, delay)
		}
		delay = max(10*time.Millisecond, delay*19/10)
		err = attempt()
		return err
	})
	return err
}

const (
	firstRetry = 200 * time.Millisecond
	// A group is retried more eagerly while a caller waits for it.
	lastRetryInCall = 2 * time.Second
	lastRetry       = 30 * time.Second
)

// kick has the group looked at soon. Each group gets a goroutine of its own
// while it has work, so a slow one holds up no other.
func (g *group) kick() {
	g.mu.Lock()
	start := !g.working && !g.retired
	g.dirty, g.working = true, g.working || start
	g.mu.Unlock()
	if start {
		g.engine.spawn(g.engine.lead, g.work)
	}
}

func (g *group) work(ctx context.Context) {
	for {
		g.mu.Lock()
		again := g.dirty && !g.retired && ctx.Err() == nil
		g.dirty, g.working = false, again
		g.mu.Unlock()
		if !again {
			return
		}
		g.engine.host.Wait(g.turn)
		pause := g.advance(ctx)
		g.endTurn()
		if changed := g.engine.config.Changed; changed != nil {
			changed(g.id)
		}
		if pause > 0 {
			// Watch events must not turn a failing request into a busy loop.
			g.engine.pause(ctx, pause)
		}
	}
}

// advance takes steps until the group can only wait. It needs the turn. After an
// error it returns how long to stay away.
func (g *group) advance(parent context.Context) (pause time.Duration) {
	ctx, cancel := g.interruptible(parent)
	defer cancel()
	step, err := g.steps(ctx)
	if err == nil {
		g.failures = 0
		g.mu.Lock()
		g.obstacle = step.Blocked.String()
		g.mu.Unlock()
		g.wakeAt(step.Wake)
		return 0
	}
	if ctx.Err() != nil {
		g.kick()
		return 0
	}

	g.engine.config.Log.Error(err, "A step failed and will be retried", "group", g.id.String())
	g.mu.Lock()
	g.obstacle = err.Error()
	limit := lastRetry
	if len(g.calls) > 0 {
		limit = lastRetryInCall
	}
	g.mu.Unlock()
	pause = min(firstRetry<<min(g.failures, 10), limit)
	g.failures++
	g.wakeAt(g.now().Add(pause))
	return min(pause, lastRetryInCall)
}

// interruptible returns the context for a turn, which a call that is out of time can cut short.
func (g *group) interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.interrupt = cancel
	return ctx, cancel
}

// steps returns the step at which the group came to rest.
func (g *group) steps(ctx context.Context) (planner.Step, error) {
	for ctx.Err() == nil {
		family, ok := g.engine.family(g.id)
		if !ok {
			g.refuseCalls(ErrNotFound)
			return planner.Step{}, nil
		}
		if rest, resting := g.rest(); resting {
			return rest, nil
		}
		g.confirm(family.Group)
		view, calls := g.view(family, g.engine.nodes, cached)
		step, _ := g.decide(view)
		if !step.Idle() {
			if onlyBinds(step, view.Requests.Claims) && g.bind(ctx, family, step, calls) {
				continue
			}
			err := g.engine.onConflict(ctx, func() (err error) {
				step, err = g.step(ctx)
				return err
			})
			if errors.Is(err, ErrNotFound) {
				g.refuseCalls(err)
				return planner.Step{}, nil
			}
			if err != nil {
				return step, err
			}
		}
		if step.Idle() {
			if g.ours.Load() {
				g.reportStanding(family.Group, view, step)
			}
			if g.ours.Load() && g.needsChores(family, view) {
				g.engine.queueChores(g)
			}
			return step, nil
		}
	}
	return planner.Step{}, ctx.Err()
}

// rest holds back a process that has stood still, until leader election would have ended it. Its successor
// has the same name, so it would take that one's transactions for its own, and undo those that it has no request for.
func (g *group) rest() (_ planner.Step, resting bool) {
	if left := max(planner.ResignTime, g.engine.config.ResignTime) - g.engine.host.Awake(); left > 0 {
		return planner.Step{Wake: g.now().Add(left), Blocked: cause.TODO("scaletx has stood still, and may no longer lead")}, true
	}
	return planner.Step{}, false
}

// step reads the group from the API server, decides, and carries that out.
func (g *group) step(ctx context.Context) (planner.Step, error) {
	live, err := g.engine.api.Read(ctx, g.id, known{g.engine.caches})
	if apierrors.IsNotFound(err) || err == nil && !live.Group.IsGroup() {
		err = ErrNotFound
	}
	if err != nil {
		return planner.Step{}, err
	}
	g.engine.remember(live.GroupObjects)
	g.confirm(live.Group)
	step, calls, err := g.decideLive(ctx, live)
	if err != nil {
		return step, err
	}
	if rest, resting := g.rest(); resting {
		return rest, nil
	}
	err = g.apply(ctx, live, step, calls)
	g.answer(step, calls)
	return step, err
}

func (g *group) answer(step planner.Step, calls map[string]*call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if step.Blocked.Holds() {
		g.obstacle = step.Blocked.String()
	}
	for _, a := range step.Answers {
		g.deliver(calls[a.Request], a)
	}
}

func (g *group) refuseCalls(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.calls {
		if c.claim == nil || c.claim.Stage != planner.Idle {
			g.deliver(c, planner.Answer{Err: err})
		}
	}
}

func (g *group) wakeAt(t time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.Equal(g.wake) && t.After(g.now()) {
		return
	}
	if g.stopTimer != nil {
		g.stopTimer()
	}
	if g.wake, g.stopTimer = t, nil; !t.IsZero() {
		g.stopTimer = g.engine.host.AfterFunc(t.Sub(g.now()), g.ring)
	}
}

// ring is the timer. It may go off before the wall clock has reached the time that it was set for.
func (g *group) ring() {
	g.mu.Lock()
	g.wake = time.Time{}
	g.mu.Unlock()
	g.kick()
}
