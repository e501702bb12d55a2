package standalone

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/stats"
)

// clientTracker is a gRPC stats handler that calls onLastGone when the last client closes its connection.
// A connection counts as a client's from its first call, so a TCP probe does not count.
type clientTracker struct {
	onLastGone func()
	clients    atomic.Int32
}

// hasCalledKey is the key, in a connection's context, of the flag that its first call sets.
type hasCalledKey struct{}

func (*clientTracker) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, hasCalledKey{}, new(atomic.Bool))
}

func (c *clientTracker) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	hasCalled, ok := ctx.Value(hasCalledKey{}).(*atomic.Bool)
	if ok && hasCalled.CompareAndSwap(false, true) {
		c.clients.Add(1)
	}
	return ctx
}

func (c *clientTracker) HandleConn(ctx context.Context, event stats.ConnStats) {
	if _, closed := event.(*stats.ConnEnd); !closed {
		return
	}
	hasCalled, ok := ctx.Value(hasCalledKey{}).(*atomic.Bool)
	if !ok || !hasCalled.Load() {
		return
	}
	if c.clients.Add(-1) == 0 {
		c.onLastGone()
	}
}

func (*clientTracker) HandleRPC(context.Context, stats.RPCStats) {}
