package watchcache

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// eventCache holds the Events in which some providers report a failed launch.
//
// The API server has no cache for Events, so it reads all of a namespace's from etcd to answer a list or to feed a watch.
// A watch therefore covers one namespace and one kind, and runs only while a Machine there waits for its instance.
type eventCache struct {
	config   *Config
	machines *store[*platform.Machine]
	// machineChanged is told of the Machine that an Event bears on.
	machineChanged func(*platform.Machine)

	mu sync.Mutex
	// start runs a watch in the background, until stop is called. It is nil until enable has been called.
	start   func(func(context.Context)) (stop func())
	watches map[platform.EventQuery]*eventWatch
}

type eventWatch struct {
	*store[*platform.Event]
	stop func()
	// settled is set once it has listed or failed.
	settled, listed atomic.Bool
}

func (c *eventCache) enable(parent context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watches = map[platform.EventQuery]*eventWatch{}
	c.start = func(run func(context.Context)) func() {
		ctx, stop := context.WithCancel(parent)
		c.config.Tasks.Go(ctx, run)
		return stop
	}
}

// about returns the value for [platform.Evidence.Events]. It begins the watch that they need, and does not wait for that.
func (c *eventCache) about(m *platform.Machine) []*platform.Event {
	query, subject := m.EventQuery()
	if subject == "" {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches[query] == nil {
		// m may be an old version. Unless the store has a Machine that needs the watch, no later change would end it.
		if c.start == nil || !c.machines.has(byEventQuery, query.Key()) {
			return nil
		}
		c.watches[query] = c.begin(query)
	}
	events := c.watches[query].lookup(bySubject, subject)
	slices.SortStableFunc(events, func(a, b *platform.Event) int { return compareVersions(a.Meta, b.Meta) })
	return events
}

func (c *eventCache) begin(query platform.EventQuery) *eventWatch {
	w := &eventWatch{store: newStore(eventKeys, func(event *platform.Event) { c.eventChanged(query, event) })}
	w.stop = c.start(optionalWatch[*platform.Event]{
		config: c.config, store: w.store, namespace: query.Namespace, without: platform.EventsRight().Without,
		source: func(context.Context) (platform.Source[*platform.Event], error) {
			return c.config.API.Events(query), nil
		},
		tried: func(listed bool) {
			w.listed.Store(listed)
			w.settled.Store(true)
		},
	}.keepTrying)
	return w
}

func eventKeys(event *platform.Event) []indexKey { return []indexKey{{bySubject, event.Subject.Name}} }

func (c *eventCache) eventChanged(query platform.EventQuery, event *platform.Event) {
	for _, m := range c.machines.lookup(byEventQuery, query.Key()) {
		if _, subject := m.EventQuery(); subject == event.Subject.Name {
			c.machineChanged(m)
		}
	}
}

// release ends the watch that a version of a Machine has needed, unless a Machine still does.
func (c *eventCache) release(m *platform.Machine) {
	query, subject := m.EventQuery()
	if subject == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[query]; w != nil && !c.machines.has(byEventQuery, query.Key()) {
		w.stop()
		delete(c.watches, query)
	}
}

func (c *eventCache) settled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.watches {
		if !w.settled.Load() {
			return false
		}
	}
	return true
}

func (c *eventCache) hasListed(query platform.EventQuery) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.watches[query] != nil && c.watches[query].listed.Load()
}
