package standalone

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"

	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler"
	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler/coreflags"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
)

// Serve is the provider for a core that runs by itself, until ctx ends. line
// holds those of the core's flags that bear on the provider.
//
// It has no lease of its own. It leads from a core's first call until that core's connection
// closes, which it does when the core loses its lease and exits. It then starts afresh.
func Serve(ctx context.Context, at Endpoint, line *coreflags.CommandLine, log logr.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options, err := at.serverOptions(ctx, log)
	if err != nil {
		return err
	}
	settings, err := line.Settings()
	if err != nil {
		return err
	}
	config, err := settings.EngineConfig(log)
	if err != nil {
		return err
	}
	metrics := monitor.New()
	config.Reported = metrics.Count
	if err := metrics.Serve(ctx, at.Metrics); err != nil {
		return err
	}
	if err := metrics.ServeHealth(ctx, at.Health); err != nil {
		return err
	}

	s := service{endpoint: at, options: options, config: config, core: settings.CoreSettings, metrics: metrics}
	for ctx.Err() == nil {
		if err := s.serveTerm(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// service holds what stays the same from one leadership term to the next.
type service struct {
	endpoint Endpoint
	options  []grpc.ServerOption
	config   engine.Config
	core     autoscaler.CoreSettings
	metrics  *monitor.Monitor
}

// serveTerm starts an engine and a gRPC server, and stops both when the last core that has called disconnects.
func (s service) serveTerm(ctx context.Context) error {
	term, endTerm := context.WithCancel(ctx)
	defer endTerm()
	eng, err := engine.New(term, s.config)
	if err != nil {
		return err
	}
	defer func() {
		endTerm()
		eng.Wait()
	}()
	if err := eng.Start(term); err != nil {
		return err
	}

	options := append([]grpc.ServerOption{grpc.StatsHandler(&clientTracker{onLastGone: endTerm})}, s.options...)
	server, err := autoscaler.NewConfiguredServer(term, eng, s.config, s.core, options...)
	if err != nil {
		return err
	}
	listener, err := s.endpoint.listen(term)
	if err != nil {
		return fmt.Errorf("%w; set --address to another place", err)
	}
	cancelStop := context.AfterFunc(term, server.Stop)
	defer cancelStop()
	s.metrics.Watch(eng)
	defer s.metrics.Watch(nil)

	address := listener.Addr().String()
	s.config.Log.Info("Serving, and writing nothing until the first call", "address", address)
	err = server.Serve(listener)
	if term.Err() != nil {
		return nil
	}
	return fmt.Errorf("serving on %s: %w", address, err)
}
