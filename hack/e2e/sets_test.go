package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/groupset/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (e *runningEngine) remove(g *group, machines ...string) {
	g.t.Helper()
	for _, name := range machines {
		check(g.t, e.Shrink(g.t.Context(), g.ID, planner.Victim{Name: name}))
	}
}

func (s *set) leavesThePatternAlone(proxy *rig.Proxy) {
	s.t.Helper()
	equal(s.t, "writes to the pattern", len(proxy.Requests(func(r rig.Request) bool { return r.IsWrite() && r.Name == s.pattern.ID.Name })), 0)
}

func TestSetMakesAGroupAndRemovesItOnEachPlatform(t *testing.T) {
	t.Parallel()
	for _, platform := range []rig.Platform{rig.ClusterAPI, rig.Kubermatic, rig.OpenShift} {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			var c *rig.Cluster
			if platform == rig.ClusterAPI {
				c = clusterWithSets(t, rig.Shared)
			} else {
				soakOnly(t)
				c = privateCluster(t, platform)
				check(t, c.Management.InstallNodeGroupSets(t.Context()))
			}
			s := newSet(t, c, rig.GroupSpec{}, instanceTypes(manyTypes(100)...), "zones: [a, b, c]", "capacityTypes: [spot, on-demand]", "deleteEmptyAfter: 1s")
			ca, e := serve(t, c, "")
			equal(t, "the groups that the core is told of", len(ca.loop()), 600)
			s.offers(600)
			makesNoRequest(t, e.proxy)
			equal(t, "objects while idle", s.objects(), nil)

			g := s.group("c4-t7-b-spot")
			check(t, ca.increase(g, 1))
			node := g.rests(1).Joined()[0]
			s.has("c4-t7-b-spot")
			equal(t, "what the cloud was asked for", s.pattern.Orders(), []rig.Order{{InstanceType: "c4.t7", Zone: "b", Spot: true}})
			until(t, "the label that no cloud controller sets", func() bool { return g.node(node).Labels[wellknown.CapacityTypeLabel] == "spot" })
			s.until("the node", func(status v1alpha1.Status) bool {
				return status.Nodes == 1 && status.Groups == 1 && len(status.Reservations) == 0
			})
			g.learned()

			ca.loopUntil(g, "the Node", func(s seen) bool { return len(s.running()) == 1 })
			check(t, ca.delete(t.Context(), g, realNode(node)))
			s.has()
			g.reports(txn.GroupRemoved)
			equal(t, "the groups that the core is told of", len(ca.loop()), 600)
			e.sees(g, "what the Node had shown", func(seen engine.Group) bool { return seen.Unmade && seen.Template.Measured })
			s.leavesThePatternAlone(e.proxy)
		})
	}
}

// Two processes each raise groups of their own, so no write of one conflicts with a write of the other.
func TestMaxNodesHoldsUnderConcurrentScaleUps(t *testing.T) {
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}}, instanceTypes(manyTypes(6)...), "maxNodes: 3")
	engines := []*runningEngine{maintainer(t, c), lead(t, c, engine.Config{Caller: "another"})}
	// No scale-up lands until each has been decided, so none sees another's replicas.
	release := make(chan struct{})
	var held []*rig.Fault
	for _, e := range engines {
		held = append(held, e.proxy.Inject(rig.Fault{Hold: release, Match: func(r rig.Request) bool { return r.IsWrite() && body(r).Spec.Replicas == 1 }}))
	}

	var calls sync.WaitGroup
	results := make(chan error, 6)
	for i := range cap(results) {
		calls.Go(func() {
			_, err := engines[i%2].Grow(t.Context(), s.id(fmt.Sprint("c4-t", i)), 1)
			results <- err
		})
	}
	until(t, "each call to be refused or held", func() bool { return len(results)+held[0].Hits()+held[1].Hits() >= cap(results) })
	close(release)
	calls.Wait()
	close(results)
	granted := 0
	for err := range results {
		if err == nil {
			granted++
		} else {
			failsWith(t, err, txn.ErrBounds, "maxNodes of NodeGroupSet general")
		}
	}
	equal(t, "scale-ups granted", granted, 3)
	s.until("the nodes", func(status v1alpha1.Status) bool { return status.Nodes == 3 && len(status.Reservations) == 0 })
	equal(t, "groups that can grow", slices.ContainsFunc(engines[0].Groups(), func(g engine.Group) bool { return g.Membership.Set != "" && g.CanGrow() }), false)
}

