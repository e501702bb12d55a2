package autoscaler

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/utils/ptr"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// NodeGroupGetOptions never fails: if it does just after a scale-up, the core
// forgets that it asked for one.
func (p *provider) NodeGroupGetOptions(_ context.Context, request *pb.NodeGroupAutoscalingOptionsRequest) (*pb.NodeGroupAutoscalingOptionsResponse, error) {
	response := &pb.NodeGroupAutoscalingOptionsResponse{}
	if g, err := p.group(request.GetId()); err == nil {
		response.NodeGroupAutoscalingOptions = options(g, request.GetDefaults(), p.progress.hasClassified(request.GetId()))
	}
	return response, nil
}

// options returns nil to leave the core's flags in force. classified is what [progress] says of the group.
func options(g *group, defaults *pb.NodeGroupAutoscalingOptions, classified bool) *pb.NodeGroupAutoscalingOptions {
	o := g.Settings.Options
	_, flag := duration(nil, defaults.GetMaxNodeProvisionTime(), defaults.GetMaxNodeProvisionDuration())
	limit := provisionTime(g.Group, flag.AsDuration())
	if len(g.overtime) > 0 {
		limit = max(limit, *o.MaxNodeStartupTime) // The core takes those Nodes for instances that have yet to join.
	}
	// An answer replaces all of the core's flags, also those that the protocol lacks, so none is given without need.
	if defaults == nil || o == (platform.Options{}) && !g.startsSooner && (limit == flag.AsDuration() || !awaitsNode(g.Group)) {
		return nil
	}
	// With a start-up time of zero, the core would take a Node that has just joined for a broken one, and buy another.
	zeroesStartup := defaults.GetMaxNodeProvisionTime() == nil
	if zeroesStartup && !classified && (g.needsStartupFlag || g.newNode.Load()) {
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
	out.MaxNodeProvisionTime, out.MaxNodeProvisionDuration = duration(&limit, defaults.GetMaxNodeProvisionTime(), defaults.GetMaxNodeProvisionDuration())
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
