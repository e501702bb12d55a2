package karpenter

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// sweepInterval costs no request: a sweep that finds nothing reads only caches.
	sweepInterval = time.Second
	// choreRest lets the caches show a chore's effect, and spaces out the tries of one that fails.
	choreRest = 5 * time.Second
)

// chore is a write that a sweep has found to be due.
type chore struct {
	// what says what it does, and is the same each time that it is found.
	what string
	run  func(context.Context) error
}

// sweep keeps classes, claims and Machines in step until ctx ends. Each chore
// has a goroutine of its own, so that one that has to wait holds up no other.
func (p *provider) sweep(ctx context.Context) {
	logger := log.FromContext(ctx).WithName("sweep")
	var wg sync.WaitGroup
	defer wg.Wait()
	ticker := p.clock.NewTicker(sweepInterval)
	defer ticker.Stop()
	var running sync.Map
	s := &survey{provider: p}
	for {
		chores, err := s.take(ctx)
		if err != nil && ctx.Err() == nil {
			logger.Error(err, "Reading the caches")
		}
		for _, c := range chores {
			if _, begun := running.LoadOrStore(c.what, true); begun {
				continue
			}
			wg.Go(func() {
				defer running.Delete(c.what)
				if err := c.run(ctx); err == nil {
					logger.V(1).Info("Done: " + c.what)
				} else if ctx.Err() == nil {
					logger.Error(err, "Failed to "+c.what)
				}
				select {
				case <-p.clock.After(choreRest):
				case <-ctx.Done():
				}
			})
		}
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}
