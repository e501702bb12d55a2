// Package host is what the engine and the providers run on: time, goroutines and
// chance. They reach those only through a [Scheduler], so that one seed can fix a simulated run.
package host

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"k8s.io/utils/clock"
)

// Scheduler stands in for the go and select statements, and for packages time and context.
// Code that uses it must not block in any other way, nor hold a mutex across Wait.
type Scheduler interface {
	Now() time.Time
	Go(f func())
	// Wait receives from one of at most four channels, and returns its index.
	Wait(channels ...<-chan struct{}) int
	// AfterFunc and OnDone call f, which must not block, after d and when ctx ends.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
	OnDone(ctx context.Context, f func()) (stop func() bool)
	WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
	// Until returns the time to a context's deadline.
	Until(deadline time.Time) time.Duration
	// Awake returns the time since the process last stood still for [StallTime], or [Always].
	Awake() time.Duration
	// NewID returns letters and digits that no process has used.
	NewID() string
}

// Sleep returns after d, or when one of at most three channels can be received from.
func Sleep(s Scheduler, d time.Duration, unless ...<-chan struct{}) {
	over := make(chan struct{})
	defer s.AfterFunc(d, func() { close(over) })()
	s.Wait(append(unless, over)...)
}

// pollTime is how often [Poll] looks.
const pollTime = 50 * time.Millisecond

// Poll returns once holds reports true, or with the cause for which ctx has ended. It is for conditions that take no request to test.
func Poll(ctx context.Context, s Scheduler, holds func() bool) error {
	for !holds() {
		Sleep(s, pollTime, ctx.Done())
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Real is the Go runtime, with its timers and its time on a clock.
func Real(c clock.WithDelayedExecution) Scheduler { return runtime{c} }

type runtime struct{ clock clock.WithDelayedExecution }

func (r runtime) Now() time.Time { return r.clock.Now() }

func (runtime) Go(f func()) { go f() }

func (runtime) Wait(channels ...<-chan struct{}) int {
	var c [4]<-chan struct{}
	copy(c[:len(channels)], channels)
	select {
	case <-c[0]:
		return 0
	case <-c[1]:
		return 1
	case <-c[2]:
		return 2
	case <-c[3]:
		return 3
	}
}

func (r runtime) AfterFunc(d time.Duration, f func()) func() bool {
	// A fake clock calls back with its lock held.
	return r.clock.AfterFunc(d, func() { go f() }).Stop
}

func (runtime) OnDone(ctx context.Context, f func()) func() bool { return context.AfterFunc(ctx, f) }

func (runtime) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

func (runtime) Until(deadline time.Time) time.Duration { return time.Until(deadline) }

func (runtime) NewID() string { return strings.ToLower(rand.Text()[:12]) }
