package engine

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/report"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
)

// Connections is all that an engine uses of the world outside it.
type Connections struct {
	// API is the management cluster's machine API, and Nodes and Pods are those of the workload cluster.
	API   *platform.Client
	Nodes corev1client.NodeInterface
	Pods  corev1client.PodInterface

	Watcher   watchcache.Watcher
	Events    report.Events
	Scheduler host.Scheduler
}

// connect makes the clients for both clusters, and detects the machine API.
func connect(ctx context.Context, config Config) (Connections, error) {
	// Deadlines are compared with the API server's timestamps, so we keep its time.
	serverClock := &host.ServerClock{WithDelayedExecution: config.Clock}
	if config.Clock == nil {
		serverClock.WithDelayedExecution = clock.RealClock{}
	}
	managementConfig := withRateLimit(config.Management)
	managementConfig.Wrap(serverClock.Follow)
	api, err := platform.Connect(ctx, managementConfig, supported.Platforms(), config.API, config.ErrorRules)
	if err != nil {
		return Connections{}, err
	}
	workloadConfig := withRateLimit(config.Workload)
	workloadConfig.ContentType = runtime.ContentTypeProtobuf
	workload, err := corev1client.NewForConfig(workloadConfig)
	if err != nil {
		return Connections{}, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	management, err := corev1client.NewForConfig(managementConfig)
	if err != nil {
		return Connections{}, fmt.Errorf("making a client for the management cluster: %w", err)
	}
	return Connections{
		API: api, Nodes: workload.Nodes(), Pods: workload.Pods(""), Watcher: watchcache.Reflectors{},
		Events: report.NewEvents(management.Events(""), config.Log), Scheduler: host.Real(serverClock),
	}, nil
}

// withRateLimit lifts client-go's default of 5 requests a second, which one transaction would
// use up, and leaves fairness to the API server. A limit that the caller set holds for all
// the clients that are made from the result, taken together.
func withRateLimit(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	switch {
	case config.RateLimiter != nil:
	case config.QPS > 0, config.QPS == 0 && config.Burst > 0:
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(cmp.Or(config.QPS, float32(config.Burst)), cmp.Or(config.Burst, rest.DefaultBurst))
	default:
		config.QPS = -1
	}
	return config
}
