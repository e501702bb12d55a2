package rig

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Intercept stops a client at a known point: the API server has applied its request, and it has no reply yet.
type Intercept struct {
	fault   *Fault
	sent    atomic.Pointer[time.Time]
	applied chan struct{}
	release func()
}

// Intercept holds back the reply to the next matching request that the API server applies, until [Intercept.Release].
func (p *Proxy) Intercept(match func(Request) bool) *Intercept {
	released := make(chan struct{})
	i := &Intercept{applied: make(chan struct{}), release: sync.OnceFunc(func() { close(released) })}
	i.fault = p.Inject(Fault{
		Times: 1,
		Match: func(r Request) bool {
			if !match(r) {
				return false
			}
			i.sent.Store(new(time.Now()))
			return true
		},
		BeforeReply: func() {
			close(i.applied)
			<-released
		},
	})
	return i
}

// Wait returns once the request has been applied. The time is when it reached the proxy, so it was applied no earlier.
func (i *Intercept) Wait(ctx context.Context) (time.Time, error) {
	select {
	case <-i.applied:
		return *i.sent.Load(), nil
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
}

// Release lets the reply go, or stops waiting for the request. It may be called again.
func (i *Intercept) Release() {
	i.fault.Stop()
	i.release()
}