func TestQuotaErrorHoldsBackTheCombinationsThatShareTheQuota(t *testing.T) {
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	pattern := rig.GroupSpec{Light: true, Cloud: rig.Cloud{Quota: new(0)}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "1h", "backoff-max", "1h")}
	s := newSet(t, c, pattern, instanceTypes(append(manyTypes(20), "c2.small")...), "zones: [a, b, c]", "capacityTypes: [on-demand, spot]", "deleteEmptyAfter: 1s")
	e := maintainer(t, c)
	failed := s.group("c4-t0-a-on-demand")
	e.grow(failed, 1)
	// The backoff outlives the group, and the process.
	until(t, "the group to go", failed.isGone)
	status := s.until("the failure", func(status v1alpha1.Status) bool { return status.BackingOff == 60 && status.Groups == 0 })
	equal(t, "the failures", len(status.Failures), 1)
	check(t, says(fmt.Sprint(status.Failures[0]), failed.ID.Name, "Quota exceeded", "all on-demand instance types"))
	e.stop()
	e = maintainer(t, c)

	for _, combination := range []string{"c4-t0-a-on-demand", "c4-t19-c-on-demand"} {
		_, err := e.Grow(t.Context(), s.id(combination), 1)
		failsWith(t, err, txn.ErrBackoff, "Quota exceeded")
		equal(t, "a refused scale-up makes its group", s.group(combination).isGone(), true)
	}
	for _, combination := range []string{"c2-small-a-on-demand", "c4-t0-a-spot"} {
		_, err := e.Try(s.id(combination), 1)
		check(t, err)
	}
	check(t, says(succeeds(t, command(t, c, "status", setName)), "BackingOff", "(60)", failed.ID.Name+": Quota"))

	s.pattern.SetCloud(rig.Cloud{})
	other := s.group("c4-t19-c-on-demand")
	succeeds(t, command(t, c, "retry", other.ID.Name))
	s.until("the end of the backoff", func(status v1alpha1.Status) bool { return status.BackingOff == 0 })
	succeeds(t, command(t, c, "scale", other.ID.Name, "--replicas=1"))
	other.rests(1)
	equal(t, "launches", len(s.pattern.Orders()), 2)
}

func TestCapacityErrorHoldsBackItsOwnCombinationUntilTheMarketIsExhausted(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	pattern := rig.GroupSpec{Light: true, Cloud: rig.Cloud{SoldOut: spotIsSoldOut}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "1h", "backoff-max", "1h")}
	s := newSet(t, c, pattern, instanceTypes(manyTypes(10)...), "zones: [a, b, c]", "capacityTypes: [spot, on-demand]")
	e := maintainer(t, c)
	for i, want := range []int{1, 2, 30} {
		e.grow(s.group("c4-t0-"+"abc"[i:i+1]+"-spot"), 1)
		s.until(fmt.Sprint(want, " to back off"), func(status v1alpha1.Status) bool { return status.BackingOff == want })
	}
	_, err := e.Grow(t.Context(), s.id("c4-t9-a-spot"), 1)
	failsWith(t, err, txn.ErrBackoff, "3 spot groups have had no capacity")
	onDemand := s.group("c4-t0-a-on-demand")
	e.grow(onDemand, 1)
	onDemand.rests(1)
}

