package host

import (
	"context"
	"sync"
)

// Tasks starts goroutines on a [Scheduler], and can wait for all of them to end.
type Tasks struct {
	scheduler Scheduler
	// starting is held from the test of a context until its goroutine is counted.
	starting sync.Mutex
	running  sync.WaitGroup
}

// NewTasks returns an empty set of goroutines.
func NewTasks(s Scheduler) *Tasks { return &Tasks{scheduler: s} }

// Go runs f in the background, unless ctx has ended. It reports whether it does.
func (t *Tasks) Go(ctx context.Context, f func(context.Context)) (started bool) {
	t.starting.Lock()
	defer t.starting.Unlock()
	if ctx.Err() != nil {
		return false
	}
	t.running.Add(1)
	t.scheduler.Go(func() {
		defer t.running.Done()
		f(ctx)
	})
	return true
}

// Wait returns when every goroutine has ended. Call it after their contexts have.
func (t *Tasks) Wait() {
	// A call of Go may have found its context alive a moment ago, and not yet have counted its goroutine.
	t.starting.Lock()
	t.starting.Unlock() //nolint:staticcheck // The empty section is a barrier.
	t.running.Wait()
}
