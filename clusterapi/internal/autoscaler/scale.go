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

func (p *provider) NodeGroupIncreaseSize(ctx context.Context, request *pb.NodeGroupIncreaseSizeRequest) (*pb.NodeGroupIncreaseSizeResponse, error) {
	if request.GetDelta() <= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "the increase of %s must be positive, not %d", request.GetId(), request.GetDelta())
	}
	g, err := p.group(request.GetId())
	if err != nil {
		return nil, err
	}
	defer p.reload(g.ID)
	_, err = p.engine.Grow(ctx, g.ID, request.GetDelta())
	return &pb.NodeGroupIncreaseSizeResponse{}, err
}

// NodeGroupDeleteNodes serves scale-down, and also starts the rollback of a
// failed scale-up: the core deletes each instance that we listed with an error.
func (p *provider) NodeGroupDeleteNodes(ctx context.Context, request *pb.NodeGroupDeleteNodesRequest) (*pb.NodeGroupDeleteNodesResponse, error) {
	g, err := p.current(request.GetId())
	if err != nil {
		return nil, err
	}
	defer p.reload(g.ID)
	open, overdue := vacancyIDs(g), p.vacanciesOverdue(g)
	var victims []planner.Victim
	var vacancies []engine.Pending
	for _, node := range request.GetNodes() {
		t, err := p.resolve(node)
		name := cmp.Or(node.GetName(), node.GetProviderID())
		switch {
		case errors.Is(err, engine.ErrNotFound): // An earlier call has removed it.
		case err != nil:
			return nil, fmt.Errorf("finding the Machine of node %s: %w", name, err)
		case t.group != g.ID:
			return nil, status.Errorf(codes.InvalidArgument, "node %s belongs to %s, not to %s", name, t.group, g.ID)
		case t.victim.Name != "" && isFake(node) && mayWork(g, t.victim.Name):
			// The core drains no node that it has made up.
			return nil, status.Errorf(codes.FailedPrecondition, "instance %s is not removed as unregistered: that could take a machine that has a Ready Node", name)
		case t.victim.Name != "" && (isFake(node) || t.victim.Unjoined) && isBooting(g, t.victim.Name):
			return nil, tooEarly(g, name)
		case t.victim.Name != "":
			victims = append(victims, t.victim)
		default:
			if i := slices.Index(open, node.GetProviderID()); i >= 0 {
				if !spent(g.Vacancies[i], overdue) {
					return nil, tooEarly(g, name)
				}
				open[i] = ""
				vacancies = append(vacancies, g.Vacancies[i].Pending)
			}
		}
	}
	return &pb.NodeGroupDeleteNodesResponse{}, p.remove(ctx, g, victims, vacancies)
}

func isFake(node *pb.ExternalGrpcNode) bool {
	_, fake := node.GetAnnotations()["k8s.io/cluster-autoscaler/fake-node-reason"]
	return fake
}

// mayWork reports whether removing a Machine could take one that runs pods.
func mayWork(g *engine.Group, machine string) bool {
	i, found := slices.BinarySearchFunc(g.Machines, machine, byName)
	if !found {
		return false
	}
	m := g.Machines[i]
	return !m.Leaving && (m.Ready || m.InstanceOnly || m.Joined && g.NodesUnreachable.Holds())
}

func isBooting(g *engine.Group, machine string) bool {
	i, found := slices.BinarySearchFunc(g.Machines, machine, byName)
	// A Machine that is too new for the snapshot has not failed.
	return !found || booting(g.Machines[i])
}

// spent reports whether a vacancy may be withdrawn. overdue says so of those outside any scale-up.
func spent(v engine.Vacancy, overdue bool) bool {
	return v.Failure.Class != "" || v.Transaction == "" && overdue
}

// NodeGroupDecreaseTargetSize gives up replicas that have failed to become Nodes. The core
// may ask for more than there are, as it subtracts neither those that joined nor those that
// still have time. That is no error, since an error here can end the loop for every group.
func (p *provider) NodeGroupDecreaseTargetSize(ctx context.Context, request *pb.NodeGroupDecreaseTargetSizeRequest) (*pb.NodeGroupDecreaseTargetSizeResponse, error) {
	if request.GetDelta() >= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "the decrease of %s must be negative, not %d", request.GetId(), request.GetDelta())
	}
	g, err := p.current(request.GetId())
	if err != nil {
		return nil, err
	}
	defer p.reload(g.ID)
	victims, vacancies := unfilled(g, -int64(request.GetDelta()), p.vacanciesOverdue(g))
	return &pb.NodeGroupDecreaseTargetSizeResponse{}, p.remove(ctx, g, victims, vacancies)
}

// unfilled picks at most count replicas that have failed to become Nodes: first those
// of the open grows, then any others down to the minimum.
func unfilled(g *engine.Group, count int64, overdue bool) (victims []planner.Victim, vacancies []engine.Pending) {
	candidates := make([]engine.Machine, 0, len(g.Vacancies))
	for _, v := range g.Vacancies {
		if spent(v, overdue) {
			candidates = append(candidates, engine.Machine{Pending: v.Pending})
		}
	}
	for _, m := range g.Machines {
		if !m.Joined && !m.Leaving && !booting(m) {
			candidates = append(candidates, m)
		}
	}
	rank := func(m engine.Machine) int {
		return slices.Index([]bool{m.Transaction != "", true}, true)
	}
	slices.SortStableFunc(candidates, func(a, b engine.Machine) int { return cmp.Or(rank(a)-rank(b), a.Created.Compare(b.Created)) })

	size := g.Size
	for _, m := range candidates[:min(count, int64(len(candidates)))] {
		if size--; m.Transaction == "" && (size < g.Settings.Min || m.NotRemovable.Holds()) {
			break
		}
		if m.Name == "" {
			vacancies = append(vacancies, m.Pending)
		} else {
			victims = append(victims, planner.Victim{Name: m.Name, Unjoined: true})
		}
	}
	return victims, vacancies
}

// current returns a group of the snapshot as it is now.
func (p *provider) current(id string) (*engine.Group, error) {
	g, err := p.group(id)
	if err != nil {
		return nil, err
	}
	p.reload(g.ID)
	if g, err = p.group(id); err != nil {
		return nil, err
	}
	return g.Group, nil
}

func (p *provider) remove(ctx context.Context, g *engine.Group, victims []planner.Victim, vacancies []engine.Pending) error {
	// Some of these calls come from the core's main loop, where waiting out a
	// rollout would hold up every other group.
	for _, v := range victims {
		if i, found := slices.BinarySearchFunc(g.Machines, v.Name, byName); found {
			if m := g.Machines[i]; g.Rollout.Holds() && m.NotRemovable.Holds() && m.Transaction == "" && !m.Leaving {
				return status.Errorf(codes.FailedPrecondition, "Machine %s of %s cannot be removed now: %s", m.Name, g.ID, m.NotRemovable.String())
			}
		}
	}
	if len(vacancies) > 0 {
		// If another writer has ended the transaction meanwhile, its vacancies are that writer's.
		own := !slices.ContainsFunc(vacancies, func(v engine.Pending) bool { return v.Transaction == "" })
		if err := p.engine.Withdraw(ctx, g.ID, int32(len(vacancies)), own); err != nil { //nolint:gosec // A group lists at most 120,000.
			return err
		}
	}
	if len(victims) == 0 {
		return nil
	}
	return p.engine.Shrink(ctx, g.ID, victims...)
}
