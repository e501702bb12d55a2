package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// runs waits until the core sees exactly this many instances, all running, and returns them in order.
func (c core) runs(g *group, count int) (ids []string) {
	c.t.Helper()
	s := c.loopUntil(g, "the running instances", func(s seen) bool {
		return int(s.target) == count && len(s.instances) == count && len(s.in(pb.InstanceStatus_instanceRunning)) == count
	})
	for _, i := range s.instances {
		ids = append(ids, i.GetId())
	}
	g.until("the transactions to close", func(s rig.State) bool { return !s.Ledger.Busy() })
	return slices.Sorted(slices.Values(ids))
}

func TestPoolWithMachines(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Kind: machineapi.MachinePool, PoolMachines: true, Annotations: waits("scale-down", "marked", "shortage-wait", "1s")})
	ca, _ := serve(t, c, leastRights(t, c, "machinepools"))
	check(t, ca.increase(g, 2))
	machines := g.rests(2).Joined()
	ca.runs(g, 2)
	check(t, ca.delete(t.Context(), g, realNode(machines[1])))
	g.restsWith(machines[0])

	g.SetCloud(rig.Cloud{Quota: new(1)})
	check(t, ca.increase(g, 1))
	s := ca.loopUntil(g, "a failed instance", func(s seen) bool { return len(s.failed()) == 1 })
	check(t, ca.delete(t.Context(), g, s.in(pb.InstanceStatus_instanceCreating)...))
	g.restsWith(machines[0])
	g.went(0, 2, 1, 2, 1)
}

func TestPoolWithoutMachines(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Kind: machineapi.MachinePool})
	ca, e := serve(t, c, leastRights(t, c, "machinepools"))
	check(t, ca.increase(g, 2))
	ids := ca.runs(g, 2)

	// A replica that has no instance stays owed until the owner lets the provider choose which instance goes.
	g.SetCloud(rig.Cloud{NoHosts: true})
	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/join-timeout":"2s"}}}`))
	until(t, "the shorter timeout", func() bool { now, _ := e.Group(g.ID); return now.JoinTimeout == 2*time.Second })
	check(t, ca.increase(g, 1))
	ca.loopUntil(g, "the replica to time out", func(s seen) bool { return len(s.failed()) == 1 })
	_, err := ca.NodeGroupDecreaseTargetSize(t.Context(), &pb.NodeGroupDecreaseTargetSizeRequest{Id: g.ID.String(), Delta: -3})
	check(t, err)
	until(t, "the rollback to say what it waits for", func() bool {
		s, _ := e.Status(g.ID)
		return strings.Contains(s.Blocked.String(), "could start one just then and remove a working one")
	})
	ca.loopUntil(g, "the target to leave out the owed replica", func(s seen) bool { return s.target == 2 })
	g.went(0, 2, 3)

	node := &pb.ExternalGrpcNode{ProviderID: ids[0]}
	equal(t, "the minimum, so that nothing is drained", ca.groupOf(node).GetMinSize(), 2)
	failsWith(t, ca.delete(t.Context(), g, node), nil, "scaletx.dev/scale-down")
	g.reports("BadConfiguration", "scaletx.dev/scale-down")

	// Once that is the user's choice, it is no problem.
	problem := func() bool {
		out, _ := command(t, g.Cluster, "check").CombinedOutput()
		return strings.Contains(string(out), "problem: "+g.ID.String())
	}
	equal(t, "a problem with no annotation", problem(), true)
	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/scale-down":"off"}}}`))
	equal(t, "a problem with scale-down off", problem(), false)
	failsWith(t, ca.delete(t.Context(), g, node), nil, `scaletx.dev/scale-down is "off"`)

	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/scale-down":"any"}}}`))
	g.went(0, 2, 3, 2)
	equal(t, "the instances", ca.runs(g, 2), ids)
	until(t, "the core to be let scale down", func() bool { ca.loop(); return ca.groupOf(node).GetMinSize() == 0 })
	check(t, ca.delete(t.Context(), g, node))
	equal(t, "the instances", ca.runs(g, 1), ids[1:])
	g.went(0, 2, 3, 2, 1)
}

func TestPoolOfAnotherScalerIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Kind: machineapi.MachinePool, Annotations: map[string]string{"cluster.x-k8s.io/replicas-managed-by": "external-autoscaler"}})
	ca, e := serve(t, c, "")
	err := ca.increase(g, 1)
	equal(t, "the code", status.Code(err), codes.FailedPrecondition)
	failsWith(t, err, nil, "another scaler manages it")
	g.reports("BadConfiguration", "replicas-managed-by")
	groups, err := ca.NodeGroups(t.Context(), &pb.NodeGroupsRequest{})
	check(t, err)
	equal(t, "the maximum", groups.GetNodeGroups()[0].GetMaxSize(), 0)
	equal(t, "writes", len(e.proxy.Requests(g.anyWrite)), 0)
}
