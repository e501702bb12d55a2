package engine

import (
	"context"
	"sync/atomic"
)

// term is the one stretch of time in which an engine may write.
type term struct {
	taken atomic.Bool
	// begun closes once ctx is set.
	begun chan struct{}
	ctx   context.Context //nolint:containedctx // It is the term itself.
}

func newTerm() *term { return &term{begun: make(chan struct{})} }

// begin starts the term, and reports whether this call was the first. Calls that wait for the term go on only after prepare.
func (t *term) begin(ctx context.Context, prepare func()) bool {
	if t.taken.Swap(true) {
		return false
	}
	t.ctx = ctx
	prepare()
	close(t.begun)
	return true
}

func (t *term) hasBegun() bool {
	select {
	case <-t.begun:
		return true
	default:
		return false
	}
}

func (t *term) isCurrent() bool { return t.hasBegun() && t.ctx.Err() == nil }
