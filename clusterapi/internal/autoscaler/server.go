package autoscaler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// maxRequestBytes leaves room for a DeleteNodes with every annotation of thousands of nodes.
const maxRequestBytes = 64 << 20

// EngineConfig completes config for use under cluster-autoscaler, whose
// --max-node-provision-time is provisionTime.
func EngineConfig(config engine.Config, provisionTime time.Duration) engine.Config {
	config.Caller, config.HoldFailures, config.Scales, config.Learn = "cluster-autoscaler", true, autoscaled, true
	config.ReplacesProvider, config.WhyNotScaled = true, WhyNotScaled
	config.Policy = func(o platform.Options) planner.Policy {
		limit := provisionTime
		if o.MaxNodeProvisionTime != nil {
			limit = *o.MaxNodeProvisionTime
		}
		// The core has to see our verdict a few scans before it reaches its own.
		policy := planner.DefaultPolicy()
		policy.JoinTimeout = limit - min(30*time.Second, limit/3)
		return policy
	}
	return config
}

// NewServer returns a gRPC server for an engine that has started, and for a core with the default flags. It publishes no DRA devices.
//
// The engine leads from the first call until ctx ends. cluster-autoscaler calls
// its provider only once it holds its lease, and exits when it loses it, so a
// replica on standby writes nothing.
func NewServer(ctx context.Context, engine *engine.Engine, options ...grpc.ServerOption) *grpc.Server {
	return newServer(ctx, &provider{engine: engine, startup: defaultStartup}, options...)
}

// newProvider returns the provider for a core that has these settings.
func newProvider(engine *engine.Engine, config engine.Config, s settings) (*provider, error) {
	devices, err := newDevicePublisher(engine, config)
	return &provider{engine: engine, startup: s.startup, devices: devices}, err
}

func newServer(ctx context.Context, p *provider, options ...grpc.ServerOption) *grpc.Server {
	lead := sync.OnceFunc(func() {
		if p.engine.Lead(ctx); p.devices != nil {
			go p.devices.run(ctx)
		}
	})
	server := grpc.NewServer(append(slices.Clone(options), grpc.MaxRecvMsgSize(maxRequestBytes), grpc.UnaryInterceptor(
		func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			lead()
			p.progress.observe(request)
			response, err := handle(ctx, request)
			return response, statusOf(err)
		}))...)
	pb.RegisterCloudProviderServer(server, p)
	return server
}

type provider struct {
	pb.UnimplementedCloudProviderServer

	engine   *engine.Engine
	progress progress
	startup  startupRules
	// devices is nil if none are published.
	devices *devicePublisher

	mu       sync.RWMutex
	snapshot *snapshot
	// elsewhere holds the clusters whose Nodes are not in the workload cluster.
	elsewhere map[clusterName]bool
}

func statusOf(err error) error {
	if _, is := status.FromError(err); is {
		return err
	}
	code := codes.Unavailable
	switch {
	case errors.Is(err, engine.ErrNotFound):
		code = codes.NotFound
	case errors.Is(err, txn.ErrBackoff):
		code = codes.ResourceExhausted
	case errors.Is(err, txn.ErrBounds):
		code = codes.OutOfRange
	case errors.Is(err, txn.ErrPaused), errors.Is(err, txn.ErrUnusable), errors.Is(err, txn.ErrVictim), errors.Is(err, engine.ErrAmbiguous):
		code = codes.FailedPrecondition
	case errors.Is(err, txn.ErrExpired):
		code = codes.DeadlineExceeded
	case errors.Is(err, txn.ErrSuperseded):
		code = codes.Aborted
	}
	return status.Error(code, err.Error())
}

// Cleanup has nothing to do: what is open is in the ledgers.
func (*provider) Cleanup(context.Context, *pb.CleanupRequest) (*pb.CleanupResponse, error) {
	return &pb.CleanupResponse{}, nil
}
