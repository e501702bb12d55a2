package e2e

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

// unregistered dresses instances as the core does when it finds no Node for them.
func unregistered(nodes ...*pb.ExternalGrpcNode) []*pb.ExternalGrpcNode {
	for _, node := range nodes {
		node.Annotations = map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "unregistered"}
	}
	return nodes
}

func (c core) decrease(g *group, delta int32) error {
	_, err := c.NodeGroupDecreaseTargetSize(c.t.Context(), &pb.NodeGroupDecreaseTargetSizeRequest{Id: g.ID.String(), Delta: -delta})
	return err
}

// provisionTime asks as a core of release 1.35 or later does, whose flag is 15 minutes. It is zero for an empty answer.
func (c core) provisionTime(g *group) time.Duration {
	c.t.Helper()
	response, err := c.NodeGroupGetOptions(c.t.Context(), &pb.NodeGroupAutoscalingOptionsRequest{
		Id: g.ID.String(), Defaults: &pb.NodeGroupAutoscalingOptions{MaxNodeProvisionDuration: durationpb.New(15 * time.Minute)},
	})
	check(c.t, err)
	return response.GetNodeGroupAutoscalingOptions().GetMaxNodeProvisionDuration().AsDuration()
}

// leaveStarting makes a new Node one that is not Ready.
func (g *group) leaveStarting(node string) {
	g.t.Helper()
	until(g.t, "the kubelet to be up", func() bool { return len(g.node(node).Spec.Taints) == 0 })
	check(g.t, g.StopKubelet(g.t.Context(), node))
	g.until("the platform to see that", func(s rig.State) bool {
		return !slices.ContainsFunc(s.Machines, func(m clusterv1.Machine) bool {
			return m.Name == node && meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineNodeReadyCondition)
		})
	})
}

