package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// This test makes all 15 calls, with only the rights that the autoscaler's chart grants.
func TestCoreCallsInTheCoreOrder(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), newCluster(t, rig.Shared)
	preferred := newGroup(t, c, rig.GroupSpec{Name: "preferred", Cloud: rig.Cloud{Quota: new(0)}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "5m")})
	fallback := newGroup(t, c, rig.GroupSpec{Name: "fallback", Annotations: map[string]string{
		"capacity.cluster-autoscaler.kubernetes.io/price":            "2",
		"cluster.x-k8s.io/autoscaling-options-scaledownunneededtime": "3m",
	}})
	ca, e := serve(t, c, leastRights(t, c))
	id := fallback.ID.String()

	// Some calls come before the first Refresh.
	equal(t, "the group of a stranger", ca.groupOf(realNode("stranger")).GetId(), "")
	label, err := ca.GPULabel(ctx, &pb.GPULabelRequest{})
	check(t, err)
	equal(t, "the GPU label", label.GetLabel(), "cluster-api/accelerator")
	_, err = ca.GetAvailableGPUTypes(ctx, &pb.GetAvailableGPUTypesRequest{})
	check(t, err)
	equal(t, "groups", len(ca.loop()), 2)

	info, err := ca.NodeGroupTemplateNodeInfo(ctx, &pb.NodeGroupTemplateNodeInfoRequest{Id: id})
	check(t, err)
	var template corev1.Node
	check(t, template.Unmarshal(info.GetNodeBytes()))
	equal(t, "the template, with kube-proxy's share set aside",
		[]string{template.Status.Capacity.Cpu().String(), template.Status.Allocatable.Cpu().String(), template.Labels[rig.GroupLabel]}, []string{"4", "3900m", "fallback"})
	equal(t, "the template in the old field", info.GetNodeInfo(), info.GetNodeBytes())

	start, end := timestamppb.New(time.Unix(0, 0)), timestamppb.New(time.Unix(1800, 0))
	nodePrice, err := ca.PricingNodePrice(ctx, &pb.PricingNodePriceRequest{Node: &pb.ExternalGrpcNode{Annotations: template.Annotations}, StartTimestamp: start, EndTimestamp: end})
	check(t, err)
	equal(t, "half an hour of a node", nodePrice.GetPrice(), 1)
	pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}}}}}}
	encoded, err := pod.Marshal()
	check(t, err)
	podPrice, err := ca.PricingPodPrice(ctx, &pb.PricingPodPriceRequest{Pod: encoded, StartTime: start, EndTime: end})
	check(t, err)
	equal(t, "half an hour of a pod", podPrice.GetPrice(), 0.03)

	options, err := ca.NodeGroupGetOptions(ctx, &pb.NodeGroupAutoscalingOptionsRequest{Id: id, Defaults: &pb.NodeGroupAutoscalingOptions{MaxNodeProvisionDuration: durationpb.New(15 * time.Minute)}})
	check(t, err)
	o := options.GetNodeGroupAutoscalingOptions()
	equal(t, "options", []time.Duration{o.GetScaleDownUnneededDuration().AsDuration(), o.GetMaxNodeProvisionDuration().AsDuration()}, []time.Duration{3 * time.Minute, 15 * time.Minute})

	// The core backs off only if it sees the error while the target is still raised.
	check(t, ca.increase(preferred, 1))
	s := ca.loopUntil(preferred, "a failed instance", func(s seen) bool { return len(s.failed()) == 1 })
	failure := s.failed()[0].GetStatus().GetErrorInfo()
	equal(t, "the target and the error's class", []int32{s.target, failure.GetInstanceErrorClass()}, []int32{1, 1})
	check(t, says(failure.GetErrorCode()+" "+failure.GetErrorMessage(), "Quota ", "Quota exceeded"))
	for range 2 {
		check(t, ca.delete(ctx, preferred, s.in(pb.InstanceStatus_instanceCreating)...))
		size, err := ca.NodeGroupTargetSize(ctx, &pb.NodeGroupTargetSizeRequest{Id: preferred.ID.String()})
		check(t, err)
		equal(t, "the target after the delete", size.GetTargetSize(), 0)
	}
	equal(t, "an increase during the backoff", status.Code(ca.increase(preferred, 1)), codes.ResourceExhausted)

	// The core times out on three, and asks for all three back though one has joined.
	check(t, ca.increase(fallback, 1))
	joined := fallback.rests(1).Joined()
	fallback.SetCloud(rig.Cloud{NoHosts: true})
	check(t, fallback.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/join-timeout":"2s"}}}`))
	until(t, "the shorter timeout", func() bool { g, _ := e.Group(fallback.ID); return g.JoinTimeout == 2*time.Second })
	check(t, ca.increase(fallback, 2))
	fallback.until("the Machines", func(s rig.State) bool { return len(s.Machines) == 3 })
	ca.loopUntil(fallback, "the Machines to time out", func(s seen) bool { return strings.Count(fmt.Sprint(s.failed()), "scaletx-machine:") == 2 })
	_, err = ca.NodeGroupDecreaseTargetSize(ctx, &pb.NodeGroupDecreaseTargetSizeRequest{Id: id, Delta: -3})
	check(t, err)
	fallback.restsWith(joined...)

	equal(t, "a delete from the wrong group", status.Code(ca.delete(ctx, preferred, realNode(joined[0]))), codes.InvalidArgument)
	check(t, ca.delete(ctx, fallback, realNode(joined[0])))
	fallback.restsWith()
	preferred.restsWith()
	preferred.went(0, 1, 0)
	_, err = ca.Cleanup(ctx, &pb.CleanupRequest{})
	check(t, err)
}