func TestChangeOfThePatternReachesItsGroups(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{Annotations: map[string]string{"example.com/old": "1"}}, instanceTypes("c4.a"))
	e, g := maintainer(t, c), s.group("c4-a")
	e.grow(g, 1)
	old, oldTemplate := g.rests(1).Joined(), g.templateRefs()[0]
	g.annotate(map[string]any{"example.com/by-hand": "1"})

	template := s.pattern.templateRefs()[0]
	template.SetName("next")
	template.Object["spec"] = map[string]any{"template": map[string]any{"spec": map[string]any{"pool": "pattern", "size": "c1.pattern", "image": "next"}}}
	check(t, c.Management.Create(t.Context(), template))
	// Cluster API keeps the old MachineSet, and scaletx therefore its template, until each Machine has the version that its kubelet reports.
	const change = `{"metadata":{"annotations":{"example.com/old":null}},"spec":{"template":{"spec":{"version":%q,"infrastructureRef":{"name":"next"}}}}}`
	check(t, s.pattern.Patch(t.Context(), fmt.Sprintf(change, g.node(old[0]).Status.NodeInfo.KubeletVersion)))

	g.until("a new Machine", func(s rig.State) bool { return s.AtRest(1) == nil && !slices.Equal(s.Joined(), old) })
	s.has("c4-a")
	copied := g.templateRefs()[0]
	check(t, c.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(copied), copied))
	equal(t, "a new template", copied.GetName() != oldTemplate.GetName(), true)
	equal(t, "its spec", toJSON(t, copied.Object["spec"]), `{"template":{"spec":{"image":"next","pool":"pattern","size":"c4.a"}}}`)
	annotations := g.stored().GetAnnotations()
	equal(t, "the pattern's old annotation, and a person's own", []string{annotations["example.com/old"], annotations["example.com/by-hand"]}, []string{"", "1"})

	t.Log("a template that someone deletes comes back")
	check(t, c.Management.Client.Delete(t.Context(), copied))
	s.has("c4-a")
}

func TestSetReplacesNoMachineThatThePatternWouldKeep(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{}, instanceTypes("c4.a"))
	e, g := maintainer(t, c), s.group("c4-a")
	e.grow(g, 1)
	machines, spec := g.rests(1).Joined(), toJSON(t, g.stored().Object["spec"])
	staysAsItIs := func() {
		t.Helper()
		makesNoRequest(t, e.proxy)
		equal(t, "the group's spec", toJSON(t, g.stored().Object["spec"]), spec)
		g.restsWith(machines...)
	}

	t.Log("the pattern's bootstrap template is edited in place")
	check(t, c.Management.Patch(t.Context(), s.pattern.templateRefs()[1], `{"spec":{"template":{"spec":{"script":"new key"}}}}`))
	g.reports(txn.GroupUpdated)
	copied := g.templateRefs()[1]
	check(t, c.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(copied), copied))
	check(t, says(toJSON(t, copied.Object["spec"]), "new key"))
	staysAsItIs()

	t.Log("the pattern is offered to Karpenter")
	const membership = `{"metadata":{"labels":{%q:%s}}}`
	check(t, s.pattern.Patch(t.Context(), fmt.Sprintf(membership, wellknown.MemberLabel, `""`)))
	until(t, "the set to be Karpenter's", func() bool { return e.GroupSets()[0].Sample.Settings.Karpenter })
	staysAsItIs()
	equal(t, "the group's maximum", g.stored().GetAnnotations()[maxSize], "10")

	t.Log("the pattern is paused and changed")
	check(t, s.pattern.Patch(t.Context(), `{"spec":{"paused":true,"template":{"spec":{"failureDomain":"elsewhere"}}}}`))
	check(t, s.pattern.Patch(t.Context(), fmt.Sprintf(membership, wellknown.MemberLabel, "null")))
	until(t, "the set to be cluster-autoscaler's", func() bool { return !e.GroupSets()[0].Sample.Settings.Karpenter })
	staysAsItIs()
	check(t, s.pattern.Patch(t.Context(), `{"spec":{"paused":null}}`))
	until(t, "the change", func() bool { return strings.Contains(toJSON(t, g.stored().Object["spec"]), "elsewhere") })
}

