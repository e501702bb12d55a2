package autoscaler

import (
	"cmp"
	"context"
	"regexp"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
)

// PricingNodePrice returns the price of a real Node or a template, for the core's price expander.
func (p *provider) PricingNodePrice(_ context.Context, request *pb.PricingNodePriceRequest) (*pb.PricingNodePriceResponse, error) {
	node := request.GetNode()
	g, err := p.group(cmp.Or(templateOwner(node.GetName()), node.GetAnnotations()[groupAnnotation]))
	if err != nil {
		g, _ = p.groupOf(node)
	}
	if g == nil {
		return nil, status.Errorf(codes.NotFound, "node %s has no price because it is in no group", node.GetName())
	}
	if g.Template.HourlyPrice == 0 && g.Template.Capacity == nil {
		return nil, status.Errorf(codes.FailedPrecondition, "%s has no price: %s", g.ID, nodetemplate.NoCapacity)
	}
	return &pb.PricingNodePriceResponse{Price: g.Template.HourlyPrice * hours(request)}, nil
}

// templateName is how the core names a group's template: it adds the group's ID and a random number.
var templateName = regexp.MustCompile(`^template-node-for-(.+)-[0-9]+$`)

// templateOwner returns the ID of the group whose template has this name, or "". The core also
// makes templates from real Nodes, and keeps them when those are long gone. Only the name then leads to the group.
func templateOwner(name string) string {
	if match := templateName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// PricingPodPrice estimates the price of what a pod requests.
func (*provider) PricingPodPrice(_ context.Context, request *pb.PricingPodPriceRequest) (*pb.PricingPodPriceResponse, error) {
	encoded := request.GetPodBytes()
	if len(encoded) == 0 {
		encoded = request.GetPod()
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(encoded); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "decoding the pod: %v", err)
	}
	requests := resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{})
	return &pb.PricingPodPriceResponse{Price: nodetemplate.EstimatePrice(requests) * hours(request)}, nil
}

// period is the time span of a price request, in its old and its new fields.
type period interface {
	GetStartTime() *timestamppb.Timestamp
	GetEndTime() *timestamppb.Timestamp
	GetStartTimestamp() *timestamppb.Timestamp
	GetEndTimestamp() *timestamppb.Timestamp
}

func hours(p period) float64 {
	start := cmp.Or(p.GetStartTimestamp(), p.GetStartTime())
	end := cmp.Or(p.GetEndTimestamp(), p.GetEndTime())
	return max(0, end.AsTime().Sub(start.AsTime()).Hours())
}
