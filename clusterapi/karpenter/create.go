package karpenter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// machineAnnotation holds namespace/name of a claim's Machine. The core copies it
// to the Node, where cluster.x-k8s.io/machine already means something else.
const machineAnnotation = "scaletx.dev/machine"

const (
	// launchMargin is how long before the core's launch timeout we give up, to roll back.
	launchMargin = 30 * time.Second
	// restTime is the least time that a group is unavailable after a failed launch.
	restTime = 10 * time.Second
)

// Create returns once the claim's Machine has a provider ID, or is rolled back.
//
// The core never calls Delete for a claim that did not launch, and retries any
// error but insufficient capacity. So every failure is undone here and then
// reported as that, which makes the core drop the claim and schedule afresh.
func (p *provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	timeout := claim.CreationTimestamp.Add(p.launchTimeout)
	// A claim that is already late still gets a moment: its Machine may be ready.
	ctx, cancel := context.WithTimeout(ctx, max(timeout.Sub(p.clock.Now()), min(launchMargin, p.launchTimeout)))
	defer cancel()
	defer p.track(ctx, claim, cancel)()

	g, m, err := p.launch(ctx, claim, timeout.Add(-min(launchMargin, p.launchTimeout/3)))
	switch {
	case err == nil:
		return p.instance(g, m), nil
	case errors.Is(err, nodegroup.ErrNotLeader), errors.Is(err, context.Canceled):
		return nil, err
	case !p.clock.Now().Before(timeout):
		// The core ends the claim itself, and counts that against the NodePool's health.
		return nil, cloudprovider.NewCreateError(err, "LaunchTimedOut", txn.Clean(err.Error()))
	}
	return nil, cloudprovider.NewInsufficientCapacityError(err)
}

// track lets the deletion of a claim cancel its Create.
func (p *provider) track(ctx context.Context, claim *karpv1.NodeClaim, cancel context.CancelFunc) (untrack func()) {
	p.mu.Lock()
	p.launching[claim.UID] = cancel
	p.mu.Unlock()
	var now karpv1.NodeClaim
	if err := p.cached.Get(ctx, client.ObjectKeyFromObject(claim), &now); apierrors.IsNotFound(err) || now.DeletionTimestamp != nil {
		cancel()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.launching, claim.UID)
	}
}

func (p *provider) launch(ctx context.Context, claim *karpv1.NodeClaim, deadline time.Time) (*nodegroup.Group, nodegroup.Machine, error) {
	groups, err := p.candidates(ctx, claim)
	if err != nil {
		return nil, nodegroup.Machine{}, err
	}
	for _, g := range groups {
		// The replica of a claim that is gone must be given up before another is added.
		if err = p.releaseOrphans(ctx, g, false); err != nil {
			continue
		}
		var m nodegroup.Machine
		m, err = p.engine.Provision(ctx, g.ID, nodegroup.Claim{
			ID: string(claim.UID), Deadline: deadline,
			Bound: func(ctx context.Context, machine string) error {
				return p.annotate(ctx, claim, g.ID.Namespace+"/"+machine)
			},
		})
		switch {
		case err == nil:
			return g, m, nil
		case errors.Is(err, txn.ErrBounds), errors.Is(err, txn.ErrBackoff), errors.Is(err, txn.ErrPaused):
			continue // It was refused before anything changed.
		case !errors.Is(err, context.Canceled):
			p.mu.Lock()
			p.resting[g.ID] = p.clock.Now().Add(restTime)
			p.mu.Unlock()
		}
		break
	}
	return nil, nodegroup.Machine{}, err
}

// candidates returns at least one group that could serve a claim, the best first.
func (p *provider) candidates(ctx context.Context, claim *karpv1.NodeClaim) ([]*nodegroup.Group, error) {
	at, err := p.engine.FindClaim(string(claim.UID))
	if errors.Is(err, nodegroup.ErrAmbiguous) {
		return nil, err
	}
	if g, m, ok := p.machineAt(at); ok && !m.Leaving {
		return []*nodegroup.Group{g}, nil
	}
	if machine := cmp.Or(claim.Annotations[machineAnnotation], at.Machine); machine != "" {
		return nil, fmt.Errorf("the claim has had its one Machine, %s, and lost it", machine)
	}

	groups, err := p.groupsOf(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	groups = slices.DeleteFunc(groups, func(g *nodegroup.Group) bool {
		return requirements(g).Intersects(wanted) != nil ||
			!resources.Fits(claim.Spec.Resources.Requests, g.Template.Capacity) ||
			g.Spare == 0 && !p.available(g)
	})
	if len(groups) == 0 {
		return nil, fmt.Errorf("no group of ClusterAPINodeClass %s fits the claim and can grow", claim.Spec.NodeClassRef.Name)
	}
	// A spare replica may be this very claim's, raised before a restart.
	slices.SortStableFunc(groups, func(a, b *nodegroup.Group) int {
		return cmp.Or(cmp.Compare(min(b.Spare, 1), min(a.Spare, 1)), cmp.Compare(a.Template.HourlyPrice, b.Template.HourlyPrice))
	})
	return groups, nil
}

// annotate binds the claim to its Machine.
func (p *provider) annotate(ctx context.Context, claim *karpv1.NodeClaim, machine string) error {
	if claim.Annotations[machineAnnotation] == machine {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	bound := claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&bound.ObjectMeta, machineAnnotation, machine)
	// With the UID in the patch, it cannot land on a later claim of the same name.
	base := claim.DeepCopy()
	base.UID = ""
	attempt, cancelAttempt := context.WithTimeout(ctx, 10*time.Second)
	defer cancelAttempt()
	err := p.cached.Patch(attempt, bound, client.MergeFrom(base))
	if err == nil {
		return nil
	}
	var stored karpv1.NodeClaim
	if p.live.Get(ctx, client.ObjectKeyFromObject(claim), &stored) == nil && stored.UID == claim.UID && stored.Annotations[machineAnnotation] == machine {
		return nil // Only the reply was lost.
	}
	return fmt.Errorf("annotating NodeClaim %s: %w", claim.Name, err)
}
