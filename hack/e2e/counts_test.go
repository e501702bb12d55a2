package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// In these cases Cluster API counts a group's replicas in another way than by its working Machines.

func TestRevertedRolloutAndRollbackDoNotWaitForEachOther(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{Quota: new(2)}, Annotations: waits("shortage-wait", "1h", "retry-wait", "1h")})
	check(t, g.StartRollout(t.Context()))
	g.until("the rollout's new Machine", func(s rig.State) bool { return len(s.Machines) == 3 })
	e.grow(g, 2)
	g.until("the scale-up's Machines", func(s rig.State) bool { return len(s.Machines) == 5 })
	check(t, g.Patch(t.Context(), `{"spec":{"template":{"spec":{"failureDomain":null}}}}`))
	g.until("a new Machine of the first template", func(s rig.State) bool {
		return slices.ContainsFunc(s.Machines, func(m machine) bool { return m.Spec.FailureDomain == "" && !slices.Contains(g.first, m.Name) })
	})
	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/shortage-wait":"1s"}}}`))
	g.restsWith(g.first...)
	g.roseAndFell(2, 4, 2)
}

func TestScaleUpCommitsBesideADeletionThatHangs(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 1, Light: true, Cloud: rig.Cloud{Linger: true}, Annotations: waits("join-timeout", "1m", "shortage-wait", "1m")})
	check(t, g.Cluster.Management.Client.Delete(t.Context(), g.machine(g.first[0])))
	e.grow(g, 1)
	s := g.until("the scale-up to close", func(s rig.State) bool { return !s.Ledger.Busy() })
	equal(t, "replicas, Machines and failures", []int{int(s.Replicas), len(s.Machines), s.Ledger.Backoff.Attempts}, []int{2, 2, 0})
	g.reports(txn.ScaleUpCommitted)
}

func TestScaleUpBehindADeletionThatHangsNamesItAndEnds(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Light: true, Cloud: rig.Cloud{Linger: true}, Annotations: waits("backoff-initial", "5m")})
	ca, _ := serve(t, c, "")
	check(t, ca.delete(t.Context(), g, realNode(g.first[0])))
	check(t, ca.increase(g, 1))
	g.reports(txn.ScaleUpFailed, g.first[0], "machine.cluster.x-k8s.io")
	g.went(1, 0, 1, 0)

	// The core is steered to another group, and is given no error to back off for.
	equal(t, "the instances with an error", len(ca.loop()[g.ID.String()].failed()), 0)
	groups, err := ca.NodeGroups(t.Context(), &pb.NodeGroupsRequest{})
	check(t, err)
	equal(t, "the maximum", groups.GetNodeGroups()[0].GetMaxSize(), 0)
}

func TestScaleUpBehindADeletionThatHangsInAnOldMachineSet(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{Linger: true}})
	check(t, g.Patch(t.Context(), `{"spec":{"rollout":{"strategy":{"type":"OnDelete","rollingUpdate":null}}}}`))
	check(t, g.StartRollout(t.Context()))
	e.sees(g, "the rollout", func(seen engine.Group) bool { return seen.Rollout.Holds() })
	check(t, e.shrink(t.Context(), g, g.first[1]))
	e.grow(g, 1)
	g.reports(txn.ScaleUpFailed, g.first[1], "machine.cluster.x-k8s.io")
}

func TestStockPodMovesOnFromADeletionThatHangs(t *testing.T) {
	c := stockCluster(t)
	hung := newGroup(t, c, rig.GroupSpec{Name: "hung", Replicas: 1, Cloud: rig.Cloud{Linger: true}})
	next := newGroup(t, c, rig.GroupSpec{Name: "next"})
	check(t, hung.Prefer(t.Context()))
	startStock(t, c, append(rig.QuickScaleDown(), "--expander=priority")...)
	hung.until("the idle Machine to be deleting", func(s rig.State) bool { return s.Machines[0].DeletionTimestamp != nil })
	check(t, c.SetPods(t.Context(), 1))
	asked := time.Now()
	nodes := podsRun(t, c, 1)
	t.Logf("the pod ran after %s", time.Since(asked).Round(time.Second))
	equal(t, "the pod's node", nodes, next.rests(1).Joined())
	hung.reports(txn.ScaleUpFailed, hung.first[0])
}