func TestMistakeInASetRetiresNoGroup(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{}, instanceTypes("c4.a"))
	e, g := maintainer(t, c), s.group("c4-a")
	e.grow(g, 1)
	g.rests(1)

	s.patch(`{"spec":{"instanceTypes":[{"name":"c4.a"},{"name":"c4-a"}]}}`)
	s.lacks("Invalid", "would both have the group")
	seen, _ := e.Group(g.ID)
	equal(t, "the group is retired", seen.Membership.Retired.Holds(), false)

	t.Log("the set is mended, and scaletx may no longer read the pattern's templates")
	e.proxy.Inject(rig.Fault{Refuse: 403, Match: func(r rig.Request) bool { return r.Verb == "get" && r.Resource == "hollowmachinetemplates" }})
	s.patch(`{"spec":{"instanceTypes":[{"name":"c4.a"}]}}`)
	s.lacks("PatternUnreadable", "HollowMachineTemplate")
}

func TestDeletedSetKeepsItsWorkingNodes(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{}, instanceTypes("c4.busy", "c4.empty"))
	e, busy, empty := maintainer(t, c), s.group("c4-busy"), s.group("c4-empty")
	e.grow(busy, 1)
	e.grow(empty, 1)
	machines := busy.rests(1).Joined()
	e.remove(empty, empty.rests(1).Joined()...)

	check(t, c.Management.Client.Delete(t.Context(), c.NodeGroupSet(setName), client.PropagationPolicy(metav1.DeletePropagationForeground)))
	s.has("c4-busy")
	busy.restsWith(machines...)
	_, err := e.Grow(t.Context(), busy.ID, 1)
	failsWith(t, err, txn.ErrBounds, "its NodeGroupSet general is gone")

	e.remove(busy, machines...)
	s.has()
}

func TestSetTouchesNoGroupThatItHasNotMade(t *testing.T) {
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{Light: true}, instanceTypes("c4.taken", "c4.free"), "deleteEmptyAfter: 1s")
	foreign := newGroup(t, c, rig.GroupSpec{Name: "general-c4-taken"})
	e, made := maintainer(t, c), s.group("c4-free")
	s.lacks("NameTaken", foreign.ID.Name)
	e.sees(newGroup(t, c, rig.GroupSpec{Name: "fallback", Annotations: map[string]string{groupconfig.ReturnToAnnotation: setName}}), "where its load may return to", func(seen engine.Group) bool {
		return slices.Equal(seen.Preferred, []machineapi.ID{made.ID})
	})

	t.Log("a person copies one of the set's groups, with all its labels and annotations")
	e.grow(made, 1)
	machines := made.rests(1).Joined()
	copied := made.stored()
	copied.Object["metadata"] = map[string]any{"namespace": c.Name, "name": "mine"}
	copied.SetLabels(made.stored().GetLabels())
	copied.SetAnnotations(made.stored().GetAnnotations())
	check(t, errors.Join(
		unstructured.SetNestedField(copied.Object, int64(0), "spec", "replicas"),
		unstructured.SetNestedField(copied.Object, "mine", "spec", "selector", "matchLabels", wellknown.CombinationLabel),
		unstructured.SetNestedField(copied.Object, "mine", "spec", "template", "metadata", "labels", wellknown.CombinationLabel),
		c.Management.Create(t.Context(), copied)))
	want := []string{"MachineDeployment/mine"}
	for _, ref := range made.templateRefs() {
		want = append(want, ref.GetKind()+"/"+ref.GetName())
	}

	e.remove(made, machines...)
	until(t, "the set's own group to go", made.isGone)
	makesNoRequest(t, e.proxy)
	equal(t, "the copy, and the templates that it refers to", s.objects(), want)
	equal(t, "writes to the other groups", len(e.proxy.Requests(func(r rig.Request) bool { return r.IsWrite() && (r.Name == "mine" || r.Name == foreign.ID.Name) })), 0)
}

func TestScaleUpByHandJustBeforeTheRemovalKeepsTheGroup(t *testing.T) {
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{}, instanceTypes("c4.a"), "deleteEmptyAfter: 1s")
	e, g := maintainer(t, c), s.group("c4-a")
	release := make(chan struct{})
	isDeletion := func(r rig.Request) bool { return r.Verb == "delete" && r.Name == g.ID.Name }
	held := e.proxy.Inject(rig.Fault{Match: isDeletion, Hold: release})
	e.grow(g, 1)
	e.remove(g, g.rests(1).Joined()...)

	hit(t, held)
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	close(release)
	until(t, "the deletion to be answered", func() bool { return e.proxy.Requests(isDeletion)[0].Status != 0 })
	equal(t, "deletions", len(e.proxy.Requests(applied(isDeletion))), 0)
	g.rests(1)
	s.has("c4-a")
}

