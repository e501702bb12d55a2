package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// traced is a leading engine whose goroutines carry a profiler label, which each passes on to
// those that it starts. That tells them from the goroutines of other tests, and of its proxies.
type traced struct {
	*engine.Engine
	proxy, workload *rig.Proxy

	t      *testing.T
	label  string
	cancel context.CancelFunc

	mu         sync.Mutex
	log        strings.Builder
	transports []http.RoundTripper
}

func leadTraced(t *testing.T, c *rig.Cluster) *traced {
	t.Helper()
	e := &traced{t: t, label: c.Name, proxy: newProxy(t, c.Management, ""), workload: newProxy(t, c.Workload, "")}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(e.logged())
		}
	})
	log := funcr.New(func(_, line string) {
		e.mu.Lock()
		defer e.mu.Unlock()
		fmt.Fprintln(&e.log, line)
	}, funcr.Options{LogTimestamp: true})
	check(t, e.call(func(ctx context.Context) (err error) {
		ctx, e.cancel = context.WithCancel(ctx)
		e.Engine, err = engine.New(ctx, engine.Config{
			Management: e.connect(e.proxy), Workload: e.connect(e.workload), Selectors: []engine.Selector{{Namespace: c.Name}},
			Caller: "test", Log: log, Clock: tracedClock{engine: e},
		})
		if err == nil {
			err = e.Start(ctx)
		}
		if err == nil {
			e.Lead(ctx)
		}
		return err
	}))
	return e
}

func (e *traced) logged() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.log.String()
}

// call runs f with the engine's label.
func (e *traced) call(f func(context.Context) error) (err error) {
	pprof.Do(e.t.Context(), pprof.Labels("engine", e.label), func(ctx context.Context) { err = f(ctx) })
	return err
}

func (e *traced) grow(g *group) error {
	return e.call(func(ctx context.Context) error {
		_, err := e.Grow(ctx, g.ID, 1)
		return err
	})
}

func (e *traced) shrink(g *group, machine string, limit time.Duration) error {
	return e.call(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return e.Shrink(ctx, g.ID, planner.Victim{Name: machine})
	})
}

// connect keeps hold of the engine's transports. With a dialer of their own, client-go shares them with no other test.
func (e *traced) connect(proxy *rig.Proxy) *rest.Config {
	config := rest.CopyConfig(proxy.Config)
	config.Dial = new(net.Dialer).DialContext
	config.Wrap(func(transport http.RoundTripper) http.RoundTripper {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.transports = append(e.transports, transport)
		return transport
	})
	return config
}

// tracedClock labels the goroutines of timers, which inherit nothing.
type tracedClock struct {
	clock.RealClock
	engine *traced
}

func (c tracedClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	return c.RealClock.AfterFunc(d, func() {
		pprof.Do(context.Background(), pprof.Labels("engine", c.engine.label), func(context.Context) { f() })
	})
}

// goroutines returns the stacks that have the engine's label.
func (e *traced) goroutines() (stacks []string) {
	var profile strings.Builder
	check(e.t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, fmt.Sprintf(`"engine":%q`, e.label)) {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

// stopsWithoutALeak stops the engine, and waits for the last of its goroutines to end.
func (e *traced) stopsWithoutALeak() {
	e.t.Helper()
	// Without this, a label that got lost would pass for no leak.
	check(e.t, says(strings.Join(e.goroutines(), "\n"), "(*Reflector).RunWithContext"))
	e.cancel()
	eventually(e.t, func(context.Context) error {
		// An idle connection has a reader, and belongs to client-go's pool. One with an open request stays.
		e.mu.Lock()
		for _, transport := range e.transports {
			utilnet.CloseIdleConnectionsFor(transport)
		}
		e.mu.Unlock()
		if left := e.goroutines(); len(left) > 0 {
			return fmt.Errorf("goroutines outlive their engine:\n%s", strings.Join(left, "\n\n"))
		}
		return nil
	})
	e.Wait()
}
