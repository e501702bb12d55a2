package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// runningEngine is an engine in the test's own process, behind a proxy.
type runningEngine struct {
	*engine.Engine
	proxy, workload *rig.Proxy
	term            context.Context //nolint:containedctx // It is the engine's lifetime.
	stop            func()
}

// startEngine starts an engine that does not lead yet. The wrappers can alter the management cluster's replies.
func startEngine(t testing.TB, c *rig.Cluster, user string, config engine.Config, wrappers ...transport.WrapperFunc) *runningEngine {
	t.Helper()
	e := &runningEngine{proxy: newProxy(t, c.Management, user), workload: newProxy(t, c.Workload, "")}
	var mu sync.Mutex
	var log strings.Builder
	config.Log = funcr.New(func(_, line string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(&log, line)
	}, funcr.Options{LogTimestamp: true})
	config.Management, config.Workload = rest.CopyConfig(e.proxy.Config), e.workload.Config
	if _, skips := config.Clock.(*skippingClock); skips {
		// The API server's clock does not skip along, and would set the engine's back.
		wrappers = append(wrappers, alterReplies(func(r *http.Response) { r.Header.Del("Date") }))
	}
	config.Management.Wrap(transport.Wrappers(wrappers...))
	if config.Selectors == nil {
		config.Selectors = []engine.Selector{{Namespace: c.Name}}
	}
	if config.Caller == "" {
		config.Caller = "test"
	}

	var cancel context.CancelFunc
	var err error
	e.term, cancel = context.WithCancel(t.Context())
	e.Engine, err = engine.New(e.term, config)
	e.stop = func() { cancel(); e.Wait() }
	check(t, err)
	t.Cleanup(func() {
		if e.stop(); t.Failed() {
			mu.Lock()
			defer mu.Unlock()
			t.Log(log.String())
		}
	})
	check(t, e.Start(e.term))
	return e
}

func lead(t testing.TB, c *rig.Cluster, config engine.Config) *runningEngine {
	t.Helper()
	e := startEngine(t, c, "", config)
	e.Lead(e.term)
	return e
}

// oneGroup is the setting of most tests: a group, and an engine that leads it.
func oneGroup(t *testing.T, spec rig.GroupSpec) (*group, *runningEngine) {
	t.Helper()
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, spec)
	return g, lead(t, c, engine.Config{})
}

func (e *runningEngine) grow(g *group, delta int32) string {
	g.t.Helper()
	id, err := e.Grow(g.t.Context(), g.ID, delta)
	check(g.t, err)
	return id
}

// leastRights returns a user who may do in the cluster's namespace only what
// cluster-autoscaler's chart grants, and write Events. MachinePools are left out, unless they are in more.
func leastRights(t testing.TB, c *rig.Cluster, more ...string) string {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: c.Name, Name: "scaler"}
	check(t, c.Management.Create(t.Context(),
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"cluster.x-k8s.io"}, Resources: append(more, "machinedeployments", "machinesets", "machines"), Verbs: []string{"get", "list", "watch", "update"}},
			{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: c.Name}},
		}))
	eventually(t, func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               c.Name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: c.Name, Verb: "list", Group: "cluster.x-k8s.io", Resource: "machines"},
		}}
		if err := c.Management.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("%s has no rights yet", c.Name)
	})
	return c.Name
}

// skippingClock runs like the real clock, and can skip ahead.
type skippingClock struct {
	clock.RealClock
	skipped atomic.Int64
}

func (c *skippingClock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

type alteredTransport struct {
	next  http.RoundTripper
	alter func(*http.Response)
}

func (a alteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	if err == nil {
		a.alter(response)
	}
	return response, err
}

func alterReplies(alter func(*http.Response)) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return alteredTransport{next, alter} }
}

// replaceInReplies shows the engine objects that the rig cannot have, such as a Machine that is years old.
func replaceInReplies(old, replacement string) transport.WrapperFunc {
	return alterReplies(func(r *http.Response) {
		r.Body = &replacedBody{Closer: r.Body, lines: bufio.NewReader(r.Body), replacer: strings.NewReplacer(old, replacement)}
	})
}

// replacedBody goes line by line, since a watch sends one event a line and never ends.
type replacedBody struct {
	io.Closer
	lines    *bufio.Reader
	replacer *strings.Replacer
	pending  strings.Reader
}

func (b *replacedBody) Read(p []byte) (int, error) {
	if b.pending.Len() == 0 {
		line, err := b.lines.ReadString('\n')
		if line == "" {
			return 0, err
		}
		b.pending.Reset(b.replacer.Replace(line))
	}
	return b.pending.Read(p)
}

// sees waits until the engine's view of a group passes a test, and returns that view.
func (e *runningEngine) sees(g *group, what string, holds func(engine.Group) bool) (seen engine.Group) {
	g.t.Helper()
	until(g.t, "the engine to see "+what, func() (found bool) {
		seen, found = e.Group(g.ID)
		return found && holds(seen)
	})
	return seen
}

func hasMachines(n int) func(engine.Group) bool {
	return func(g engine.Group) bool { return len(g.Machines) == n }
}
