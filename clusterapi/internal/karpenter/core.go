package karpenter

import (
	"context"
	"fmt"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/reconciler"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/requests"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/provisioningrequest"
)

// runCore runs Karpenter's core on our provider until ctx ends. The core holds the leader election, and serves the metrics and health endpoints.
func runCore(ctx context.Context, b backend, workloadConfig *rest.Config) error {
	v1alpha1.AddToScheme(scheme.Scheme)
	options.Injectables = append(options.Injectables, &flags{})
	lifecycle.LaunchTimeout = b.launchTimeout
	catalog.RegisterLabels()
	coreCtx, op, err := newOperator()
	if err != nil {
		return err
	}
	// Through the core's client, a launch would queue behind the core's own writes for its rate limit.
	direct, err := client.New(workloadConfig, client.Options{Mapper: op.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("making a client for the workload cluster: %w", err)
	}

	// The provider and the core's state each need the other. The provider calls the state only once it leads.
	var clusterState *state.Cluster
	cluster := workload.NewClient(op.GetClient(), direct, workload.NewWriter(direct), b.scheduler)
	p := newParts(b, cluster, func() { clusterState.MarkUnconsolidated() })
	cloudProvider := metrics.Decorate(p.provider)
	clusterState = state.NewCluster(op.Clock, op.GetClient(), cloudProvider)

	coreControllers := controllers.NewControllers(coreCtx, op.Manager, op.Clock, p.schedulerView(b, op.GetClient()), op.EventRecorder,
		cloudProvider, cloudProvider, clusterState, op.InstanceTypeStore)
	failedClaims, err := newRescheduler(coreControllers, clusterState)
	if err != nil {
		return err
	}
	for _, c := range coreControllers {
		if err := c.Register(coreCtx, op.Manager); err != nil {
			return fmt.Errorf("registering a controller: %w", err)
		}
	}

	requestController, err := provisioningrequest.New(provisioningrequest.Config{
		Engine: b.engine, EngineConfig: b.config, Autoscaler: requests.Groups{Catalog: p.provider.catalog, Workload: cluster}, Name: b.caller,
		LabelsNodes: true, // The core buys no node for a label that no NodePool has.
	})
	if err != nil {
		return err
	}

	// At shutdown the engine must stop leading before the core cancels its calls. If the core went first, the engine would take each
	// cancelled Create for a claim that is no longer wanted, and roll it back. This way, the launches are left for the next leader.
	engineCtx, stopEngine := context.WithCancel(context.WithoutCancel(ctx))
	defer stopEngine()
	coreCtx, stopCore := context.WithCancel(coreCtx)
	defer stopCore()
	unregisterShutdown := context.AfterFunc(ctx, func() {
		stopEngine()
		stopCore()
	})
	defer unregisterShutdown()

	// The manager runs this only once the process is elected.
	lead := func(leaderCtx context.Context) error {
		defer stopEngine()
		if err := p.watch(leaderCtx, op.GetCache(), failedClaims.claimDeleted); err != nil {
			return err
		}
		unregister := context.AfterFunc(leaderCtx, stopEngine)
		defer unregister()
		b.engine.Lead(engineCtx)
		go requestController.Run(engineCtx)
		p.lead(leaderCtx, reconciler.ResyncPeriod)
		return nil
	}
	if err := op.Add(manager.RunnableFunc(lead)); err != nil {
		return err
	}
	return op.Manager.Start(coreCtx)
}

// newOperator turns the core's panics over its settings into an error.
func newOperator() (ctx context.Context, op *operator.Operator, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("starting Karpenter: %v; outside a pod, set --leader-election-namespace or --disable-leader-election=true, and free ports", value)
		}
	}()
	ctx, op = operator.NewOperator()
	return ctx, op, nil
}

// configureCore has Karpenter's core use our connection to the workload cluster, outlive its own panics, and open
// no port that is set to 0. The core's NewOperator has no option for any of those, but it goes by these variables.
func configureCore(workloadConfig *rest.Config, core *options.Options) {
	// Left to itself, the core would read the kubeconfig again once our caches are filled. It could
	// find another current context by then, and it would never see renewed credentials.
	ctrl.GetConfigOrDie = func() *rest.Config {
		config := rest.CopyConfig(workloadConfig)
		config.QPS, config.Burst = -1, 0 // The core sets its own limit, and leaves its Lease without one.
		return config
	}
	// A reconcile that panics is logged and tried again, but one of the core's makes its claims in goroutines of its own, where a
	// panic would end the process, again at each restart. Any panic outside a reconcile, as in an informer, still ends it.
	utilruntime.ReallyCrash = false
	utilruntime.PanicHandlers = append(utilruntime.PanicHandlers, func(ctx context.Context, value any) {
		if controller.ReconcileIDFromContext(ctx) == "" {
			panic(value)
		}
	})
	// The core would pass port 0 on as ":0", which opens a random port.
	const closed = "0"
	ctrl.NewManager = func(config *rest.Config, settings manager.Options) (manager.Manager, error) {
		if core.MetricsPort == 0 {
			settings.Metrics.BindAddress = closed
		}
		if core.HealthProbePort == 0 {
			settings.HealthProbeBindAddress = closed
		}
		return manager.New(config, settings)
	}
}
