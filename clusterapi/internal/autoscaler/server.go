package autoscaler

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/failback"
	"github.com/scaletx/scaletx/clusterapi/internal/failback/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/provisioningrequest"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// maxRequestBytes leaves room for a DeleteNodes with every annotation of thousands of nodes.
const maxRequestBytes = 64 << 20

// provider implements the calls of the protocol.
type provider struct {
	pb.UnimplementedCloudProviderServer

	engine   *engine.Engine
	startup  StartupRules
	loop     coreLoop
	launches recentLaunches
	// devices is nil if none are published, requests if none are served, and returns if no load is moved back.
	devices  *devicePublisher
	requests *provisioningrequest.Controller
	returns  *failback.Controller

	// mu guards snapshot, otherClusters and ownClusters.
	mu       sync.RWMutex
	snapshot *snapshot
	// otherClusters is true for each cluster whose Nodes are not in the workload cluster.
	otherClusters map[clusterName]bool
	// ownClusters is true for each cluster of which we have seen a Node there.
	ownClusters map[clusterName]bool
}

// NewServer returns a gRPC server for an engine that has started, and for a core with the default flags. It publishes no DRA devices, serves no ProvisioningRequests, and moves no load back.
//
// The engine leads from the first call until ctx ends. cluster-autoscaler calls
// its provider only once it holds its lease, and exits when it loses it, so a
// replica on standby writes nothing.
func NewServer(ctx context.Context, eng *engine.Engine, options ...grpc.ServerOption) *grpc.Server {
	return newServer(ctx, &provider{engine: eng, startup: DefaultStartupRules()}, options)
}

// CoreSettings is what the server has to know of the core's flags.
type CoreSettings struct {
	Startup StartupRules
	Drain   failback.Rules
	// IgnoresPodsOfRequests is --enable-provisioning-requests, with which the core never scales up for a pod that a ProvisioningRequest was made for.
	//
	// Only then do a request's Nodes get the label that pins its pods. Say that such a pod is pending, because its Node was lost. The core takes
	// another labelled Node for the group's template, and buys a node. That one lacks the label, so the core goes on up to the group's maximum.
	IgnoresPodsOfRequests bool
}

// NewConfiguredServer is like [NewServer], for a core that has these settings. It also
// publishes DRA devices, serves ProvisioningRequests and drains fallbacks in the workload cluster of config, which is the engine's own.
func NewConfiguredServer(ctx context.Context, eng *engine.Engine, config engine.Config, core CoreSettings, options ...grpc.ServerOption) (*grpc.Server, error) {
	devices, err := newDevicePublisher(eng, config)
	if err != nil {
		return nil, err
	}
	p := &provider{engine: eng, startup: core.Startup, devices: devices}
	p.requests, err = provisioningrequest.New(provisioningrequest.Config{
		Engine: eng, EngineConfig: config, Autoscaler: requestGroups{p}, Name: config.Caller + "/" + devices.identity,
		LabelsNodes: core.IgnoresPodsOfRequests,
	})
	if err != nil {
		return nil, err
	}
	cluster, err := workload.New(config.Workload, eng.Scheduler().Now)
	if err != nil {
		return nil, err
	}
	p.returns = p.newReturns(cluster, core.Drain)
	return newServer(ctx, p, options), nil
}

func newServer(ctx context.Context, p *provider, options []grpc.ServerOption) *grpc.Server {
	lead := sync.OnceFunc(func() {
		p.engine.Lead(ctx)
		p.startFeatures(ctx)
	})
	aroundEachCall := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		lead()
		if _, newLoop := request.(*pb.RefreshRequest); newLoop {
			p.launches.awaitAnswers(ctx, p.engine.Scheduler(), p.engine.AwaitsCloud)
		}
		p.loop.observe(request)
		response, err := handle(ctx, request)
		return response, statusOf(err)
	}
	options = append(slices.Clone(options), grpc.MaxRecvMsgSize(maxRequestBytes), grpc.UnaryInterceptor(aroundEachCall))
	server := grpc.NewServer(options...)
	pb.RegisterCloudProviderServer(server, p)
	return server
}

// statusOf gives an error of the engine its gRPC code. It returns nil, or an error that has a code, as it is.
func statusOf(err error) error {
	if _, hasCode := status.FromError(err); hasCode {
		return err
	}
	code := codes.Unavailable
	switch {
	case errors.Is(err, engine.ErrNotFound):
		code = codes.NotFound
	case errors.Is(err, txn.ErrBackoff), errors.Is(err, txn.ErrBusy):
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

// Cleanup has nothing to do: open transactions are in the ledgers, where the next leader finds them.
func (*provider) Cleanup(context.Context, *pb.CleanupRequest) (*pb.CleanupResponse, error) {
	return &pb.CleanupResponse{}, nil
}
