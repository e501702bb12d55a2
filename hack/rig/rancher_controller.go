package rig

import (
	"context"
	"sync"
	"time"
)

// rancherLag is how long a controller of [Rancher] takes to react to a change.
const rancherLag = 250 * time.Millisecond

// rancherController runs one function after each trigger, and again after an error.
type rancherController struct {
	triggered chan struct{}
	// turn is held during a reconcile, and during a stall.
	turn chan struct{}
}

func startController(ctx context.Context, reconcile func(context.Context) error) *rancherController {
	c := &rancherController{triggered: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
	go func() {
		for receive(ctx, c.triggered) && receive(ctx, time.After(rancherLag)) && receive(ctx, c.turn) {
			if reconcile(ctx) != nil {
				c.trigger()
			}
			c.turn <- struct{}{}
		}
	}()
	c.turn <- struct{}{}
	return c
}

// receive returns false if ctx ends first.
func receive[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *rancherController) trigger() {
	select {
	case c.triggered <- struct{}{}:
	default:
	}
}

// stall waits for a reconcile that is under way, and lets no other begin until resume is called.
func (c *rancherController) stall() (resume func()) {
	<-c.turn
	return sync.OnceFunc(func() { c.turn <- struct{}{} })
}
