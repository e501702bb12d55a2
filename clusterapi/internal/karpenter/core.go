package karpenter

import (
	"context"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// configureCore has Karpenter's core use our connection to the workload cluster, outlive its own panics, and open
// no port that is set to 0. The core's NewOperator has no option for any of those, but it goes by these variables.
func configureCore(workload *rest.Config, core *options.Options) {
	// Left to itself, the core would read the kubeconfig again once our caches are filled. It could
	// find another current context by then, and it would never see renewed credentials.
	ctrl.GetConfigOrDie = func() *rest.Config {
		config := rest.CopyConfig(workload)
		config.QPS, config.Burst = -1, 0 // The core sets its own limit, and leaves its Lease without one.
		return config
	}
	// A reconcile that panics is logged and tried again, but one of the core's makes its claims in goroutines of its own, where a
	// panic would end the process, again at each restart. Any panic outside a reconcile, as in an informer, still ends it.
	utilruntime.ReallyCrash = false
	utilruntime.PanicHandlers = append(utilruntime.PanicHandlers, func(ctx context.Context, cause any) {
		if controller.ReconcileIDFromContext(ctx) == "" {
			panic(cause)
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
