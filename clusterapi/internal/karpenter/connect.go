package karpenter

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/zapr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/environment"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/autoscalerstatus"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/dra"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/launch"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// connect starts the engine. That comes before the core, so that bad settings fail at once.
func connect(ctx context.Context, ours *flags, core *options.Options, workloadConfig *rest.Config) (backend, error) {
	config, err := environment.Config()
	if err != nil {
		return backend{}, err
	}
	managementConfig, err := ours.management(workloadConfig)
	if err != nil {
		return backend{}, err
	}
	managementConfig.QPS = workloadConfig.QPS
	managementConfig.Burst = workloadConfig.Burst
	clientset, err := kubernetes.NewForConfig(workloadConfig)
	if err != nil {
		return backend{}, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	caller, err := callerName(ctx, clientset)
	if err != nil {
		return backend{}, fmt.Errorf("reading the workload cluster at %s: %w; check KUBECONFIG", workloadConfig.Host, err)
	}
	if err := checkCRDs(clientset.Discovery()); err != nil {
		return backend{}, err
	}

	b := backend{settings: settings{
		caller:          caller,
		launchTimeout:   ours.launchTimeout,
		repairAfter:     ours.repairAfter,
		batchTime:       core.BatchMaxDuration,
		overlaysEnabled: core.FeatureGates.NodeOverlay,
		draEnabled:      !core.IgnoreDRARequests,
	}}
	config, err = b.engineConfig(config, ours.namespace, ours.cluster)
	if err != nil {
		return backend{}, err
	}
	config.Management = managementConfig
	config.Workload = workloadConfig
	config.Log = zapr.NewLogger(logging.NewLogger(core.ToContext(ctx), "scaletx"))
	if !ours.ignoreDRASet {
		b.draEnabled, err = dra.Enable(ctx, clientset, config.Log)
		if err != nil {
			return backend{}, err
		}
	}
	metrics := monitor.New()
	config.Reported = metrics.Count
	b.config = config
	b.engine, err = newEngineWithMetrics(ctx, config, metrics)
	if err != nil {
		return backend{}, err
	}
	b.scheduler = host.Real(engineClock{engine: b.engine})
	b.autoscaler = autoscalerstatus.Watch(ctx, clientset, config.Log)
	return b, b.engine.Start(ctx)
}

// callerName returns a name that no other workload cluster has. Several of those may
// share one management cluster, and the name tells our claims on Machines from theirs.
func callerName(ctx context.Context, clientset kubernetes.Interface) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	system, err := clientset.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return "karpenter/" + string(system.UID), nil
}

// engineConfig completes config for use under Karpenter. namespace and cluster narrow the groups, unless they are empty.
func (b backend) engineConfig(config engine.Config, namespace, cluster string) (engine.Config, error) {
	members, err := labels.Parse(wellknown.MemberLabel)
	if err != nil {
		return config, err
	}
	config.Selectors = []engine.Selector{{Namespace: namespace, Cluster: cluster, Labels: members}}
	config.Caller = b.caller
	config.Claims = true
	config.Learn = true
	config.MaintainsSets = true
	config.ReplacesProvider = true
	// By default a Machine must join early enough for its rollback to end within the core's launch timeout.
	margin := min(launch.RollbackMargin, b.launchTimeout/3)
	config.Waits = planner.Policy{JoinTimeout: b.launchTimeout - margin}.Override(config.Waits)
	return config, nil
}

// newEngineWithMetrics adds the engine's metrics to the registry that the core serves.
func newEngineWithMetrics(ctx context.Context, config engine.Config, metrics *monitor.Monitor) (*engine.Engine, error) {
	e, err := engine.New(ctx, config)
	if err != nil {
		return nil, err
	}
	metrics.Watch(e)
	if err := ctrlmetrics.Registry.Register(metrics); err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	return e, nil
}

// engineClock keeps the provider on the engine's time, since the two pass deadlines to each other.
type engineClock struct {
	clock.RealClock
	engine *engine.Engine
}

func (c engineClock) Now() time.Time { return c.engine.Now() }
