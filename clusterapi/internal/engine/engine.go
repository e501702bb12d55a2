package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// A call can also fail with one of the errors of package txn.
var (
	ErrNotFound  = errors.New("no such node group")
	ErrNotLeader = errors.New("this process does not lead")
	// ErrStalled is an [ErrNotLeader]: the process stood still for so long that it may not lead. Ask again if the request still stands.
	ErrStalled = fmt.Errorf("%w for certain, after a stall", ErrNotLeader)
	// ErrOwed comes with the error of a call that could not finish its rollback, which goes on in the background.
	ErrOwed      = errors.New("its rollback is still owed")
	ErrAmbiguous = errors.New("several Machines match")
)

// Engine watches node groups and changes their sizes. It is safe for concurrent use.
type Engine struct {
	*caches
	infraMachines  *infraCache[*platform.InfraMachine]
	infraTemplates *infraCache[*platform.InfraTemplate]
	config         Config
	api            *platform.Client
	workload       corev1client.NodeInterface
	host           host.Scheduler
	reporter       *reporter
	chores         chores
	running        sync.WaitGroup
	// executor is our name in a group that we do not select. Another process of our usual name may select
	// that group, as with one cluster-autoscaler for each label, so its transactions must not pass for ours.
	executor string
	// nodesUnwatched is set while the workload cluster turns down the list or the watch of its Nodes.
	nodesUnwatched atomic.Bool

	// leading closes once lead is set.
	leading chan struct{}
	lead    context.Context //nolint:containedctx // It is the term in which this engine may write.

	mu     sync.Mutex
	groups map[machineapi.ID]*group
}

// maxCallerBytes bounds the ledger, which has the caller in each transaction.
const maxCallerBytes = 63

