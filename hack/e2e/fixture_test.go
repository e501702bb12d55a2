package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// patience only ends a wait that would never end. No test measures speed.
const patience = 5 * time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// failsWith checks that err is target, if that is not nil, and says each of the parts.
func failsWith(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got the error %v, want %v saying %q", err, target, parts)
	}
	check(t, says(err.Error(), parts...))
}

func says(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return nil
}

func eventually(t testing.TB, condition func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, rig.Until(ctx, condition))
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if holds() {
			return nil
		}
		return errors.New("still waiting for " + what)
	})
}

func newCluster(t testing.TB, topology rig.Topology) *rig.Cluster {
	t.Helper()
	c, err := shared.NewCluster(t.Context(), shortName(t), topology)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close(context.WithoutCancel(t.Context()))) })
	return c
}

// clusterOn returns a cluster of any platform, whose Nodes are in its management cluster.
func clusterOn(t testing.TB, platform rig.Platform) *rig.Cluster {
	t.Helper()
	if platform == rig.ClusterAPI {
		return newCluster(t, rig.Shared)
	}
	c, err := shared.NewClusterOn(t.Context(), shortName(t), platform)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close(context.WithoutCancel(t.Context()))) })
	return c
}

func shortName(t testing.TB) string {
	name := strings.ToLower(strings.TrimPrefix(strings.Split(t.Name(), "/")[0], "Test"))
	return name[:min(len(name), 30)]
}

func newProxy(t testing.TB, plane *rig.Plane, user string) *rig.Proxy {
	t.Helper()
	proxy, err := plane.NewProxy(user)
	check(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// group is a group that has reached its starting size.
type group struct {
	*rig.Group
	t       testing.TB
	history *rig.History
	// first names the Machines that it started with.
	first []string
}

func newGroup(t testing.TB, c *rig.Cluster, spec rig.GroupSpec) *group {
	t.Helper()
	if spec.Name == "" {
		spec.Name = "workers"
	}
	// The cloud misbehaves only once the starting Machines are up.
	later := spec.Cloud
	spec.Cloud = rig.Cloud{}
	created, err := c.NewGroup(t.Context(), spec)
	check(t, err)
	g := &group{Group: created, t: t}
	g.first = g.rests(int(spec.Replicas)).Joined()
	g.SetCloud(later)
	g.history, err = g.Record(t.Context())
	check(t, err)
	return g
}

func (g *group) state() rig.State {
	g.t.Helper()
	s, err := g.State(g.t.Context())
	check(g.t, err)
	return s
}

func (g *group) await(condition func(rig.State) error) (s rig.State) {
	g.t.Helper()
	eventually(g.t, func(ctx context.Context) (err error) {
		if s, err = g.State(ctx); err != nil {
			return err
		}
		return condition(s)
	})
	return s
}

func (g *group) until(what string, holds func(rig.State) bool) rig.State {
	g.t.Helper()
	return g.await(func(s rig.State) error {
		if holds(s) {
			return nil
		}
		return fmt.Errorf("still waiting for %s: %s has %d replicas, %d Machines and the ledger %+v", what, g.ID, s.Replicas, len(s.Machines), s.Ledger)
	})
}

func (g *group) rests(replicas int) rig.State {
	g.t.Helper()
	return g.await(func(s rig.State) error { return s.AtRest(replicas) })
}

// restsWith waits for the group to rest with exactly these Machines, none of them claimed.
func (g *group) restsWith(machines ...string) rig.State {
	g.t.Helper()
	s := g.rests(len(machines))
	equal(g.t, "the group's Machines", strings.Join(s.Joined(), " "), strings.Join(machines, " "))
	equal(g.t, "claimed Machines", claimed(s), nil)
	return s
}

// went checks every value that the replicas have had.
func (g *group) went(values ...int32) {
	g.t.Helper()
	until(g.t, fmt.Sprint("the replicas to have been ", values), func() bool { return len(g.history.Values()) >= len(values) })
	equal(g.t, "the replicas over time", g.history.Values(), values)
}

// roseAndFell is went for a rollback of several replicas, which are given back as each one fails.
func (g *group) roseAndFell(start, peak, end int32) {
	g.t.Helper()
	var values []int32
	until(g.t, fmt.Sprint("the replicas to be back at ", end), func() bool {
		values = g.history.Values()
		return len(values) > 2 && values[len(values)-1] == end
	})
	equal(g.t, "the increment", values[:2], []int32{start, peak})
	if !slices.IsSortedFunc(values[1:], func(a, b int32) int { return int(b - a) }) {
		g.t.Fatalf("the replicas rose again: %v", values)
	}
}

// reports waits for an Event on the group.
func (g *group) reports(reason txn.Reason, parts ...string) {
	g.t.Helper()
	eventually(g.t, func(ctx context.Context) error {
		events, err := g.Events(ctx)
		if err == nil && !slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == string(reason) && says(e.Message, parts...) == nil }) {
			err = fmt.Errorf("no %s Event says %q", reason, parts)
		}
		return err
	})
}

