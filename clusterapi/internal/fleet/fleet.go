package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
	"github.com/scaletx/scaletx/clusterapi/internal/report"
)

// Job is what is done for each Cluster.
type Job struct {
	// Name tells the Leases of one kind of job from another's.
	Name string
	// Prepare completes the configuration of a Cluster's engine. It returns the function that uses that engine, once it has
	// started, until ctx ends or something fails. An error of Prepare itself is one that only a change of the Cluster can mend.
	Prepare func(Cluster, *engine.Config) (Work, error)
}

// Work uses one Cluster's engine. It calls up once the Cluster is served.
type Work func(ctx context.Context, eng *engine.Engine, up func()) error

// Config sets up [Run].
type Config struct {
	Job Job
	// Engine is what all the Clusters' engines have in common. It has no Workload and no Selectors.
	Engine engine.Config
	// Namespace, or "" for all, and Clusters choose the Clusters. Groups, which may be nil, chooses among the groups of each.
	Namespace        string
	Clusters, Groups labels.Selector
	// LeaseNamespace is where the Leases are. If it is empty there are none, and this process serves every Cluster.
	LeaseNamespace string
	Monitor        *monitor.Fleet
}

// fleet is the state of [Run]. Only that goroutine touches members and told.
type fleet struct {
	Config
	management *engine.Management
	core       *coreclient.CoreV1Client
	leases     *coordinationclient.CoordinationV1Client
	events     report.Events
	clock      clock.WithTicker
	// replicas is nil if there are no Leases.
	replicas *replicas

	members map[types.NamespacedName]*running
	// told holds the reason that was last logged for each Cluster that is left alone.
	told map[types.NamespacedName]string
	// changed asks for a pass.
	changed chan struct{}
	tasks   sync.WaitGroup
}

// running is a member's goroutine.
type running struct {
	cluster Cluster
	stop    context.CancelCauseFunc
	done    chan struct{}
}

// errNotServed ends the member of a Cluster that no replica is to serve.
var errNotServed = errors.New("the Cluster is gone, or is left alone")

// Run serves the Clusters until ctx ends, and returns when every member has stopped.
func Run(ctx context.Context, config Config) error {
	ctx, stop := context.WithCancel(klog.NewContext(ctx, config.Engine.Log))
	f := &fleet{
		Config: config, clock: clock.RealClock{}, changed: make(chan struct{}, 1),
		members: map[types.NamespacedName]*running{}, told: map[types.NamespacedName]string{},
	}
	defer func() {
		stop()
		f.tasks.Wait()
		if f.replicas != nil {
			f.replicas.leave(context.WithoutCancel(ctx))
		}
	}()
	clusters, err := f.start(ctx)
	if err != nil {
		return err
	}
	f.Monitor.SetReady()
	// The ticks are for a replica that has gone silent.
	ticker := f.clock.NewTicker(renewPeriod)
	defer ticker.Stop()
	for {
		f.pass(ctx, clusters)
		select {
		case <-ctx.Done():
			return nil
		case <-f.changed:
		case <-ticker.C():
		}
	}
}

// start connects to the management cluster, and returns the Clusters once they have been listed.
func (f *fleet) start(ctx context.Context) (cache.Store, error) {
	if f.Engine.API.Group == "" {
		f.Engine.API.Group = clusterAPIGroup
	} else if f.Engine.API.Group != clusterAPIGroup {
		return nil, fmt.Errorf("CAPI_GROUP is %q, and only Cluster API has Clusters to serve; unset it", f.Engine.API.Group)
	}
	var err error
	if f.management, err = engine.ShareManagement(ctx, f.Engine, f.Namespace); err != nil {
		return nil, err
	}
	unlimited := rest.CopyConfig(f.Engine.Management)
	unlimited.QPS, unlimited.WarningHandlerWithContext = -1, rest.NoWarnings{} // client-go's default rate would not renew 30 Leases in time.
	if f.core, err = coreclient.NewForConfig(unlimited); err != nil {
		return nil, err
	}
	if f.leases, err = coordinationclient.NewForConfig(unlimited); err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(unlimited)
	if err != nil {
		return nil, err
	}
	f.events = report.NewEvents(f.core.Events(""), f.Engine.Log)
	f.events.Start(ctx)

	version, err := schema.ParseGroupVersion(f.management.APIVersion())
	if err != nil {
		return nil, err
	}
	resource := version.WithResource("clusters")
	// An informer retries a refusal for good, so ask once where the answer can be reported.
	if _, err := untyped.Resource(resource).Namespace(f.Namespace).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return nil, fmt.Errorf("listing the Clusters: %w", err)
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(untyped, resource, f.Namespace, 0, nil, func(o *metav1.ListOptions) { o.LabelSelector = f.Clusters.String() }).Informer()
	if err := runInformer(ctx, informer, f.trigger); err != nil {
		return nil, err
	}
	if f.LeaseNamespace != "" {
		f.replicas, err = joinReplicas(ctx, f)
	}
	return informer.GetStore(), err
}

// runInformer runs an informer until ctx ends, and returns once it has listed.
func runInformer(ctx context.Context, informer cache.SharedIndexInformer, changed func()) error {
	notify := func(any) { changed() }
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, o any) { notify(o) }, DeleteFunc: notify}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return context.Cause(ctx)
	}
	return nil
}

func (f *fleet) trigger() {
	select {
	case f.changed <- struct{}{}:
	default: // A pass is already due.
	}
}

// pass starts and stops members, so that each Cluster of this replica's has one. It waits for none of them.
func (f *fleet) pass(ctx context.Context, clusters cache.Store) {
	served := f.clustersToServe(clusters)
	isOurs := func(types.NamespacedName) bool { return true }
	if f.replicas != nil {
		isOurs = f.replicas.share()
	}
	for name, r := range f.members {
		select {
		case <-r.done:
			delete(f.members, name)
		default:
		}
		if cluster, found := served[name]; !found {
			r.stop(errNotServed)
		} else if cluster != r.cluster || !isOurs(name) {
			r.stop(nil)
		}
	}
	for name, cluster := range served {
		if f.members[name] == nil && isOurs(name) {
			f.members[name] = f.startMember(ctx, cluster)
		}
	}
}

// clustersToServe also logs why each other Cluster is left alone, when that changes.
func (f *fleet) clustersToServe(clusters cache.Store) map[types.NamespacedName]Cluster {
	served, told := map[types.NamespacedName]Cluster{}, map[types.NamespacedName]string{}
	for _, item := range clusters.List() {
		u, ok := item.(*unstructured.Unstructured)
		if !ok {
			continue
		}
		cluster := parseCluster(u)
		if cluster.leftAlone == "" {
			served[cluster.NamespacedName] = cluster
		} else if told[cluster.NamespacedName] = cluster.leftAlone; f.told[cluster.NamespacedName] != cluster.leftAlone {
			f.Engine.Log.Info("A Cluster is left alone", "cluster", cluster.String(), "cause", cluster.leftAlone)
		}
	}
	f.told = told
	return served
}

func (f *fleet) startMember(ctx context.Context, cluster Cluster) *running {
	ctx, stop := context.WithCancelCause(ctx)
	r := &running{cluster: cluster, stop: stop, done: make(chan struct{})}
	m := &member{fleet: f, cluster: cluster, log: f.Engine.Log.WithValues("cluster", cluster.String())}
	f.tasks.Go(func() {
		defer f.trigger()
		defer close(r.done)
		defer stop(nil)
		if f.replicas == nil {
			m.serve(ctx)
		} else {
			m.whileHoldingLease(ctx, m.serve)
		}
	})
	return r
}
