package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// A kind that could not be watched is tried again after a second, and then at twice the interval each time.
const (
	// lastInfraRetry is the longest interval while the API server is failing.
	lastInfraRetry = 15 * time.Second
	// lastRefusedRetry is the longest while the right or the kind is missing, which only a person can put right.
	lastRefusedRetry = 10 * time.Minute
)

// infraCache watches each kind of an infrastructure provider's objects from when one is first asked for.
type infraCache[T object] struct {
	engine  *Engine
	source  func(context.Context, schema.GroupKind, string) (platform.Source[T], error)
	changed func(T)
	// without says what is lost if a kind cannot be read.
	without string

	mu sync.Mutex
	// start begins a watch. It is nil until the engine has started.
	start func(func(context.Context))
	kinds map[schema.GroupKind]*infraKind[T]
}

type infraKind[T object] struct {
	*store[T]
	// unsettled counts the watches that have neither listed nor failed yet.
	unsettled atomic.Int32
}

func (e *Engine) setUpInfra() {
	e.infraMachines = &infraCache[*platform.InfraMachine]{
		engine: e, source: e.api.InfraMachines, without: "Failures are read from Machines alone",
		changed: func(infra *platform.InfraMachine) {
			if owner := e.machines.get(infra.Namespace, infra.Machine.Name); owner != nil {
				e.machines.changed(owner)
			}
		},
	}
	e.infraTemplates = &infraCache[*platform.InfraTemplate]{
		engine: e, source: e.api.InfraTemplates, without: "The size of a new node is not read from infrastructure templates",
		changed: func(*platform.InfraTemplate) {},
	}
}

func (c *infraCache[T]) enable(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kinds, c.start = map[schema.GroupKind]*infraKind[T]{}, func(f func(context.Context)) { c.engine.spawn(ctx, f) }
}

// get never waits. It returns the zero T for an object that is not known, and
// whether that is the last word.
func (c *infraCache[T]) get(namespace string, ref platform.InfraRef) (found T, settled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ref.Kind.Kind == "" || c.start == nil {
		return found, true
	}
	kind := c.kinds[ref.Kind]
	if kind == nil {
		kind = &infraKind[T]{store: newStore(noKeys, c.changed)}
		c.kinds[ref.Kind] = kind
		for _, ns := range c.engine.config.namespaces() {
			kind.unsettled.Add(1)
			c.start(func(ctx context.Context) { c.watch(ctx, ref.Kind, ns, kind) })
		}
	}
	settled = kind.unsettled.Load() == 0
	return kind.get(namespace, ref.Name), settled
}

func (c *infraCache[T]) settled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range c.kinds {
		if kind.unsettled.Load() > 0 {
			return false
		}
	}
	return true
}

// rights returns what it takes to watch the kinds that have been asked for.
func (c *infraCache[T]) rights() (rights []platform.Right) {
	c.mu.Lock()
	kinds := slices.SortedFunc(maps.Keys(c.kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	c.mu.Unlock()
	for _, kind := range kinds {
		rights = append(rights, c.engine.api.InfraRight(kind, c.without))
	}
	return rights
}

func (c *infraCache[T]) watch(ctx context.Context, name schema.GroupKind, namespace string, kind *infraKind[T]) {
	e := c.engine
	settle := sync.OnceFunc(func() {
		kind.unsettled.Add(-1)
		e.touchAll()
	})
	delay := time.Second
	for told := false; ctx.Err() == nil; told = true {
		var synced <-chan struct{}
		source, err := c.source(ctx, name, namespace)
		if err == nil {
			synced, err = watch(ctx, e, kind.store, source, namespace)
		}
		if err == nil {
			select {
			case <-synced:
				if settle(); told {
					e.touchAll()
				}
			case <-ctx.Done():
			}
			return
		}
		if settle(); !told && ctx.Err() == nil {
			e.config.Log.Info(c.without, "cause", err.Error())
		}
		switch {
		case apierrors.IsForbidden(err):
			delay = lastRefusedRetry
		case meta.IsNoMatchError(err): // Discovery also leaves out a group whose own request has failed.
			delay = min(delay, lastRefusedRetry)
		default:
			delay = min(delay, lastInfraRetry)
		}
		e.pause(ctx, delay)
		delay *= 2
	}
}
