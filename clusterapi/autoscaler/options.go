package autoscaler

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/utils/ptr"

	pb "github.com/scaletx/scaletx/clusterapi/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// NodeGroupGetOptions never fails: if it does just after a scale-up, the core
// forgets that it asked for one.
func (p *provider) NodeGroupGetOptions(_ context.Context, request *pb.NodeGroupAutoscalingOptionsRequest) (*pb.NodeGroupAutoscalingOptionsResponse, error) {
	response := &pb.NodeGroupAutoscalingOptionsResponse{}
	if g, err := p.group(request.GetId()); err == nil {
		response.NodeGroupAutoscalingOptions = options(g, request.GetDefaults())
	}
	return response, nil
}

// options returns nil to leave the core's flags in force.
func options(g *nodegroup.Group, defaults *pb.NodeGroupAutoscalingOptions) *pb.NodeGroupAutoscalingOptions {
	o := g.Settings.Options
	if o == (machineapi.Options{}) || defaults == nil {
		return nil
	}
	// From 1.35, any answer zeroes the core's start-up time, for which there is
	// no field. It would then take a Node that has just joined for a broken one.
	zeroesStartup := defaults.GetMaxNodeProvisionTime() == nil
	if zeroesStartup && slices.ContainsFunc(g.Machines, func(m nodegroup.Machine) bool { return m.Starting }) {
		return nil
	}
	out := &pb.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold:    ptr.Deref(o.ScaleDownUtilizationThreshold, defaults.GetScaleDownUtilizationThreshold()),
		ScaleDownGpuUtilizationThreshold: ptr.Deref(o.ScaleDownGPUUtilizationThreshold, defaults.GetScaleDownGpuUtilizationThreshold()),
		ZeroOrMaxNodeScaling:             defaults.GetZeroOrMaxNodeScaling(),
		IgnoreDaemonSetsUtilization:      defaults.GetIgnoreDaemonSetsUtilization(),
	}
	out.ScaleDownUnneededTime, out.ScaleDownUnneededDuration = duration(o.ScaleDownUnneededTime, defaults.GetScaleDownUnneededTime(), defaults.GetScaleDownUnneededDuration())
	out.ScaleDownUnreadyTime, out.ScaleDownUnreadyDuration = duration(o.ScaleDownUnreadyTime, defaults.GetScaleDownUnreadyTime(), defaults.GetScaleDownUnreadyDuration())
	out.MaxNodeProvisionTime, out.MaxNodeProvisionDuration = duration(o.MaxNodeProvisionTime, defaults.GetMaxNodeProvisionTime(), defaults.GetMaxNodeProvisionDuration())
	return out
}

// duration fills both forms of an option, since a client that misses its own crashes or reads zero.
func duration(override *time.Duration, oldDefault *pb.MetaDuration, newDefault *durationpb.Duration) (*pb.MetaDuration, *durationpb.Duration) {
	d := time.Duration(oldDefault.GetNanoseconds())
	if newDefault != nil {
		d = newDefault.AsDuration()
	}
	d = ptr.Deref(override, d)
	return &pb.MetaDuration{Nanoseconds: d.Nanoseconds()}, durationpb.New(d)
}