// New connects to the clusters and detects the machine API.
func New(ctx context.Context, config Config) (*Engine, error) {
	if config.Simulation == nil && (config.Management == nil || config.Workload == nil) || config.Caller == "" {
		return nil, errors.New("nodegroup.Config needs Management, Workload and Caller")
	}
	if len(config.Caller) > maxCallerBytes {
		return nil, fmt.Errorf("nodegroup.Config.Caller has %d bytes, and the limit is %d", len(config.Caller), maxCallerBytes)
	}
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	if config.Policy == nil {
		config.Policy = func(platform.Options) planner.Policy { return planner.DefaultPolicy() }
	}
	e := &Engine{config: config, leading: make(chan struct{}), groups: map[machineapi.ID]*group{}, reporter: &reporter{log: config.Log}}
	e.caches, e.chores.queued = newCaches(e.touch), map[*group]bool{}
	var err error
	if sim := config.Simulation; sim != nil {
		e.host, e.workload, e.reporter.recorder = sim, sim.Nodes(), sim
		e.api, err = platform.NewClient(simServer{sim.Dynamic()}, supported.Platforms(), config.API, config.Classes, sim)
	} else {
		err = e.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.executor = "scaletx-executor-" + e.host.NewID()
	e.reporter.apiVersion = e.api.APIVersion()
	e.setUpInfra()
	return e, nil
}

func (e *Engine) connect(ctx context.Context) (err error) {
	config, limited := e.config, withRateLimit(e.config.Management)
	serverClock := &host.ServerClock{WithDelayedExecution: config.Clock}
	limited.Wrap(serverClock.Follow)
	if e.api, err = platform.Connect(ctx, limited, supported.Platforms(), config.API, config.Classes); err != nil {
		return err
	}
	compact := withRateLimit(config.Workload)
	compact.ContentType = runtime.ContentTypeProtobuf
	workload, err := corev1client.NewForConfig(compact)
	if err != nil {
		return fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	management, err := corev1client.NewForConfig(limited)
	if err != nil {
		return fmt.Errorf("making a client for the management cluster: %w", err)
	}
	e.host, e.workload, e.reporter.events = host.Real(serverClock), workload.Nodes(), management.Events("")
	return nil
}

// Lead lets the engine write until ctx ends, and takes up the transactions that
// it finds open. Call it after Start. Only the first call has an effect: an
// engine that has stopped leading cannot lead again.
func (e *Engine) Lead(ctx context.Context) {
	e.mu.Lock()
	if e.lead != nil {
		e.mu.Unlock()
		return
	}
	e.lead = ctx
	e.mu.Unlock()

	e.reporter.start(klog.NewContext(ctx, e.config.Log))
	for _, s := range e.scalables() {
		if g := e.group(s.ID()); g != nil {
			g.inherit(s)
		}
	}
	close(e.leading)
	e.touchAll()
}

func (e *Engine) touchAll() {
	for _, s := range e.scalables() {
		e.touch(s.ID())
	}
}

// Leads reports whether the engine may write.
func (e *Engine) Leads() bool {
	select {
	case <-e.leading:
		return e.lead.Err() == nil
	default:
		return false
	}
}

// Now returns the time by the management cluster's clock, on which every deadline is measured.
func (e *Engine) Now() time.Time { return e.host.Now() }

// Log returns the logger of the engine's Config.
func (e *Engine) Log() logr.Logger { return e.config.Log }

// Wait returns when the engine's goroutines have ended. They do so after the
// contexts given to Start and Lead have.
func (e *Engine) Wait() {
	// A group checks under this lock that it may still start a goroutine.
	e.mu.Lock()
	e.mu.Unlock() //nolint:staticcheck // The empty section is a barrier.
	e.running.Wait()
}

// spawn runs f in the background, unless ctx has ended.
func (e *Engine) spawn(ctx context.Context, f func(context.Context)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ctx.Err() == nil {
		e.running.Add(1)
		e.host.Go(func() {
			defer e.running.Done()
			f(ctx)
		})
	}
}

// pause returns after d, or when ctx ends.
func (e *Engine) pause(ctx context.Context, d time.Duration) {
	host.Sleep(e.host, d, ctx.Done())
}

// selects reports whether a group is ours.
func (e *Engine) selects(s *platform.Scalable) bool {
	return e.config.selects(s, false) || e.config.Claims && e.config.selects(s, slices.ContainsFunc(e.setsOf(s), func(set *platform.Scalable) bool {
		return e.machines.has(byClaimedSet, string(set.UID))
	}))
}

// group returns the working state of a group, or nil if it is not ours. One that has left the
// selection by a change of its labels stays for as long as it has a ledger, also if that happened before we started.
func (e *Engine) group(id machineapi.ID) *group {
	s := e.storeOf(id.Kind).get(id.Namespace, id.Name)
	selected := s != nil && e.selects(s)
	unfinished := s != nil && s.Ledger().Version != 0
	e.mu.Lock()
	defer e.mu.Unlock()
	g := e.groups[id]
	switch {
	case g == nil && (selected || unfinished && !e.config.OnDemand && e.config.selects(s, true)):
		g = newGroup(e, id)
		e.groups[id] = g
	case g != nil && !selected && !unfinished && g.retire():
		delete(e.groups, id)
		return nil
	}
	if g != nil && (selected || !unfinished || !s.Ledger().Busy()) {
		g.ours.Store(selected)
	}
	return g
}

func (e *Engine) touch(id machineapi.ID) {
	select {
	case <-e.leading:
		if g := e.group(id); g != nil && (!e.config.OnDemand || g.called.Load()) {
			g.kick()
			g.answerPing()
		}
	default:
	}
}

// writable returns the group for a call that will write.
func (e *Engine) writable(ctx context.Context, id machineapi.ID) (*group, error) {
	select {
	case <-e.leading:
	default:
		e.host.Wait(e.leading, ctx.Done())
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if e.lead.Err() != nil || e.config.ReadOnly {
		return nil, ErrNotLeader
	}
	if g := e.group(id); g != nil && g.ours.Load() {
		g.called.Store(true)
		return g, nil
	}
	return nil, ErrNotFound
}

func (e *Engine) newID() string { return "tx-" + e.host.NewID() }

type simServer struct{ dynamic.Interface }

func (s simServer) Stream(ctx context.Context, gvr schema.GroupVersionResource, namespace string, options metav1.ListOptions, yield func(*unstructured.Unstructured)) (metav1.ListMeta, error) {
	list, err := s.Resource(gvr).Namespace(namespace).List(ctx, options)
	for i := 0; err == nil && i < len(list.Items); i++ {
		yield(&list.Items[i])
	}
	return metav1.ListMeta{}, err
}

func (simServer) ResourceOf(schema.GroupKind) (schema.GroupVersionResource, error) {
	panic("not modelled")
}
