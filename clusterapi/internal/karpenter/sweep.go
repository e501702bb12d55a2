package karpenter

import (
	"context"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

const (
	// sweepGap is the least time between sweeps. One that finds nothing reads only caches.
	sweepGap = time.Second
	// idleSweep is for what sends no signal: pods that move, and a status of cluster-autoscaler.
	idleSweep = 10 * time.Second
	// choreRest lets the caches show a chore's effect, and spaces out the tries of one that fails.
	choreRest    = 5 * time.Second
	choreTimeout = time.Minute
)

// chore is a write that a sweep has found to be due.
type chore struct {
	// what says what it does, and is the same each time that it is found.
	what string
	run  func(context.Context) error
}

func (p *provider) wake() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// sweep keeps classes, claims and Machines in step for as long as the process leads. Each chore
// has a goroutine of its own, so that one that has to wait holds up no other.
func (p *provider) sweep(ctx context.Context, idle time.Duration) {
	p.mu.Lock()
	p.elected = p.host.Now()
	p.mu.Unlock()
	logger := p.engine.Log()
	var running sync.Map
	for s := (&survey{provider: p}); ctx.Err() == nil; {
		chores, err := s.take(ctx)
		if err != nil && ctx.Err() == nil {
			logger.Error(err, "Reading the caches")
		}
		for _, c := range chores {
			if _, begun := running.LoadOrStore(c.what, true); begun {
				continue
			}
			p.host.Go(func() {
				limited, cancel := p.host.WithTimeout(ctx, choreTimeout)
				defer cancel()
				if err := c.run(limited); err == nil {
					logger.V(1).Info("Done: " + c.what)
				} else if ctx.Err() == nil {
					logger.Error(err, "Failed to "+c.what)
				}
				host.Sleep(p.host, choreRest, ctx.Done())
				running.Delete(c.what)
				p.wake()
			})
		}
		host.Sleep(p.host, sweepGap, ctx.Done())
		if len(s.missing) > 0 {
			host.Sleep(p.host, min(idle, cacheGrace), p.changed, ctx.Done())
		} else {
			host.Sleep(p.host, idle, p.changed, ctx.Done())
		}
	}
}
