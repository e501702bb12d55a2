package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

func (p *provider) NodeGroups(context.Context, *pb.NodeGroupsRequest) (*pb.NodeGroupsResponse, error) {
	response := &pb.NodeGroupsResponse{}
	p.read(func(s *snapshot) {
		for _, id := range s.order {
			response.NodeGroups = append(response.NodeGroups, describe(s.groups[id], ""))
		}
	})
	return response, nil
}

// describe narrows a group's bounds to what can be done now, so that the core
// drains no node whose decrement would have to wait, and fails no scale-up.
//
// machine is empty unless the answer is about one Machine's node. The core takes that node's minimum for scale-down from this answer alone.
func describe(g *group, machine string) *pb.NodeGroup {
	least, most := g.Settings.Min, g.Settings.Max
	debug := fmt.Sprintf("%s (min: %d, max: %d, replicas: %d, healthy: %d)", g.ID, least, most, g.Replicas, g.Healthy)
	if g.Rollout.Holds() || len(g.Machines) > 0 && g.Machines[0].InstanceOnly {
		least = max(least, min(g.Size, most))
	}
	if g.Backoff.Attempts > 0 {
		// A refused scale-up would add the core's own backoff, of 5 minutes or more, to ours.
		most = min(most, max(g.Size, least))
	}
	why := cmp.Or(g.Paused.String(), g.Unusable.String())
	if why != "" {
		least, most, debug = g.Size, g.Size, debug+": "+why
	}
	if i, found := slices.BinarySearchFunc(g.Machines, machine, byName); found && g.Machines[i].NotRemovable.Holds() {
		least = max(least, g.Size)
	} else if found && why == "" {
		least = g.Settings.Min
	}
	// The bounds move with the target. A node's minimum may go below zero, as the core's verifyMinSize subtracts the drains from the target again.
	if least -= g.draining; machine == "" {
		least = max(least, 0)
	}
	return &pb.NodeGroup{Id: g.ID.String(), MinSize: least, MaxSize: max(most-g.draining, 0), Debug: debug}
}

func (p *provider) NodeGroupForNode(_ context.Context, request *pb.NodeGroupForNodeRequest) (*pb.NodeGroupForNodeResponse, error) {
	// An error here would abort the whole loop in some releases, so a node
	// that is unknown or ambiguous just has no group.
	response := &pb.NodeGroupForNodeResponse{NodeGroup: &pb.NodeGroup{}}
	switch g, machine := p.groupOf(request.GetNode()); {
	case g == nil:
	case isFake(request.GetNode()):
		response.NodeGroup = describe(g, machine)
	case !slices.Contains(g.overtime, machine):
		g.noteNode(machine)
		response.NodeGroup = describe(g, machine)
	}
	return response, nil
}

func byName(m engine.Machine, name string) int { return cmp.Compare(m.Name, name) }

func (p *provider) groupOf(node *pb.ExternalGrpcNode) (g *group, machine string) {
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
	return &pb.NodeGroupTargetSizeResponse{TargetSize: g.target()}, nil
}

func (p *provider) NodeGroupNodes(_ context.Context, request *pb.NodeGroupNodesRequest) (*pb.NodeGroupNodesResponse, error) {
	g, err := p.group(request.GetId())
	if errors.Is(err, engine.ErrNotFound) {
		// The core's background refresher can ask about a group of an earlier loop.
		return &pb.NodeGroupNodesResponse{}, nil
	}
	return &pb.NodeGroupNodesResponse{Instances: instances(g)}, nil
}
