package watchcache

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
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// Which kinds an infrastructure provider has, such as AWSMachine, shows only in the references on Machines and groups.
// So each kind is watched from when an object of it is first asked for.

// WatchInfrastructure lets those watches begin. They run until ctx ends.
func (c *Cache) WatchInfrastructure(ctx context.Context) {
	c.infraMachines.enable(ctx)
	c.infraTemplates.enable(ctx)
}

// InfrastructureSettled reports whether each of those watches has either listed or failed.
func (c *Cache) InfrastructureSettled() bool {
	return c.infraMachines.settled() && c.infraTemplates.settled()
}

// InfrastructureRights returns what it takes to watch the kinds that have been asked for.
func (c *Cache) InfrastructureRights() []platform.Right {
	return slices.Concat(c.infraMachines.rights(), c.infraTemplates.rights())
}

// InfraMachine returns a Machine's infrastructure object, or nil. It never waits.
func (c *Cache) InfraMachine(m *platform.Machine) *platform.InfraMachine {
	infra, _ := c.infraMachines.get(m.Namespace, m.Infrastructure)
	return infra
}

// InfraTemplate returns a group's infrastructure template, or nil. It never waits. Unless settled is set, the template may yet be found.
func (c *Cache) InfraTemplate(g *platform.Scalable) (_ *platform.InfraTemplate, settled bool) {
	return c.infraTemplates.get(g.Namespace, g.InfraTemplate)
}

// infraCache holds the objects of several kinds that all parse into a T.
type infraCache[T object] struct {
	config  *Config
	source  func(context.Context, schema.GroupKind, string) (platform.Source[T], error)
	changed func(T)
	// without tells a user what is lost if a kind cannot be read.
	without string

	mu sync.Mutex
	// start runs a watch in the background. It is nil until enable has been called.
	start func(func(context.Context))
	kinds map[schema.GroupKind]*infraKind[T]
}

type infraKind[T object] struct {
	*store[T]
	// unsettled counts the watches that have neither listed nor failed yet.
	unsettled atomic.Int32
}

func (c *infraCache[T]) enable(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kinds = map[schema.GroupKind]*infraKind[T]{}
	c.start = func(f func(context.Context)) { c.config.Tasks.Go(ctx, f) }
}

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
		for _, ns := range c.config.Namespaces {
			kind.unsettled.Add(1)
			c.start(func(ctx context.Context) { c.keepTrying(ctx, ref.Kind, ns, kind) })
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

func (c *infraCache[T]) rights() (rights []platform.Right) {
	c.mu.Lock()
	kinds := slices.SortedFunc(maps.Keys(c.kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	c.mu.Unlock()
	for _, kind := range kinds {
		rights = append(rights, c.config.API.InfraRight(kind, c.without))
	}
	return rights
}

// A kind that could not be watched is tried again after a second, and then at twice the interval each time.
const (
	// lastInfraRetry is the longest interval while the API server is failing.
	lastInfraRetry = 15 * time.Second
	// lastRefusedRetry is the longest while the right or the kind is missing, which only a person can put right.
	lastRefusedRetry = 10 * time.Minute
)

// keepTrying returns once the watch of one kind in one namespace has listed, or ctx has ended.
func (c *infraCache[T]) keepTrying(ctx context.Context, name schema.GroupKind, namespace string, kind *infraKind[T]) {
	settle := sync.OnceFunc(func() {
		kind.unsettled.Add(-1)
		c.config.AllChanged()
	})
	delay := time.Second
	for isRetry := false; ctx.Err() == nil; isRetry = true {
		var synced <-chan struct{}
		source, err := c.source(ctx, name, namespace)
		if err == nil {
			synced, err = watch(ctx, c.config, kind.store, source, namespace)
		}
		if err == nil {
			select {
			case <-synced:
				settle()
				if isRetry {
					c.config.AllChanged()
				}
			case <-ctx.Done():
			}
			return
		}
		settle()
		if !isRetry && ctx.Err() == nil {
			c.config.Log.Info(c.without, "cause", err.Error())
		}
		switch {
		case apierrors.IsForbidden(err):
			delay = lastRefusedRetry
		case meta.IsNoMatchError(err): // Discovery also leaves out a group whose own request has failed.
			delay = min(delay, lastRefusedRetry)
		default:
			delay = min(delay, lastInfraRetry)
		}
		host.Sleep(c.config.Scheduler, delay, ctx.Done())
		delay *= 2
	}
}