func (g *group) infrastructure(kind, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion("infrastructure.cluster.x-k8s.io/v1")
	u.SetKind(kind)
	u.SetNamespace(g.ID.Namespace)
	u.SetName(name)
	return u
}

func TestMachineSetThatKeepsErroringStillShrinks(t *testing.T) {
	t.Parallel()
	t.Run("a refused create", func(t *testing.T) {
		g, e := oneGroup(t, rig.GroupSpec{Replicas: 1, Light: true, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("error-wait", "1s")})
		id := e.grow(g, 1)
		g.until("the new Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
		check(t, g.Cluster.Management.Patch(t.Context(), g.infrastructure("HollowMachineTemplate", g.ID.Name), `{"spec":{"template":{"spec":{"refused":true}}}}`))
		e.grow(g, 2)
		g.reports(txn.ScaleUpFailed, "no Machine was created")
		if err := e.RollBack(t.Context(), g.ID, id); err != nil {
			t.Log("it goes on in the background:", err)
		}
		g.restsWith(g.first...)
	})
	t.Run("a missing InfraMachine", func(t *testing.T) {
		g, e := oneGroup(t, rig.GroupSpec{Replicas: 2, Annotations: waits("recovery", "off")})
		broken, idle := g.first[0], g.first[1]
		check(t, g.Cluster.Management.Client.Delete(t.Context(), g.infrastructure("HollowMachine", broken)))
		// An autoscaler asks this before it drains the Node.
		e.sees(g, "that the idle Machine cannot be removed", func(seen engine.Group) bool { return strings.Contains(seen.Machines[1].NotRemovable.String(), broken) })
		check(t, e.shrink(t.Context(), g, idle))
		g.until("the victim to go", func(s rig.State) bool {
			return !s.Ledger.Busy() && len(s.Machines) == 1 && s.Machines[0].Name == broken
		})
		g.went(2, 1)
	})
}

func TestPoolWhoseListIsFrozenGivesNothingBack(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Kind: machineapi.MachinePool, Cloud: rig.Cloud{Quota: new(1), NotReady: true}, Light: true, Annotations: waits("join-timeout", "5s", "scale-down", "any")})
	e.grow(g, 2)
	eventually(t, func(context.Context) error {
		s, _ := e.Status(g.ID)
		if replicas := g.state().Replicas; replicas != 2 {
			t.Fatalf("replicas are %d, although an instance runs that the list lacks", replicas)
		}
		return says(s.Blocked.String(), "is not updating its list of instances")
	})

	// Once the list is updated, only the replica that has no instance is given back.
	g.SetCloud(rig.Cloud{Quota: new(1)})
	g.went(0, 2, 1)
	e.sees(g, "the instance that came up", hasMachines(1))
}

// Under this policy, the controller's score for a Machine that is over a year old is that of a marked one.
func TestKubermaticDeletePolicyIsPartOfTheRanking(t *testing.T) {
	t.Parallel()
	c := clusterOn(t, rig.Kubermatic)
	g := newGroup(t, c, rig.GroupSpec{Kind: machineapi.MachineSet, Replicas: 2})
	check(t, g.Patch(t.Context(), `{"spec":{"deletePolicy":"Oldest"}}`))
	year := g.state().Machines[0].CreationTimestamp.UTC().Year()
	e := startEngine(t, c, "", engine.Config{}, replaceInReplies(fmt.Sprintf(`"creationTimestamp":"%d`, year), fmt.Sprintf(`"creationTimestamp":"%d`, year-4)))
	e.Lead(e.term)
	failsWith(t, e.shrink(t.Context(), g, g.first[1]), txn.ErrVictim, g.first[0], `set spec.deletePolicy of MachineSet workers to "Random"`)

	check(t, g.Patch(t.Context(), `{"spec":{"deletePolicy":"Random"}}`))
	check(t, e.shrink(t.Context(), g, g.first[1]))
	g.restsWith(g.first[0])
}
