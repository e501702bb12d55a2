package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// failsOnCue returns annotations with which a Machine that is out of quota counts as failed only after [group.cueFailure].
// That lets the others join first, however busy the rig is. The backoff outlasts the test.
func failsOnCue(more ...string) map[string]string {
	annotations := waits("shortage-wait", "1h", "backoff-initial", "1h", "backoff-max", "1h")
	maps.Copy(annotations, waits(more...))
	return annotations
}

func (g *group) cueFailure() {
	g.t.Helper()
	g.annotate(map[string]any{wellknown.Prefix + "shortage-wait": "1s"})
}

// alwaysWhole adds the annotation that makes each scale-up of a group all or nothing.
func alwaysWhole(annotations map[string]string) map[string]string {
	annotations[groupconfig.AllOrNothingAnnotation] = "true"
	return annotations
}

// launchBehindProxies is launch with a proxy for the workload cluster too, which it also returns.
func launchBehindProxies(t testing.TB, c *rig.Cluster) (*launched, *rig.Proxy) {
	t.Helper()
	management, workload := newProxy(t, c.Management, autoscalerUser(c)), newProxy(t, c.Workload, "")
	l := launchWith(t, c, rig.Access{Management: management.Kubeconfig, Workload: workload.Kubeconfig}, pinningFlag)
	l.proxy = management
	return l, workload
}

// newNodes returns the Nodes of the Machines that have been made since the group's start, in order of name.
func (g *group) newNodes() []corev1.Node {
	g.t.Helper()
	var list corev1.NodeList
	check(g.t, g.Cluster.Workload.Client.List(g.t.Context(), &list, client.MatchingLabels{rig.GroupLabel: g.ID.Name}))
	made := g.history.Made()
	return slices.DeleteFunc(list.Items, func(n corev1.Node) bool { return !slices.Contains(made, n.Name) })
}

func hasTaintKey(n *corev1.Node, key string) bool {
	return slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func isReadyNode(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func isHeld(n *corev1.Node) bool {
	return hasTaintKey(n, wellknown.HoldTaint) && n.Annotations[wellknown.ScaleUpAnnotation] != "" && n.Annotations[wellknown.BookedUntilAnnotation] == ""
}

func isBooked(n *corev1.Node) bool {
	until, err := time.Parse(time.RFC3339, n.Annotations[wellknown.BookedUntilAnnotation])
	return err == nil && until.After(time.Now()) && !hasTaintKey(n, wellknown.HoldTaint) && n.Annotations[wellknown.ScaleUpAnnotation] != ""
}

// readyNewNodes returns the names of the new Nodes that are Ready and pass a test.
func (g *group) readyNewNodes(test func(*corev1.Node) bool) (names []string) {
	g.t.Helper()
	for _, n := range g.newNodes() {
		if isReadyNode(&n) && test(&n) {
			names = append(names, n.Name)
		}
	}
	return names
}

// holds waits until this many new Nodes are Ready and held.
func (g *group) holds(count int) {
	g.t.Helper()
	until(g.t, fmt.Sprintf("%d Nodes of %s to be held", count, g.ID.Name), func() bool { return len(g.readyNewNodes(isHeld)) == count })
}

// gotAll waits for the group to rest with this many booked Nodes beside its first, and returns their names.
func (g *group) gotAll(count int) (names []string) {
	g.t.Helper()
	g.rests(len(g.first) + count)
	eventually(g.t, func(context.Context) error {
		if names = g.readyNewNodes(isBooked); len(names) == count {
			return nil
		}
		nodes := g.newNodes()
		booked := slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return !isBooked(&n) })
		return fmt.Errorf("%s has %d new Nodes, of which %d are booked, and %d of those are Ready; want %d of each", g.ID.Name, len(nodes), len(booked), len(names), count)
	})
	equal(g.t, "the group's Machines", g.state().Joined(), slices.Sorted(slices.Values(slices.Concat(g.first, names))))
	g.isInFirstFormat()
	return names
}

// gotNothing waits for the group to rest with only the Machines and Nodes that it started with, on which nothing may have been written.
func (g *group) gotNothing() {
	g.t.Helper()
	g.restsWith(g.first...)
	eventually(g.t, func(context.Context) error {
		if left := g.newNodes(); len(left) > 0 {
			return fmt.Errorf("Node %s is still there", left[0].Name)
		}
		return nil
	})
	for _, name := range g.first {
		n := g.node(name)
		equal(g.t, "the working Node has been held", hasTaintKey(n, wellknown.HoldTaint) || n.Annotations[wellknown.ScaleUpAnnotation] != "", false)
	}
	g.isInFirstFormat()
}

// isInFirstFormat checks that an earlier release could read the ledger, if there is one.
func (g *group) isInFirstFormat() {
	g.t.Helper()
	if text := g.storedLedger(); g.state().Ledger.Version > 1 || strings.Contains(text, "allOrNothing") {
		g.t.Fatalf("the ledger is not in format 1: %s", text)
	}
}

// endBooking moves the end of a Node's booking into the past.
func (g *group) endBooking(node string) {
	g.t.Helper()
	past := time.Now().Add(-time.Second).UTC().Format(time.RFC3339)
	check(g.t, g.Cluster.Workload.Patch(g.t.Context(), g.node(node), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, wellknown.BookedUntilAnnotation, past)))
}

// nodesEverBoundTo returns the Nodes that the scheduler has given a pod of the app, in order of name.
func nodesEverBoundTo(t testing.TB, journal *rig.Journal, app rig.App) (nodes []string) {
	t.Helper()
	changes, err := journal.Changes()
	check(t, err)
	for _, change := range changes {
		if pod, ok := change.Object.(*corev1.Pod); ok && pod.Labels["app"] == app.Name && pod.Spec.NodeName != "" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(nodes)))
}

func startJournal(t testing.TB, c *rig.Cluster) *rig.Journal {
	t.Helper()
	journal, err := c.NewJournal(t.Context())
	check(t, err)
	return journal
}

// ownApp returns an app of the group's name that runs only on its Nodes.
func (g *group) ownApp() rig.App {
	return rig.App{Cluster: g.Cluster, Name: g.ID.Name, Selector: map[string]string{rig.GroupLabel: g.ID.Name}}
}

// knows waits until the provider has seen the groups.
func (c core) knows(groups ...*group) {
	c.t.Helper()
	for _, g := range groups {
		until(c.t, "the core to be told of "+g.ID.Name, func() bool {
			_, known := c.loop()[g.ID.String()]
			return known
		})
	}
}
