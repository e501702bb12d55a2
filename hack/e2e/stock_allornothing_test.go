package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestStockKeepsNoPartOfAnAllOrNothingScaleUp(t *testing.T) {
	c := stockCluster(t)
	// Only a taint from the kubelet is sure to come before the scheduler. Without it, a Node can get a pod, and is then kept.
	held := []string{wellknown.HoldTaint + "=:NoSchedule"}
	short := newGroup(t, c, rig.GroupSpec{Name: "short", Taints: held, Cloud: rig.Cloud{Quota: new(2)}, Annotations: alwaysWhole(failsOnCue())})
	roomy := newGroup(t, c, rig.GroupSpec{Name: "roomy", Taints: held, Cloud: rig.Cloud{NoHosts: true}, Annotations: alwaysWhole(failsOnCue())})
	check(t, short.Prefer(t.Context()))
	journal := startJournal(t, c)
	// The core asks for the pods that it sees in one loop, so all of them come first.
	podsArePending(t, c, 3)
	a, _ := startStock(t, c, append(hastyStock(), "--expander=priority")...)

	// The pods are still pending beside Nodes that are Ready, and the core must not buy others for them in either group.
	short.holds(2)
	stockLoops(t, a, 5)
	short.went(0, 3)
	roomy.went(0)

	short.cueFailure()
	short.reports(txn.ScaleUpFailed, "Quota exceeded for volumes: 2 of 2 in use")
	letLastJoin := joinAllButOne(roomy, 3)
	short.gotNothing()
	roomy.holds(2)
	stockLoops(t, a, 5)
	roomy.went(0, 3)

	letLastJoin()
	nodes := podsRun(t, c, 3)
	equal(t, "the pods' nodes", nodes, roomy.gotAll(3))
	equal(t, "the Nodes that were Ready when the first pod was bound", readyNodesBefore(t, journal, isBoundPod), nodes)
	equal(t, "the Nodes that have had a pod", nodesEverBoundTo(t, journal, rig.App{Name: "app"}), nodes)
	stockLoops(t, a, 3)
	short.roseAndFell(0, 3, 0)
	roomy.went(0, 3)
}

func TestStockAtomicClassIsProvisionedAtOnceAndLeavesNothing(t *testing.T) {
	c := stockCluster(t)
	check(t, c.InstallProvisioningRequests(t.Context()))
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: alwaysWhole(failsOnCue())})
	a, _ := startStock(t, c, append(hastyStock(), pinningFlag)...)
	request := makeRequest(t, rig.ProvisioningRequest{App: g.ownApp(), Pods: 3, Class: "best-effort-atomic-scale-up.autoscaling.x-k8s.io"})
	equal(t, "the request is Provisioned", request.answer().Is("Provisioned"), true)
	equal(t, "the Nodes by then", len(g.newNodes()), 0)

	g.SetCloud(rig.Cloud{Quota: new(2)})
	g.holds(2)
	g.cueFailure()
	g.reports(txn.ScaleUpFailed, "Quota exceeded for volumes: 2 of 2 in use")
	g.gotNothing()
	stockLoops(t, a, 5)
	g.roseAndFell(0, 3, 0)
	s := request.answer()
	equal(t, "the core still says Provisioned, and not Failed", s.Is("Provisioned") && !s.Is("Failed"), true)
}

func TestStockLeavesBookedNodesAlone(t *testing.T) {
	c := stockCluster(t)
	check(t, c.InstallProvisioningRequests(t.Context()))
	g := newGroup(t, c, rig.GroupSpec{})
	journal := startJournal(t, c)
	a, _ := startStock(t, c, hastyStock()...)
	request := ask(t, g.ownApp(), 2)
	request.unpinned = true
	request.isProvisioned(g, 2)
	booked := g.gotAll(2)

	// A third Node is just as idle, and is younger. That the core removes it shows that only the booking keeps the others.
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":3}}`))
	g.went(0, 2, 3, 2)
	stockLoops(t, a, 5)
	g.restsWith(booked...)
	changes, err := journal.Changes()
	check(t, err)
	for _, change := range changes {
		if node, ok := change.Object.(*corev1.Node); ok && slices.Contains(booked, node.Name) && hasTaintKey(node, stockTaint) {
			t.Fatalf("the core has begun to drain %s", node.Name)
		}
	}

	for _, node := range booked {
		g.endBooking(node)
	}
	g.restsWith()
}

