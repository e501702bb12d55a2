// Package workload is how the provider reads and writes the workload cluster, which has Karpenter's objects and the Nodes.
// Groups and Machines are in the management cluster, and only the engine reads and writes those.
//
// client.go has the [Client] that every part of the provider shares, lookup.go the reads that several parts need,
// and writer.go the requests themselves, which the simulator replaces.
package workload

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

const (
	// RequestTimeout is the time limit for one request.
	RequestTimeout = 10 * time.Second
	// maxConcurrentPatches is how many patches may be in flight at once.
	maxConcurrentPatches = 32
)

// Client reads and writes the workload cluster. It is safe for concurrent use.
type Client struct {
	// Cache reads from the core's watch cache, which may lag.
	Cache client.Reader
	// Live reads from the API server.
	Live client.Reader

	writer    Writer
	scheduler host.Scheduler
	// patchTokens has a token for each further patch that may be sent now.
	patchTokens chan struct{}
}

// NewClient returns a client that reads from cache and live, and writes through writer.
func NewClient(cache, live client.Reader, writer Writer, scheduler host.Scheduler) *Client {
	tokens := make(chan struct{}, maxConcurrentPatches)
	for range maxConcurrentPatches {
		tokens <- struct{}{}
	}
	return &Client{Cache: cache, Live: live, writer: writer, scheduler: scheduler, patchTokens: tokens}
}

// CreateClaim is [Writer.CreateClaim].
func (c *Client) CreateClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	return c.writer.CreateClaim(ctx, claim)
}

// DeleteClaim is [Writer.DeleteClaim].
func (c *Client) DeleteClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	return c.writer.DeleteClaim(ctx, claim)
}

// PatchStatus is [Writer.PatchStatus].
func (c *Client) PatchStatus(ctx context.Context, before, after client.Object) error {
	return c.writer.PatchStatus(ctx, before, after)
}

// Patch is [Writer.Patch], with a time limit and a limit on concurrent patches.
func (c *Client) Patch(ctx context.Context, before, after client.Object) error {
	return c.throttle(ctx, func(ctx context.Context) error { return c.writer.Patch(ctx, before, after) })
}

// PatchIfUnchanged is [Writer.PatchIfUnchanged], with the limits of [Client.Patch].
func (c *Client) PatchIfUnchanged(ctx context.Context, before, after client.Object) error {
	return c.throttle(ctx, func(ctx context.Context) error { return c.writer.PatchIfUnchanged(ctx, before, after) })
}

// throttle waits for a token, and only then starts the request's time limit. If a burst of launches sent all
// its patches at once, the last ones would time out while the API server was still working through the first.
func (c *Client) throttle(ctx context.Context, send func(context.Context) error) error {
	select {
	case <-c.patchTokens:
	default:
		if c.scheduler.Wait(c.patchTokens, ctx.Done()) != 0 {
			return context.Cause(ctx)
		}
	}
	defer func() { c.patchTokens <- struct{}{} }()
	ctx, cancel := c.scheduler.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	return send(ctx)
}