func TestCoreCannotCutTheJoinTimeoutShort(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	machines := newGroup(t, c, rig.GroupSpec{Name: "machines", Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("join-timeout", "1h")})
	vacancies := newGroup(t, c, rig.GroupSpec{Name: "vacancies", NoMachines: true, Annotations: waits("join-timeout", "1h")})
	starting := machines.first[0]
	machines.leaveStarting(starting)
	// Each group gets one replica outside any scale-up, and then one in a scale-up.
	check(t, machines.Patch(t.Context(), `{"spec":{"replicas":2}}`))
	check(t, vacancies.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	machines.until("the Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
	first := launch(t, c)
	for _, g := range []*group{machines, vacancies} {
		check(t, first.increase(g, 1))
	}
	machines.until("the Machine", func(s rig.State) bool { return len(s.Machines) == 3 })
	first.Kill()

	ca := launch(t, c).core
	const told = time.Hour + 30*time.Second
	t.Run("options", func(t *testing.T) {
		ca := core{ca.CloudProviderClient, t}
		waiting := ca.loop()[machines.ID.String()].in(pb.InstanceStatus_instanceCreating)
		equal(t, "the answer while the core sorts the Nodes", ca.provisionTime(machines), 0)
		ca.groupOf(unregistered(waiting...)[0])
		equal(t, "the answer while it times the instances", ca.provisionTime(machines), told)
		ca.loop()
		equal(t, "the answer in its next loop", ca.provisionTime(machines), 0)
	})
	for name, g := range map[string]*group{"machines": machines, "vacancies": vacancies} {
		t.Run(name, func(t *testing.T) {
			ca := core{ca.CloudProviderClient, t}
			before := ca.loop()[g.ID.String()]
			for _, node := range unregistered(append(before.in(pb.InstanceStatus_instanceCreating), before.running()...)...) {
				equal(t, "the delete of "+node.GetName(), status.Code(ca.delete(t.Context(), g, node)), codes.FailedPrecondition)
			}
			check(t, ca.decrease(g, 2))
			equal(t, "the target", ca.loop()[g.ID.String()].target, before.target)
		})
	}
	if t.Failed() {
		return
	}

	// A scale-down is another matter: the core has found the Node unneeded for as long as its owner asks, and has drained it.
	check(t, ca.delete(t.Context(), machines, realNode(starting)))
	machines.SetCloud(rig.Cloud{})
	machines.rests(2)
	machines.went(1, 2, 3, 2)
	vacancies.went(0, 1, 2)
}

func TestCoreGivesUpReplicasOnceTheirTimeIsOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	machines := newGroup(t, c, rig.GroupSpec{Name: "machines", Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("join-timeout", "2s", "recovery", "off")})
	vacancies := newGroup(t, c, rig.GroupSpec{Name: "vacancies", NoMachines: true, Annotations: waits("join-timeout", "2s")})
	ca, _ := serve(t, c, "")
	for _, g := range []*group{machines, vacancies} {
		check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
		ca.loopUntil(g, "the replica", func(s seen) bool { return s.target == 1 })
		ca.loopUntil(g, "the replica to be given up", func(s seen) bool {
			_ = ca.delete(t.Context(), g, unregistered(s.in(pb.InstanceStatus_instanceCreating)...)...) // It is refused until then.
			return s.target == 0
		})
	}
	machines.went(0, 1, 0)
	vacancies.went(0, 1, 0)
}

// loopsFor waits until the stock core plans in a loop that is at least d from now, or until stop holds.
func loopsFor(t *testing.T, a *rig.Autoscaler, d time.Duration, stop func() bool) {
	t.Helper()
	pattern := regexp.MustCompile(`cluster_autoscaler_last_activity\{activity="autoscaling"\} (\S+)`)
	end := time.Now().Add(d)
	eventually(t, func(ctx context.Context) error {
		metrics, _ := rig.Fetch(ctx, a.Metrics)
		if match := pattern.FindStringSubmatch(metrics); match != nil {
			if last, _ := strconv.ParseFloat(match[1], 64); last > float64(end.Unix()) || stop() {
				return nil
			}
		}
		return errors.New("still waiting for a later loop")
	})
}

func TestStockWaitsForASlowMachineBesideAStartingNode(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: map[string]string{
		"cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime": "30m",
	}})
	starting := g.first[0]
	g.leaveStarting(starting)
	until(t, "the Node to repel pods", func() bool { return len(g.node(starting).Spec.Taints) > 0 })
	// Releases before 1.36 count on the starting Node, and need the second pod to buy a node.
	check(t, c.SetPods(t.Context(), 2))
	const flag = 4 * time.Second
	args := []string{"--scan-interval=1s", "--max-node-provision-time=" + flag.String(), "--leader-elect=false", "--scale-down-delay-after-add=0s"}
	a, _ := startStock(t, c, args...)
	g.until("a new Machine", func(s rig.State) bool { return len(s.Machines) > 1 })
	changed := func() bool { return strings.Contains(a.Log(), "unregistered nodes for node group") }
	loopsFor(t, a, 3*flag, changed)
	for _, sign := range []string{"unregistered nodes for node group", "Scale-up timed out", "Disabling scale-up", "node group size"} {
		equal(t, "the core's log says "+sign, strings.Contains(a.Log(), sign), false)
	}
	metrics, err := rig.Fetch(t.Context(), a.Metrics)
	check(t, err)
	check(t, says(metrics, `cluster_autoscaler_nodes_count{state="notStarted"} 1`, `cluster_autoscaler_nodes_count{state="longUnregistered"} 0`))

	// With no scale-up of its own on record, the core would buy again for pods that still waited.
	a.Kill()
	values, made := g.history.Values(), g.history.Made()
	check(t, c.SetPods(t.Context(), 0))
	until(t, "the pods to go", func() bool { pods, err := c.Pods(t.Context()); return err == nil && pods.Pending == 0 })
	a, _ = startStock(t, c, args...)
	loopsFor(t, a, 0, changed)
	loopsFor(t, a, 2*flag, changed)
	equal(t, "the core has tried to remove an instance", changed(), false)
	g.went(values...)
	if len(made) > 2 {
		t.Errorf("two pods bought the Machines %v", made)
	}

	// The group's other options hold too while its Nodes are young. By the flags, these would stay for ten minutes or more.
	g.SetCloud(rig.Cloud{})
	g.rests(1 + len(made))
	const option = `"cluster.x-k8s.io/autoscaling-options-`
	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{`+option+`scaledownunneededtime":"1s",`+option+`scaledownunreadytime":"1s"}}}`))
	var left int32
	if !stockKnows(t, "--salvo-scale-up") {
		left = 1 // Releases before 1.36, which brought that flag, never remove a Node that is still starting.
	}
	g.until("the scale-down", func(s rig.State) bool { return s.Replicas == left })
}
