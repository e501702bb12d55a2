package karpenter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// provider implements Karpenter's CloudProvider on an engine.
type provider struct {
	engine *nodegroup.Engine
	// caller is the engine's name in ledgers and on the Machines that it claims.
	caller string
	// cached and live read the workload cluster, from the watch cache and past it.
	cached        client.Client
	live          client.Reader
	clock         clock.WithTicker
	launchTimeout time.Duration

	mu sync.Mutex
	// launching cancels the Create of each claim that is in one.
	launching map[types.UID]context.CancelFunc
	// resting holds the groups whose last launch failed. It covers for the
	// ledger's backoff when that could not be written.
	resting map[nodegroup.ID]time.Time
}

var _ cloudprovider.CloudProvider = (*provider)(nil)

func (*provider) Name() string { return "clusterapi" }

func (*provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.ClusterAPINodeClass{}}
}

// IsDrifted finds no drift of the provider's own: Cluster API rolls out a changed template itself.
func (*provider) IsDrifted(context.Context, *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

// RepairPolicies is empty: a node that breaks after joining is left to a MachineHealthCheck.
func (*provider) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

// Delete is called every few seconds until it reports that the Machine is gone.
func (p *provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	g, m, err := p.find(claim.Status.ProviderID)
	switch {
	case err != nil:
		return err
	case m.Claim != "" && m.Claim != string(claim.UID):
		return cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("machine %s now serves another claim", m.Name))
	case m.Leaving:
		return nil
	}
	err = p.engine.Shrink(ctx, g.ID, nodegroup.Victim{Name: m.Name})
	if errors.Is(err, txn.ErrBounds) {
		// The node is already drained, and the group's minimum keeps its replica.
		return p.engine.Replace(ctx, g.ID, m.Name)
	}
	return err
}

func (p *provider) Get(_ context.Context, providerID string) (*karpv1.NodeClaim, error) {
	g, m, err := p.find(providerID)
	if err != nil {
		return nil, err
	}
	return p.instance(g, m), nil
}

func (p *provider) List(context.Context) ([]*karpv1.NodeClaim, error) {
	var list []*karpv1.NodeClaim
	groups := p.engine.Groups()
	for i := range groups {
		for _, m := range groups[i].Machines {
			if m.Claim != "" && m.ProviderID != "" {
				list = append(list, p.instance(&groups[i], m))
			}
		}
	}
	return list, nil
}

func (p *provider) find(providerID string) (*nodegroup.Group, nodegroup.Machine, error) {
	at, err := p.engine.FindNode(providerID, "")
	if errors.Is(err, nodegroup.ErrAmbiguous) {
		return nil, nodegroup.Machine{}, fmt.Errorf("provider ID %q: %w", providerID, err)
	}
	if g, m, ok := p.machineAt(at); ok {
		return g, m, nil
	}
	return nil, nodegroup.Machine{}, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("no Machine has the provider ID %q", providerID))
}

func (p *provider) machineAt(at nodegroup.Location) (*nodegroup.Group, nodegroup.Machine, bool) {
	g, _ := p.engine.Group(at.Group)
	for _, m := range g.Machines {
		if m.Name == at.Machine {
			return &g, m, true
		}
	}
	return nil, nodegroup.Machine{}, false
}

// instance describes a Machine in the form that the core expects.
func (p *provider) instance(g *nodegroup.Group, m nodegroup.Machine) *karpv1.NodeClaim {
	capacity := g.Template.Capacity
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: nodeLabels(g), CreationTimestamp: metav1.NewTime(m.Created)},
		Status:     karpv1.NodeClaimStatus{ProviderID: m.ProviderID, Capacity: capacity.DeepCopy(), Allocatable: capacity.DeepCopy()},
	}
	// The core collects the claim of a Machine that has failed, and Delete then gives its replica back.
	if m.Leaving || m.Replaceable {
		claim.DeletionTimestamp = ptr.To(metav1.NewTime(p.clock.Now()))
	}
	return claim
}
