package autoscaler

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
)

// Serve is the provider for a stock cluster-autoscaler that runs by itself, until
// ctx ends. args holds those of that program's flags that bear on the provider.
//
// It leads from a client's first call until that client's connection closes,
// which it does when the client loses its lease and exits. It then starts afresh.
func Serve(ctx context.Context, at Endpoint, args []string, log logr.Logger) error {
	options, err := at.options()
	if err != nil {
		return err
	}
	s, err := split(args).settings()
	if err != nil {
		return err
	}
	config, err := configure(s)
	if err != nil {
		return err
	}
	metrics := monitor.New()
	config.Log, config.Reported = log, metrics.Count
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := metrics.Serve(ctx, at.Metrics); err != nil {
		return err
	}
	if err := metrics.ServeHealth(ctx, at.Health); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := serveTerm(ctx, config, s, metrics, at, options); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func serveTerm(ctx context.Context, config engine.Config, s settings, metrics *monitor.Monitor, at Endpoint, options []grpc.ServerOption) error {
	term, end := context.WithCancel(ctx)
	defer end()
	engine, err := engine.New(term, config)
	if err != nil {
		return err
	}
	defer func() { end(); engine.Wait() }()
	if err := engine.Start(term); err != nil {
		return err
	}
	p, err := newProvider(engine, config, s)
	if err != nil {
		return err
	}
	listener, err := at.listen(term)
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	server := newServer(term, p, append([]grpc.ServerOption{grpc.StatsHandler(&clients{gone: end})}, options...)...)
	defer context.AfterFunc(term, server.Stop)()
	metrics.Watch(engine)
	defer metrics.Watch(nil)
	config.Log.Info("Serving, and writing nothing until the first call", "address", address)
	if err := server.Serve(listener); term.Err() == nil {
		return fmt.Errorf("serving on %s: %w", address, err)
	}
	return nil
}

// clients calls gone when the last connection that has made a call closes. A probe makes none.
type clients struct {
	gone    func()
	callers atomic.Int32
}

type calledKey struct{}

func (*clients) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, calledKey{}, new(atomic.Bool))
}

func (c *clients) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	if called, ok := ctx.Value(calledKey{}).(*atomic.Bool); ok && !called.Swap(true) {
		c.callers.Add(1)
	}
	return ctx
}

func (c *clients) HandleConn(ctx context.Context, s stats.ConnStats) {
	called, ok := ctx.Value(calledKey{}).(*atomic.Bool)
	if _, ended := s.(*stats.ConnEnd); ended && ok && called.Load() && c.callers.Add(-1) == 0 {
		c.gone()
	}
}

func (*clients) HandleRPC(context.Context, stats.RPCStats) {}