func TestReplicasWithNoMachineAreWithdrawnOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{NoMachines: true, Annotations: waits("join-timeout", "2s")})
	ca, _ := serve(t, c, "")
	check(t, ca.increase(g, 2))
	s := ca.loopUntil(g, "two failed instances", func(s seen) bool { return len(s.failed()) == 2 })
	for range 2 {
		check(t, ca.delete(t.Context(), g, s.in(pb.InstanceStatus_instanceCreating)[0]))
	}
	g.went(0, 2, 1)
	s = ca.loopUntil(g, "one failed instance", func(s seen) bool { return s.target == 1 && len(s.failed()) == 1 })
	check(t, ca.delete(t.Context(), g, s.in(pb.InstanceStatus_instanceCreating)...))
	g.restsWith()
	g.went(0, 2, 1, 0)
}

func TestLostReplyOnScaleDownRemovesOnlyTheIdleNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 6, Cloud: rig.Cloud{Linger: true}})
	busy, idle := g.first[:5], realNode(g.first[5])
	ca, e := serve(t, c, "")
	ca.loop()
	fault := e.proxy.Inject(rig.Fault{Match: g.writeOf(5), Times: 1, LoseReply: true})
	check(t, ca.delete(t.Context(), g, idle))
	equal(t, "replies lost", fault.Hits(), 1)

	// The core asks again: at once, while the Machine is deleting, after a restart, and when it is gone.
	check(t, ca.delete(t.Context(), g, idle))
	g.until("the decrement to close", func(s rig.State) bool { return !s.Ledger.Busy() })
	check(t, ca.delete(t.Context(), g, idle))
	e.stop()
	ca, _ = serve(t, c, "")
	check(t, ca.delete(t.Context(), g, idle))
	g.SetCloud(rig.Cloud{})
	g.restsWith(busy...)
	check(t, ca.delete(t.Context(), g, idle))
	g.restsWith(busy...)
	g.went(6, 5)
}

func TestScaleDownThatTimedOutIsNeverFinished(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2})
	ca, e := serve(t, c, "")

	// From the decrement on, the API server takes no write, so nothing can be undone in the call.
	var down atomic.Bool
	outage := e.proxy.Inject(rig.Fault{Refuse: http.StatusServiceUnavailable, Match: func(r rig.Request) bool {
		down.CompareAndSwap(false, g.writeOf(1)(r))
		return down.Load() && r.IsWrite()
	}})
	until(t, "a call to reach its decrement", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		failsWith(t, ca.delete(ctx, g, realNode(g.first[1])), nil)
		return down.Load()
	})
	equal(t, "marks", marked(g.state()), g.first[1:])

	outage.Stop()
	g.restsWith(g.first...)
	g.reports(txn.ScaleDownDropped, g.first[1])
	g.went(2)
}

func TestScaleDownIsDroppedAfterAKill(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2})
	first := launch(t, c)
	fault := first.proxy.Inject(rig.Fault{Match: g.writeOf(1), Refuse: http.StatusServiceUnavailable})
	go func() { _ = first.delete(t.Context(), g, realNode(g.first[1])) }()
	hit(t, fault)
	first.Kill()
	equal(t, "marks", marked(g.state()), g.first[1:])

	launch(t, c).loop()
	g.restsWith(g.first...)
	g.went(2)
}

func TestRollbackIsFinishedAfterAKill(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}, Annotations: waits("shortage-wait", "1s", "hold-grace", "1s")})
	first := launch(t, c)
	first.proxy.Inject(rig.Fault{Match: g.machineWrite, Refuse: http.StatusServiceUnavailable})
	check(t, first.increase(g, 1))
	first.Kill()

	// Its successor's core never deletes the failed instance.
	launch(t, c).loop()
	g.restsWith(g.first...)
	g.went(1, 2, 1)
}

func TestRolloutStartsNoDrainAndHoldsUpNoLoop(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	ca, _ := serve(t, c, "")
	equal(t, "the minimum", ca.groupOf(realNode(g.first[0])).GetMinSize(), 0)
	check(t, g.StartRollout(t.Context()))
	s := ca.loopUntil(g, "the rollout's new Machine", func(s seen) bool { return len(s.instances) == 2 })
	equal(t, "the minimum in the rollout", ca.groupOf(realNode(g.first[0])).GetMinSize(), 1)
	equal(t, "a delete", status.Code(ca.delete(t.Context(), g, s.in(pb.InstanceStatus_instanceCreating)...)), codes.FailedPrecondition)

	// The surge Machine hides the new replica's vacancy.
	check(t, ca.increase(g, 1))
	g.SetCloud(rig.Cloud{})
	g.rests(2)
	g.went(1, 2)
}
