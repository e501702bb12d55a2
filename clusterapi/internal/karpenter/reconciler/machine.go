package reconciler

import (
	"context"
	"slices"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/enrolment"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

var (
	releaseOrphans = cause.Define("give back the Machines of %s whose claims are gone")
	enrollGroup    = cause.Define("enroll %s")
)

// Orphans finds and gives back the Machines whose claims are gone.
type Orphans interface {
	Suspected(group *engine.Group, claimsByUID map[string]*karpv1.NodeClaim) bool
	Release(ctx context.Context, group *engine.Group) error
}

// Machines finds a claim for, or gives back, each Machine that should have a claim and has none.
type Machines struct {
	Orphans   Orphans
	Enroller  *enrolment.Enroller
	Adopter   *Adopter
	Migration Migration
}

func (m *Machines) beginPass() { m.Adopter.unadoptable.beginPass() }

// reconcile returns the tasks for the Machines of one group.
func (m *Machines) reconcile(ctx context.Context, g groupState, claims claimIndex) []task {
	var tasks []task
	if group := g.Group.Group; m.Orphans.Suspected(group, claims.byUID) {
		tasks = append(tasks, task{releaseOrphans.With(g.ID.String()), func(ctx context.Context) error { return m.Orphans.Release(ctx, group) }})
	}
	if len(g.pools) == 0 {
		return tasks // No NodePool could use the group, so its other Machines are not ours.
	}
	if !g.Enrolled {
		tasks = append(tasks, task{enrollGroup.With(g.ID.String()), func(ctx context.Context) error { return m.Enroller.Enroll(ctx, g.ID) }})
	}
	// A static NodePool that is full would delete a claim for each that it was given. Its own next claim takes the Machine.
	poolsWithRoom := slices.DeleteFunc(slices.Clone(g.pools), func(p eligiblePool) bool {
		return p.pool.Spec.Replicas != nil && claims.countByPool[p.pool.Name] >= *p.pool.Spec.Replicas
	})
	for _, machine := range g.Machines {
		shouldHaveClaim := (machine.Unrequested || machine.ClaimedByPreviousProvider) && !machine.Leaving
		if !shouldHaveClaim || claims.refersTo(g.ID, machine) {
			continue
		}
		switch {
		case machine.Node != nil && machine.ProviderID != "" && machine.Free && len(poolsWithRoom) > 0:
			if adoption, ok := m.Adopter.adoptTask(ctx, g, machine, poolsWithRoom); ok {
				tasks = append(tasks, adoption)
			}
		case machine.ClaimedByPreviousProvider && !machine.Joined && g.Size > g.Settings.Min:
			tasks = append(tasks, m.Migration.releaseTask(g.ID, machine.Name))
		}
	}
	return tasks
}
