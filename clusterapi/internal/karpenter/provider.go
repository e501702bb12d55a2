package karpenter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/launch"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/schedulerview"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// provider implements Karpenter's CloudProvider. It has no state of its own.
type provider struct {
	engine      *engine.Engine
	workload    *workload.Client
	catalog     *catalog.Catalog
	launcher    *launch.Launcher
	repairAfter time.Duration
}

var _ cloudprovider.CloudProvider = (*provider)(nil)

func (*provider) Name() string { return "clusterapi" }

func (*provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.ClusterAPINodeClass{}}
}

func (p *provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	original, openedKeys := schedulerview.OriginalPool(pool)
	return p.catalog.InstanceTypes(ctx, original, openedKeys)
}

func (p *provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	return p.launcher.Create(ctx, claim)
}

// Delete is called every few seconds until it reports that the Machine is gone.
func (p *provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	group, machine, err := p.machineOf(claim)
	if err != nil || machine.Leaving {
		return err
	}
	victim := planner.Victim{Name: machine.Name, UID: machine.UID, Holder: string(claim.UID)}
	err = p.engine.Shrink(ctx, group.ID, victim)
	// The core has already drained the Node, so the Machine must go even if its replica has to stay. The replica is
	// kept by the group's minimum, by a tool that owns the count, or by a rollout that may last for good.
	blockedByRollout := errors.Is(err, txn.ErrExpired) && group.Rollout.Holds() && !machine.Rolls
	if errors.Is(err, txn.ErrBounds) || errors.Is(err, txn.ErrUnusable) || blockedByRollout {
		return p.engine.Replace(ctx, group.ID, victim)
	}
	return err
}

func (p *provider) Get(_ context.Context, providerID string) (*karpv1.NodeClaim, error) {
	at, searchErr := p.engine.FindNode(providerID, "")
	group, machine, err := p.machineAt(at, searchErr, providerID)
	if err != nil {
		return nil, err
	}
	return p.catalog.Describe(p.catalog.Group(group), machine), nil
}

func (p *provider) List(context.Context) ([]*karpv1.NodeClaim, error) {
	var list []*karpv1.NodeClaim
	groups := p.engine.Groups()
	for i := range groups {
		group := p.catalog.Group(&groups[i])
		for _, machine := range group.Machines {
			if (machine.Claim != "" || machine.ClaimedByPreviousProvider) && machine.ProviderID != "" {
				list = append(list, p.catalog.Describe(group, machine))
			}
		}
	}
	return list, nil
}

func (p *provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	class, classErr := p.workload.NodeClass(ctx, claim.Spec.NodeClassRef)
	// The core asks at each change of each claim, and nearly all are up to date. That can be told without a look at the group's other Machines.
	if at, err := nodeclaim.Locate(p.engine, claim); err == nil && classErr == nil {
		group, machine, found := p.engine.Outline(at)
		if found && machine.Claim == string(claim.UID) && catalog.Drift(claim, class, &group, machine) == "" {
			return "", nil
		}
	}
	group, machine, err := p.machineOf(claim)
	if err := cmp.Or(err, classErr); err != nil {
		return "", err
	}
	return catalog.Drift(claim, class, group, machine), nil
}

// RepairPolicies apply with the core's NodeRepair gate.
func (p *provider) RepairPolicies() []cloudprovider.RepairPolicy {
	return []cloudprovider.RepairPolicy{
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionFalse, TolerationDuration: p.repairAfter},
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionUnknown, TolerationDuration: p.repairAfter},
	}
}

// machineOf returns a launched claim's Machine, or the error that the core expects.
func (p *provider) machineOf(claim *karpv1.NodeClaim) (*engine.Group, engine.Machine, error) {
	at, searchErr := nodeclaim.Locate(p.engine, claim)
	group, machine, err := p.machineAt(at, searchErr, claim.Status.ProviderID)
	if err == nil && !nodeclaim.Owns(claim, machine) {
		err = cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("machine %s is no longer this claim's", machine.Name))
	}
	return group, machine, err
}

// machineAt turns the result of a search into a Machine, or the error that the core expects.
func (p *provider) machineAt(at engine.Location, searchErr error, providerID string) (*engine.Group, engine.Machine, error) {
	if errors.Is(searchErr, engine.ErrAmbiguous) {
		return nil, engine.Machine{}, fmt.Errorf("provider ID %q: %w", providerID, searchErr)
	}
	group, machine, found := nodeclaim.MachineAt(p.engine, at)
	if !found {
		return nil, engine.Machine{}, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("the Machine of provider ID %q is gone", providerID))
	}
	return group, machine, nil
}