func (g *group) machine(name string) client.Object { return g.Cluster.Object("Machine", name) }

func claimed(s rig.State) (names []string) {
	for _, m := range s.Machines {
		if _, member := m.Labels[wellknown.MemberLabel]; member || m.Labels[wellknown.ClaimLabel] != "" {
			names = append(names, m.Name)
		}
	}
	return names
}

func marked(s rig.State) (names []string) {
	for _, m := range s.Machines {
		if m.Annotations[wellknown.MarkAnnotation] != "" {
			names = append(names, m.Name)
		}
	}
	return names
}

// sent is what an update holds.
type sent struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int32 `json:"replicas"`
	} `json:"spec"`
}

// body also reads the JSON patch that scaletx sends in place of an update, when writes of a group's status keep shutting its updates out.
func body(r rig.Request) (s sent) {
	var operations []struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	if json.Unmarshal(r.Body, &operations) != nil {
		_ = json.Unmarshal(r.Body, &s) // Any other body leaves it zero.
	}
	for _, o := range operations {
		switch o.Op + " " + o.Path {
		case "add /metadata/annotations":
			_ = json.Unmarshal(o.Value, &s.Metadata.Annotations)
		case "add /spec/replicas":
			_ = json.Unmarshal(o.Value, &s.Spec.Replicas)
		}
	}
	return s
}

// write matches an update of the group itself.
func (g *group) write(r rig.Request) bool {
	return r.IsWrite() && r.Resource == strings.ToLower(string(g.ID.Kind))+"s" && r.Namespace == g.ID.Namespace && r.Name == g.ID.Name
}

func (g *group) writeOf(replicas int32) func(rig.Request) bool {
	return func(r rig.Request) bool { return g.write(r) && body(r).Spec.Replicas == replicas }
}

func (g *group) machineWrite(r rig.Request) bool {
	return r.IsWrite() && r.Resource == "machines" && r.Namespace == g.ID.Namespace && strings.HasPrefix(r.Name, g.ID.Name+"-")
}

// machineList matches the list in a live read of this group.
func (g *group) machineList(r rig.Request) bool {
	return r.Verb == "list" && r.Resource == "machines" && r.Namespace == g.ID.Namespace && strings.Contains(r.Selector+",", "="+g.ID.Name+",")
}

func (g *group) anyWrite(r rig.Request) bool { return g.write(r) || g.machineWrite(r) }

func applied(match func(rig.Request) bool) func(rig.Request) bool {
	return func(r rig.Request) bool { return r.Applied() && match(r) }
}

func hit(t testing.TB, f *rig.Fault) {
	t.Helper()
	until(t, "the fault to hit a request", func() bool { return f.Hits() > 0 })
}

// waits returns annotations that override a group's waits, given as pairs of name and value.
func waits(pairs ...string) map[string]string {
	annotations := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		annotations["scaletx.dev/"+pair[0]] = pair[1]
	}
	return annotations
}

// logOnFailure shows the end of a program's log if the test fails, and kills it either way.
func logOnFailure(t testing.TB, p *rig.Process) {
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Log(p.Tail(40))
		}
	})
}

// settled waits until the controllers have nothing more to write to the group,
// so that a write which is held back does not conflict with one of theirs.
func (g *group) settled() {
	g.t.Helper()
	var version string
	var since time.Time
	eventually(g.t, func(ctx context.Context) error {
		o := g.Object()
		if err := g.Cluster.Management.Client.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
			return err
		}
		if o.GetResourceVersion() != version {
			version, since = o.GetResourceVersion(), time.Now()
		}
		// Cluster API looks at an object at most once a second.
		if time.Since(since) < 4*time.Second {
			return errors.New("the group is still being written")
		}
		return nil
	})
}
