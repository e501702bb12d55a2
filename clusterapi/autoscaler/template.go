package autoscaler

import (
	"context"
	"fmt"
	"maps"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "github.com/scaletx/scaletx/clusterapi/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	gpuLabel = "cluster-api/accelerator"
	// groupAnnotation is on template nodes only. It leads a price request back to the group.
	groupAnnotation = "scaletx.dev/group"
)

func (p *provider) NodeGroupTemplateNodeInfo(_ context.Context, request *pb.NodeGroupTemplateNodeInfoRequest) (*pb.NodeGroupTemplateNodeInfoResponse, error) {
	g, err := p.group(request.GetId())
	if err != nil {
		return nil, err
	}
	t := g.Template
	if t.Capacity == nil {
		// An answer with no node in it would crash the core.
		return nil, status.Errorf(codes.Unimplemented, "%s cannot scale from zero: %s", g.ID, machineapi.NoCapacity)
	}
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "template-" + g.ID.Name,
			Labels:      maps.Clone(t.Labels),
			Annotations: map[string]string{groupAnnotation: g.ID.String()},
		},
		Spec: corev1.NodeSpec{Taints: t.Taints},
		Status: corev1.NodeStatus{
			Capacity: t.Capacity, Allocatable: t.Allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	node.Labels[corev1.LabelHostname] = node.Name
	encoded, err := node.Marshal()
	if err != nil {
		return nil, fmt.Errorf("encoding the template of %s: %w", g.ID, err)
	}
	return &pb.NodeGroupTemplateNodeInfoResponse{NodeInfo: encoded, NodeBytes: encoded}, nil
}

func (*provider) GPULabel(context.Context, *pb.GPULabelRequest) (*pb.GPULabelResponse, error) {
	return &pb.GPULabelResponse{Label: gpuLabel}, nil
}

// GetAvailableGPUTypes is empty because a machine API has no catalogue of them.
func (*provider) GetAvailableGPUTypes(context.Context, *pb.GetAvailableGPUTypesRequest) (*pb.GetAvailableGPUTypesResponse, error) {
	return &pb.GetAvailableGPUTypesResponse{}, nil
}
