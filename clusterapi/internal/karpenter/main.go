package karpenter

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/go-logr/zapr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
	"github.com/scaletx/scaletx/clusterapi/internal/util/environment"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/util/kubeconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/util/version"
)

// Main is the scaletx-karpenter command. It runs until ctx ends, and may be
// called once. Like Karpenter's core, it reads its flags from [os.Args].
func Main(ctx context.Context, stdout io.Writer) error {
	if slices.Equal(os.Args[1:], []string{"crds"}) {
		return printCRDs(stdout)
	}
	if slices.Equal(os.Args[1:], []string{"version"}) {
		_, err := fmt.Fprintln(stdout, version.Describe("scaletx-karpenter"))
		return err
	}
	ours, core, err := parseFlags(os.Args[1:], stdout)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	}
	if err != nil {
		return err
	}
	workload, err := kubeconfig.Load("KUBECONFIG", "")
	if err != nil {
		return err
	}
	configureCore(workload, core)
	if workload.QPS = -1; ours.limited {
		workload.QPS, workload.Burst = float32(core.KubeClientQPS), core.KubeClientBurst
	}
	p, err := connect(ctx, ours, core, workload)
	if err != nil {
		return err
	}
	return run(ctx, p, workload)
}

// connect starts the engine, before the core, so that bad settings fail at once.
func connect(ctx context.Context, ours *flags, core *options.Options, workload *rest.Config) (*provider, error) {
	settings, err := environment.Config()
	if err != nil {
		return nil, err
	}
	management, err := ours.management(workload)
	if err != nil {
		return nil, err
	}
	management.QPS, management.Burst = workload.QPS, workload.Burst
	clientset, err := kubernetes.NewForConfig(workload)
	if err != nil {
		return nil, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	// This tells our claims from those of other workload clusters with the same management cluster.
	probe, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	system, err := clientset.CoreV1().Namespaces().Get(probe, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the workload cluster at %s: %w; check KUBECONFIG", workload.Host, err)
	}
	if err := checkCRDs(clientset.Discovery()); err != nil {
		return nil, err
	}

	p := newProvider("karpenter/"+string(system.UID), host.Real(clock.RealClock{}), ours)
	if settings, err = p.engineConfig(settings, ours.namespace, ours.cluster); err != nil {
		return nil, err
	}
	settings.Management, settings.Workload = management, workload
	settings.Log = zapr.NewLogger(logging.NewLogger(core.ToContext(ctx), "scaletx"))
	if p.usesOverlays, p.usesDRA = core.FeatureGates.NodeOverlay, !core.IgnoreDRARequests; !ours.choseDRA {
		if p.usesDRA, err = enableDRA(ctx, clientset, settings.Log); err != nil {
			return nil, err
		}
	}
	measures := monitor.New()
	settings.Reported = measures.Count
	if p.engine, err = engine.New(ctx, settings); err != nil {
		return nil, err
	}
	p.host = host.Real(engineClock{engine: p.engine})
	// The core serves this registry, and its own health endpoints, once the engine has started.
	measures.Watch(p.engine)
	if err := ctrlmetrics.Registry.Register(measures); err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	p.rival.watch(ctx, clientset, settings.Log)
	return p, p.engine.Start(ctx)
}

// engineClock keeps the provider on the engine's time, since the two pass deadlines to each other.
type engineClock struct {
	clock.RealClock
	engine *engine.Engine
}

func (c engineClock) Now() time.Time { return c.engine.Now() }

func run(ctx context.Context, p *provider, workload *rest.Config) error {
	v1alpha1.AddToScheme(scheme.Scheme)
	options.Injectables = append(options.Injectables, &flags{})
	lifecycle.LaunchTimeout = p.launchTimeout
	registerLabels()
	coreCtx, op, err := newOperator()
	if err != nil {
		return err
	}
	// Through the core's client, a launch would queue behind the core's own writes for its rate limit.
	direct, err := client.New(workload, client.Options{Mapper: op.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	p.cached, p.live, p.writer = op.GetClient(), direct, apiWriter{direct}

	measured := metrics.Decorate(p)
	cluster := state.NewCluster(op.Clock, op.GetClient(), measured)
	p.reconsider = func() { cluster.MarkUnconsolidated() }
	all := controllers.NewControllers(coreCtx, op.Manager, op.Clock, schedulerView{op.GetClient(), p}, op.EventRecorder, measured, measured, cluster, op.InstanceTypeStore)
	reschedule := func(*karpv1.NodeClaim) {}
	for _, c := range all {
		if provisioner, ok := c.(*provisioning.Provisioner); ok {
			reschedule = func(claim *karpv1.NodeClaim) { provisioner.Trigger(claim.UID) }
		}
		if err := c.Register(coreCtx, op.Manager); err != nil {
			return fmt.Errorf("registering a controller: %w", err)
		}
	}

	// At shutdown the engine stops before the core cancels its calls. Launches
	// under way are then left for the next leader, and not rolled back.
	term, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	coreCtx, stopCore := context.WithCancel(coreCtx)
	defer stopCore()
	defer context.AfterFunc(ctx, func() { resign(); stopCore() })()
	err = op.Add(manager.RunnableFunc(func(elected context.Context) error {
		defer resign()
		if err := p.watch(elected, op.GetCache(), reschedule); err != nil {
			return err
		}
		defer context.AfterFunc(elected, resign)()
		p.engine.Lead(term)
		p.sweep(elected, idleSweep)
		return nil
	}))
	if err != nil {
		return err
	}
	return op.Manager.Start(coreCtx)
}

// newOperator turns the core's panics over its settings into an error.
func newOperator() (ctx context.Context, op *operator.Operator, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("starting Karpenter: %v; outside a pod, set --leader-election-namespace or --disable-leader-election=true, and free ports", cause)
		}
	}()
	ctx, op = operator.NewOperator()
	return ctx, op, nil
}
