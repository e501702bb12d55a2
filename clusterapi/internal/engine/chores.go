package engine

import (
	"context"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// choreRetry is how long housekeeping rests after admission has refused or undone it.
const choreRetry = 10 * time.Minute

// chores is the queue for the writes that no transaction waits for. At a first start every
// group has one. They go one at a time, so that they leave a rate limit to the transactions.
type chores struct {
	mu      sync.Mutex
	queue   []*group
	queued  map[*group]bool
	working bool
	// pings holds those that are being answered. They do not queue, since their sender waits only a few seconds.
	pings sync.Map
}

// needsChores needs the turn.
func (g *group) needsChores(f platform.GroupObjects, view planner.View) bool {
	return !view.Group.Paused.Holds() && !view.Group.Unusable.Holds() && !g.engine.config.ReadOnly && !g.now().Before(g.choresAfter) &&
		(f.Untidy() || g.lesson(f, view) != "")
}

func (e *Engine) queueChores(g *group) {
	c := &e.chores
	c.mu.Lock()
	start := !c.working
	if c.working = true; !c.queued[g] {
		c.queue, c.queued[g] = append(c.queue, g), true
	}
	c.mu.Unlock()
	if start {
		e.spawn(e.lead, func(ctx context.Context) {
			for g := c.next(); g != nil && e.host.Wait(g.turn, ctx.Done()) == 0; g = c.next() {
				g.keepHouse(ctx)
				g.endTurn()
			}
		})
	}
}

// next returns nil, and ends the work, if the queue is empty.
func (c *chores) next() (g *group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working = len(c.queue) > 0; c.working {
		g, c.queue = c.queue[0], c.queue[1:]
		delete(c.queued, g)
	}
	return g
}

// keepHouse needs the turn. A failure is left for the next event to try again.
func (g *group) keepHouse(parent context.Context) {
	e := g.engine
	f, found := e.family(g.id)
	if !found {
		return
	}
	if view, _ := g.view(f, e.nodes, glance); !g.needsChores(f, view) {
		return
	}
	ctx, cancel := g.interruptible(parent)
	defer cancel()
	stripped := false
	err := e.onConflict(ctx, func() error {
		live, err := e.api.Read(ctx, g.id, known{e.caches})
		if err != nil {
			return err
		}
		e.remember(live.GroupObjects)
		view, _ := g.view(live.GroupObjects, e.nodes, fresh)
		if _, resting := g.rest(); resting || view.Group.Paused.Holds() {
			return nil
		}
		tidied, err := live.Tidy(ctx)
		for _, set := range tidied {
			e.sets.refresh(set)
		}
		if record := g.lesson(live.GroupObjects, view); err == nil && record != "" {
			var written *platform.Scalable
			if written, err = live.Remember(ctx, record); err == nil {
				e.storeOf(g.id.Kind).refresh(written)
				live.Group = written
				stripped = g.lesson(live.GroupObjects, view) == record
			}
		}
		return err
	})
	if refusal(err) || stripped {
		g.choresAfter = g.now().Add(choreRetry)
	}
	if refusal(err) {
		g.reportRefusal(f.Group, err, txn.Failure{})
	}
}
