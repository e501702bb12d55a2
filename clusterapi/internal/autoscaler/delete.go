package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// NodeGroupDeleteNodes serves scale-down, and also starts the rollback of a
// failed scale-up: the core deletes each instance that we listed with an error.
func (p *provider) NodeGroupDeleteNodes(ctx context.Context, request *pb.NodeGroupDeleteNodesRequest) (*pb.NodeGroupDeleteNodesResponse, error) {
	g, err := p.reloadedGroup(request.GetId())
	if err != nil {
		return nil, err
	}
	defer p.reload(g.ID)
	victims, vacancies, err := p.replicasToDelete(g, request.GetNodes())
	if err != nil {
		return nil, err
	}
	return &pb.NodeGroupDeleteNodesResponse{}, p.remove(ctx, g, victims, vacancies)
}

// replicasToDelete finds the replicas behind nodes. If one of them must stay, it refuses them all.
func (p *provider) replicasToDelete(g *engine.Group, nodes []*pb.ExternalGrpcNode) (victims []planner.Victim, vacancies []engine.Pending, err error) {
	ids := vacancyIDs(g)
	overdue := p.vacanciesOverdue(g)
	for _, node := range nodes {
		name := cmp.Or(node.GetName(), node.GetProviderID())
		replica, err := p.resolve(node)
		switch {
		case errors.Is(err, engine.ErrNotFound):
			continue // An earlier call has removed it.
		case err != nil:
			return nil, nil, fmt.Errorf("finding the Machine of node %s: %w", name, err)
		case replica.group != g.ID:
			return nil, nil, status.Errorf(codes.InvalidArgument, "node %s belongs to %s, not to %s", name, replica.group, g.ID)
		}

		if victim := replica.victim; victim.Name != "" {
			// The core does not drain a fake node, so a Machine that runs pods must not go as one.
			if isFake(node) && mayRunPods(g, victim.Name) {
				return nil, nil, status.Errorf(codes.FailedPrecondition, "instance %s is not removed as unregistered: that could take a machine that has a Ready Node", name)
			}
			if (isFake(node) || victim.Unjoined) && mayBeBooting(g, victim.Name) {
				return nil, nil, tooEarly(g, name)
			}
			if m := findMachine(g, victim.Name); m != nil && isFake(node) {
				victim.Pending = m.Node != nil && (m.Booked || m.Booking.ScaleUp != "")
			}
			victims = append(victims, victim)
			continue
		}

		i := slices.Index(ids, node.GetProviderID())
		if i < 0 {
			continue // The vacancies have changed since the core listed them.
		}
		if !mayWithdraw(g.Vacancies[i], overdue) {
			return nil, nil, tooEarly(g, name)
		}
		ids[i] = "" // A vacancy that is named twice counts once.
		vacancies = append(vacancies, g.Vacancies[i].Pending)
	}
	return victims, vacancies, nil
}

// mayRunPods reports whether removing a Machine could take one that runs pods.
func mayRunPods(g *engine.Group, machine string) bool {
	m := findMachine(g, machine)
	if m == nil || m.Leaving {
		return false
	}
	readinessUnknown := m.Joined && g.NodesUnreachable.Holds()
	// For an instance with no Machine of its own, the pool chooses which one goes, and may choose one that works.
	return m.Ready || m.InstanceOnly || readinessUnknown
}

func mayBeBooting(g *engine.Group, machine string) bool {
	m := findMachine(g, machine)
	// A Machine that is too new for the snapshot has not failed.
	return m == nil || booting(*m)
}

// remove withdraws the vacancies, and then removes the victims with their replicas.
func (p *provider) remove(ctx context.Context, g *engine.Group, victims []planner.Victim, vacancies []engine.Pending) error {
	if err := refuseDuringRollout(g, victims); err != nil {
		return err
	}
	if len(vacancies) > 0 {
		// Another writer may set the replica count after our snapshot, which closes our scale-up. Its vacancies are then
		// that writer's, and must stay. So if the core has named only those of a scale-up, no others are taken in their place.
		ownOnly := !slices.ContainsFunc(vacancies, func(v engine.Pending) bool { return v.Transaction == "" })
		if err := p.engine.Withdraw(ctx, g.ID, int32(len(vacancies)), ownOnly); err != nil { //nolint:gosec // A group lists at most 120,000.
			return err
		}
	}
	if len(victims) == 0 {
		return nil
	}
	return p.engine.Shrink(ctx, g.ID, victims...)
}

// refuseDuringRollout fails at once if a victim would have to wait for a rollout. Some removals come
// from the core's main loop, where that wait would hold up every other group.
func refuseDuringRollout(g *engine.Group, victims []planner.Victim) error {
	if !g.Rollout.Holds() {
		return nil
	}
	for _, victim := range victims {
		m := findMachine(g, victim.Name)
		if m != nil && m.NotRemovable.Holds() && m.Transaction == "" && !m.Leaving {
			return status.Errorf(codes.FailedPrecondition, "Machine %s of %s cannot be removed now: %s", m.Name, g.ID, m.NotRemovable)
		}
	}
	return nil
}
