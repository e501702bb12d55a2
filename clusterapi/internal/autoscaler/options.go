package autoscaler

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/utils/ptr"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
)

// NodeGroupGetOptions returns a group's own values for some of the core's flags. It never
// fails: if it did just after a scale-up, the core would forget that it had asked for one.
func (p *provider) NodeGroupGetOptions(_ context.Context, request *pb.NodeGroupAutoscalingOptionsRequest) (*pb.NodeGroupAutoscalingOptionsResponse, error) {
	response := &pb.NodeGroupAutoscalingOptionsResponse{}
	if g, err := p.group(request.GetId()); err == nil {
		response.NodeGroupAutoscalingOptions = options(g, request.GetDefaults(), p.loop.hasClassified(request.GetId()))
	}
	return response, nil
}

// options returns nil to leave the core's flags in force. defaults are those flags, and
// classified says whether the core has classified the group's Nodes in this loop.
func options(g *group, defaults *pb.NodeGroupAutoscalingOptions, classified bool) *pb.NodeGroupAutoscalingOptions {
	if defaults == nil {
		return nil
	}
	o := g.Settings.Options
	_, flag := duration(nil, defaults.GetMaxNodeProvisionTime(), defaults.GetMaxNodeProvisionDuration())
	limit := provisionTime(g.Group, flag.AsDuration())
	if len(g.hiddenNodes) > 0 {
		limit = max(limit, *o.MaxNodeStartupTime) // The core takes those Nodes for instances that have yet to join.
	}
	// An answer replaces all of the core's flags, also those that the protocol lacks, so none is given without need.
	hasOwnOptions := o != groupconfig.Options{} || g.startsSooner
	needsOwnProvisionTime := limit != flag.AsDuration() && awaitsNode(g.Group)
	if !hasOwnOptions && !needsOwnProvisionTime {
		return nil
	}
	// A newer core, which sends no MaxNodeProvisionTime in the old form, reads any answer as a start-up time of zero.
	// It would then take a Node that has just joined for a broken one, and buy another.
	zeroesStartup := defaults.GetMaxNodeProvisionTime() == nil
	if zeroesStartup && !classified && (g.hasYoungNode || g.hasUnseenNode.Load()) {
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

// duration returns an option in both its old and its new form. Releases of the core differ
// in which they read, and one that misses its own form crashes or reads zero.
func duration(override *time.Duration, oldDefault *pb.MetaDuration, newDefault *durationpb.Duration) (*pb.MetaDuration, *durationpb.Duration) {
	d := time.Duration(oldDefault.GetNanoseconds())
	if newDefault != nil {
		d = newDefault.AsDuration()
	}
	d = ptr.Deref(override, d)
	return &pb.MetaDuration{Nanoseconds: d.Nanoseconds()}, durationpb.New(d)
}
