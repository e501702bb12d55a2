package autoscaler

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// NodeGroupDecreaseTargetSize gives up replicas that have failed to become Nodes. The core
// may ask for more than there are, as it subtracts neither those that joined nor those that
// still have time. That is no error, since an error here can end the loop for every group.
func (p *provider) NodeGroupDecreaseTargetSize(ctx context.Context, request *pb.NodeGroupDecreaseTargetSizeRequest) (*pb.NodeGroupDecreaseTargetSizeResponse, error) {
	if request.GetDelta() >= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "the decrease of %s must be negative, not %d", request.GetId(), request.GetDelta())
	}
	g, err := p.reloadedGroup(request.GetId())
	if err != nil {
		return nil, err
	}
	defer p.reload(g.ID)
	victims, vacancies := pickFailedReplicas(g, -int64(request.GetDelta()), p.vacanciesOverdue(g))
	return &pb.NodeGroupDecreaseTargetSizeResponse{}, p.remove(ctx, g, victims, vacancies)
}

// pickFailedReplicas picks at most count replicas that have failed to become Nodes: first those
// of the open scale-ups, then any others down to the minimum. overdue is as for [mayWithdraw].
func pickFailedReplicas(g *engine.Group, count int64, overdue bool) (victims []planner.Victim, vacancies []engine.Pending) {
	// Among the candidates, a vacancy is a Machine with no name and no creation time.
	candidates := make([]engine.Machine, 0, len(g.Vacancies))
	for _, v := range g.Vacancies {
		if mayWithdraw(v, overdue) {
			candidates = append(candidates, engine.Machine{Pending: v.Pending})
		}
	}
	for _, m := range g.Machines {
		if !m.Joined && !m.Leaving && !booting(m) {
			candidates = append(candidates, m)
		}
	}
	scaleUpsFirst := func(m engine.Machine) int {
		if m.Transaction != "" {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(candidates, func(a, b engine.Machine) int {
		return cmp.Or(scaleUpsFirst(a)-scaleUpsFirst(b), a.Created.Compare(b.Created))
	})

	size := g.Size
	for _, m := range candidates[:min(count, int64(len(candidates)))] {
		size--
		isRollback := m.Transaction != ""
		if !isRollback && (size < g.Settings.Min || m.NotRemovable.Holds()) {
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
