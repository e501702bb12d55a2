package nodegroup

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// infraRetry is how often a kind that could not be watched is tried again.
const infraRetry = 10 * time.Minute

// infraCaches watches each kind of InfraMachine from when a Machine first names it.
type infraCaches struct {
	mu sync.Mutex
	// start begins a watch. It is nil until the engine has started.
	start  func(schema.GroupKind, *store[*machineapi.InfraMachine])
	stores map[schema.GroupKind]*store[*machineapi.InfraMachine]
}

// infraOf returns a Machine's InfraMachine, or nil if that is not known.
func (e *Engine) infraOf(m *machineapi.Machine) *machineapi.InfraMachine {
	c, kind := &e.infra, m.Infrastructure.Kind
	c.mu.Lock()
	defer c.mu.Unlock()
	if kind.Kind == "" || c.start == nil {
		return nil
	}
	if c.stores[kind] == nil {
		c.stores[kind] = newStore(noKeys, func(infra *machineapi.InfraMachine) {
			if owner := e.machines.get(infra.Namespace, infra.Machine.Name); owner != nil {
				e.machines.changed(owner)
			}
		})
		c.start(kind, c.stores[kind])
	}
	return c.stores[kind].get(m.Namespace, m.Infrastructure.Name)
}

func (e *Engine) startInfra(ctx context.Context) {
	e.infra.mu.Lock()
	defer e.infra.mu.Unlock()
	e.infra.stores = map[schema.GroupKind]*store[*machineapi.InfraMachine]{}
	e.infra.start = func(kind schema.GroupKind, s *store[*machineapi.InfraMachine]) {
		for _, namespace := range e.config.namespaces() {
			e.spawn(ctx, func(ctx context.Context) { e.watchInfra(ctx, kind, namespace, s) })
		}
	}
}

func (e *Engine) watchInfra(ctx context.Context, kind schema.GroupKind, namespace string, s *store[*machineapi.InfraMachine]) {
	for told := false; ; told = true {
		source, err := e.api.InfraMachines(ctx, kind, namespace)
		if err == nil {
			_, err = watch(ctx, &e.running, s, source, namespace)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		if !told {
			e.config.Log.Info("Failures are read from Machines alone", "cause", err.Error())
		}
		e.pause(ctx, infraRetry)
	}
}