func podsArePending(t testing.TB, c *rig.Cluster, count int32) {
	t.Helper()
	check(t, c.SetPods(t.Context(), count))
	eventually(t, func(ctx context.Context) error {
		var pods corev1.PodList
		err := c.Workload.Client.List(ctx, &pods)
		unseen := slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return len(p.Status.Conditions) == 0 })
		if err == nil && (unseen || len(pods.Items) != int(count)) {
			err = errors.New("the scheduler has yet to try every pod")
		}
		return err
	})
}

// stockLoops waits until the core has finished this many more of its loops.
func stockLoops(t testing.TB, a *rig.Autoscaler, more int) {
	t.Helper()
	goal := 0
	eventually(t, func(ctx context.Context) error {
		metrics, err := rig.Fetch(ctx, a.Metrics)
		match := loopCount.FindStringSubmatch(metrics)
		if match == nil {
			return errors.Join(err, errors.New("the core has finished no loop"))
		}
		loops, err := strconv.Atoi(match[1])
		if goal == 0 {
			goal = loops + more
		}
		if err == nil && loops < goal {
			err = fmt.Errorf("the core has finished %d of %d loops", loops, goal)
		}
		return err
	})
}

// joinAllButOne waits until a group whose cloud has no hosts has this many Machines, and then gives them hosts.
// The workload cluster refuses the Node of one of them until the result is called. It returns when the others have joined.
func joinAllButOne(g *group, machines int) (letLastJoin func()) {
	t, api := g.t, g.Cluster.Workload
	t.Helper()
	last := metav1.ObjectMeta{Name: g.until("the Machines", func(s rig.State) bool { return len(s.Machines) == machines }).Machines[0].Name}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: last, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
		}}}},
		Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("object.metadata.name != %q", last.Name), Message: "this Node is to join last"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: last, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: last.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	check(t, api.Create(t.Context(), policy, binding))
	eventually(t, func(ctx context.Context) error {
		return says(fmt.Sprint(api.Client.Create(ctx, &corev1.Node{ObjectMeta: last}, client.DryRunAll)), "this Node is to join last")
	})
	g.SetCloud(rig.Cloud{})
	g.until("all but one Machine to join", func(s rig.State) bool { return len(s.Joined()) == machines-1 })
	return func() { check(t, api.Client.Delete(t.Context(), binding)) }
}

func isPodChange(c rig.Change) bool {
	_, ok := c.Object.(*corev1.Pod)
	return ok
}

func isBoundPod(c rig.Change) bool {
	pod, ok := c.Object.(*corev1.Pod)
	return ok && pod.Spec.NodeName != ""
}

// readyNodesBefore returns the Nodes that were Ready just before the first change that matches, in order.
func readyNodesBefore(t testing.TB, journal *rig.Journal, match func(rig.Change) bool) []string {
	t.Helper()
	var changes []rig.Change
	eventually(t, func(context.Context) (err error) {
		if changes, err = journal.Changes(); err == nil && !slices.ContainsFunc(changes, match) {
			err = errors.New("the journal has yet to show the change")
		}
		return err
	})
	ready := map[string]bool{}
	for _, change := range changes[:slices.IndexFunc(changes, match)] {
		if node, ok := change.Object.(*corev1.Node); ok {
			ready[node.Name] = !change.Gone && isReadyNode(node)
		}
	}
	maps.DeleteFunc(ready, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(ready))
}
