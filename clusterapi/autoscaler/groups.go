package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/scaletx/scaletx/clusterapi/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

func (p *provider) NodeGroups(context.Context, *pb.NodeGroupsRequest) (*pb.NodeGroupsResponse, error) {
	response := &pb.NodeGroupsResponse{}
	p.read(func(s *snapshot) {
		for _, id := range s.order {
			response.NodeGroups = append(response.NodeGroups, describe(s.groups[id]))
		}
	})
	return response, nil
}

// describe narrows a group's bounds to what can be done now, so that the core
// drains no node whose decrement would have to wait, and fails no scale-up.
func describe(g *nodegroup.Group) *pb.NodeGroup {
	out := &pb.NodeGroup{Id: g.ID.String(), MinSize: g.Settings.Min, MaxSize: g.Settings.Max}
	out.Debug = fmt.Sprintf("%s (min: %d, max: %d, replicas: %d, healthy: %d)", g.ID, out.GetMinSize(), out.GetMaxSize(), g.Replicas, g.Healthy)
	if g.Rollout != "" || len(g.Machines) > 0 && g.Machines[0].StandIn {
		out.MinSize = max(out.GetMinSize(), min(g.Size, out.GetMaxSize()))
	}
	if g.Backoff.Attempts > 0 {
		// A refused scale-up would add the core's own backoff, of 5 minutes or more, to ours.
		out.MaxSize = min(out.GetMaxSize(), max(g.Size, out.GetMinSize()))
	}
	if why := cmp.Or(g.Paused, g.Unusable); why != "" {
		out.MinSize, out.MaxSize, out.Debug = g.Size, g.Size, out.GetDebug()+": "+why
	}
	return out
}

func (p *provider) NodeGroupForNode(_ context.Context, request *pb.NodeGroupForNodeRequest) (*pb.NodeGroupForNodeResponse, error) {
	// An error here would abort the whole loop in some releases, so a node
	// that is unknown or ambiguous just has no group.
	response := &pb.NodeGroupForNodeResponse{NodeGroup: &pb.NodeGroup{}}
	if g, machine := p.groupOf(request.GetNode()); g != nil {
		response.NodeGroup = describe(g)
		// The core takes a node's minimum for scale-down from this answer alone.
		if i, found := slices.BinarySearchFunc(g.Machines, machine, byName); found && g.Machines[i].Pinned != "" {
			response.NodeGroup.MinSize = max(response.GetNodeGroup().GetMinSize(), g.Size)
		} else if found && cmp.Or(g.Paused, g.Unusable) == "" {
			response.NodeGroup.MinSize = g.Settings.Min
		}
	}
	return response, nil
}

func byName(m nodegroup.Machine, name string) int { return cmp.Compare(m.Name, name) }

func (p *provider) groupOf(node *pb.ExternalGrpcNode) (g *nodegroup.Group, machine string) {
	target, err := p.resolve(node)
	if err != nil {
		return nil, ""
	}
	g, _ = p.group(target.group.String())
	return g, target.victim.Name
}

func (p *provider) NodeGroupTargetSize(_ context.Context, request *pb.NodeGroupTargetSizeRequest) (*pb.NodeGroupTargetSizeResponse, error) {
	g, err := p.group(request.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.NodeGroupTargetSizeResponse{TargetSize: g.Size}, nil
}

func (p *provider) NodeGroupNodes(_ context.Context, request *pb.NodeGroupNodesRequest) (*pb.NodeGroupNodesResponse, error) {
	g, err := p.group(request.GetId())
	if errors.Is(err, nodegroup.ErrNotFound) {
		// The core's background refresher can ask about a group of an earlier loop.
		return &pb.NodeGroupNodesResponse{}, nil
	}
	return &pb.NodeGroupNodesResponse{Instances: instances(g)}, nil
}