func TestSetAsksTheProviderForTheSizesThatItLeavesOut(t *testing.T) {
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := newSet(t, c, rig.GroupSpec{}, "instanceTypes: [{name: c2.a}, {name: c8.b}, {name: c4.given, capacity: {cpu: 4, memory: 16Gi}}]")
	e := maintainer(t, c)
	s.lacks("SizeUnknown", "reports no size on the pattern's template", "c2.a, c8.b")
	equal(t, "objects while the provider reports nothing", s.objects(), nil)

	// The test plays a provider, which answers only for a template that a Cluster owns.
	eventually(t, func(ctx context.Context) error {
		templates := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "infrastructure.cluster.x-k8s.io/v1", "kind": "HollowMachineTemplateList"}}
		check(t, c.Management.Client.List(ctx, templates, client.InNamespace(c.Name)))
		for _, template := range templates.Items {
			size, _, _ := unstructured.NestedString(template.Object, "spec", "template", "spec", "size")
			if slices.ContainsFunc(template.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.Kind == "Cluster" }) {
				status := fmt.Sprintf(`{"status":{"capacity":{"cpu":"%d","memory":"%dGi"},"nodeInfo":{"architecture":"arm64"}}}`, rig.CPUs(size), 4*rig.CPUs(size))
				check(t, client.IgnoreNotFound(c.Management.Patch(ctx, &template, status)))
			}
		}
		return says(fmt.Sprint(len(e.Groups())), "4")
	})
	s.offers(3)
	s.has()
	large, _ := e.Group(s.id("c8-b"))
	equal(t, "its node", []string{large.Template.Capacity.Cpu().String(), large.Template.Labels[corev1.LabelArchStable]}, []string{"8", "arm64"})
}

func TestPatternOfAClusterClass(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := clusterWithSets(t, rig.Shared)
	s := &set{t: t, cluster: c, pattern: groupOfClusterClass(t, c, 1)}
	// The class's template names no size, so the pool of the rig's cloud stands in for that.
	check(t, c.Management.Create(t.Context(), s.manifest("instanceTypePath: spec.template.spec.pool", "instanceTypes: [{name: classy-cloud, capacity: {cpu: 4, memory: 16Gi}}]")))
	e, g := maintainer(t, c), s.group("classy-cloud")
	e.grow(g, 1)
	old, oldBootstrap := g.rests(1).Joined(), s.pattern.templateRefs()[1]

	t.Log("the class gets another bootstrap template, so Cluster API deletes the pattern's old one, and reconciles the topology")
	next := oldBootstrap.DeepCopy()
	next.SetName("next")
	next.Object["spec"] = map[string]any{"template": map[string]any{"spec": map[string]any{"static": "next"}}}
	check(t, c.Management.Create(t.Context(), next))
	check(t, c.Management.Client.Patch(t.Context(), c.Object("ClusterClass", "classy"),
		client.RawPatch("application/json-patch+json", []byte(`[{"op":"replace","path":"/spec/workers/machineDeployments/0/bootstrap/templateRef/name","value":"next"}]`))))
	// These Nodes have no kubelets, so the rollout never gets as far as to delete the old Machine.
	g.until("a new Machine", func(s rig.State) bool { return len(s.Joined()) > len(old) })
	copied := g.templateRefs()[1]
	check(t, c.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(copied), copied))
	equal(t, "the copy's bootstrap template", toJSON(t, copied.Object["spec"]), toJSON(t, next.Object["spec"]))
	equal(t, "the topology's keys on the copy", strings.Contains(toJSON(t, []any{g.stored().GetLabels(), g.stored().Object["spec"]}), "topology.cluster"), false)
	equal(t, "how often the group was made", len(e.proxy.Requests(func(r rig.Request) bool { return r.Verb == "create" && r.Resource == "machinedeployments" })), 1)
}
