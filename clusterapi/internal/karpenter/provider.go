package karpenter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// provider implements Karpenter's CloudProvider on an engine.
type provider struct {
	engine *engine.Engine
	// caller is the engine's name in ledgers and on the Machines that it claims.
	caller string
	// cached and live read the workload cluster, from the watch cache and past it.
	cached, live  client.Reader
	writer        writer
	host          host.Scheduler
	launchTimeout time.Duration
	repairAfter   time.Duration
	// usesOverlays and usesDRA are set if the core has its NodeOverlay gate on, and schedules pods with ResourceClaims.
	usesOverlays, usesDRA bool
	asked                 askedCache
	rival                 rival
	enrolments            enrolments
	// changed has a token when a sweep is due.
	changed chan struct{}
	// writes has a token for each patch that may be sent at once.
	writes chan struct{}
	// reconsider has the core look again for nodes to consolidate.
	reconsider func()

	mu sync.Mutex
	// launching cancels the Create of each claim that is in one.
	launching map[types.UID]context.CancelFunc
	// resting covers for the ledger's backoff when that could not be written.
	resting map[machineapi.ID]time.Time
	// headed counts the claims that have chosen each group and have no Machine yet.
	headed map[machineapi.ID]int32
	// elected is when this process began to lead, or zero.
	elected time.Time
}

var _ cloudprovider.CloudProvider = (*provider)(nil)

func newProvider(caller string, scheduler host.Scheduler, f *flags) *provider {
	writes := make(chan struct{}, 32)
	for range cap(writes) {
		writes <- struct{}{}
	}
	return &provider{
		writes: writes, caller: caller, host: scheduler, launchTimeout: f.launchTimeout, repairAfter: f.repairAfter, changed: make(chan struct{}, 1), reconsider: func() {},
		launching: map[types.UID]context.CancelFunc{}, resting: map[machineapi.ID]time.Time{}, headed: map[machineapi.ID]int32{},
	}
}

// engineConfig completes config for use under Karpenter.
func (p *provider) engineConfig(config engine.Config, namespace, cluster string) (engine.Config, error) {
	members, err := labels.Parse(wellknown.MemberLabel)
	config.Selectors = []engine.Selector{{Namespace: namespace, Cluster: cluster, Labels: members}}
	config.Caller, config.Claims, config.Learn, config.Changed = p.caller, true, true, func(machineapi.ID) { p.wake() }
	config.ReplacesProvider = true
	config.Waits = planner.Policy{JoinTimeout: p.launchTimeout - min(launchMargin, p.launchTimeout/3)}.Override(config.Waits)
	return config, err
}

func (p *provider) since(t time.Time) time.Duration { return p.host.Now().Sub(t) }

func (*provider) Name() string { return "clusterapi" }

func (*provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.ClusterAPINodeClass{}}
}

// Delete is called every few seconds until it reports that the Machine is gone.
func (p *provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	g, m, err := p.machineFor(claim)
	if err != nil || m.Leaving {
		return err
	}
	victim := planner.Victim{Name: m.Name, UID: m.UID, Holder: string(claim.UID)}
	err = p.engine.Shrink(ctx, g.ID, victim)
	// The node is already drained. Its replica is kept by the minimum, by a tool that owns the count, or by a rollout that may last for good.
	if errors.Is(err, txn.ErrBounds) || errors.Is(err, txn.ErrUnusable) || errors.Is(err, txn.ErrExpired) && g.Rollout.Holds() && !m.Rolls {
		return p.engine.Replace(ctx, g.ID, victim)
	}
	return err
}

func (p *provider) Get(_ context.Context, providerID string) (*karpv1.NodeClaim, error) {
	at, err := p.engine.FindNode(providerID, "")
	g, m, err := p.found(at, err, providerID)
	if err != nil {
		return nil, err
	}
	return p.instance(p.offerOf(g), m), nil
}

func (p *provider) List(context.Context) ([]*karpv1.NodeClaim, error) {
	var list []*karpv1.NodeClaim
	groups := p.engine.Groups()
	for i := range groups {
		o := p.offerOf(&groups[i])
		for _, m := range o.Machines {
			if (m.Claim != "" || m.ClaimedByPreviousProvider) && m.ProviderID != "" {
				list = append(list, p.instance(o, m))
			}
		}
	}
	return list, nil
}

// locate finds a launched claim's Machine by the name that the claim has for it, if
// any: on bare metal, the next Machine on the same host has the same provider ID.
func (p *provider) locate(claim *karpv1.NodeClaim) (engine.Location, error) {
	if namespace, name := machineOf(claim); name != "" {
		return p.engine.FindMachine(namespace, name)
	}
	return p.engine.FindNode(claim.Status.ProviderID, "")
}

func (p *provider) machineFor(claim *karpv1.NodeClaim) (*engine.Group, engine.Machine, error) {
	at, err := p.locate(claim)
	g, m, err := p.found(at, err, claim.Status.ProviderID)
	if err == nil && !holds(claim, m) {
		err = cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("machine %s is no longer this claim's", m.Name))
	}
	return g, m, err
}

// holds reports whether a Machine that a launched claim names is still that claim's, and not a later one of the name.
func holds(claim *karpv1.NodeClaim, m engine.Machine) bool {
	return m.Claim == string(claim.UID) || m.Claim == "" && platform.ProviderKey(m.ProviderID) == platform.ProviderKey(claim.Status.ProviderID)
}

// found turns the result of a search into a Machine, or the error that the core expects.
func (p *provider) found(at engine.Location, err error, providerID string) (*engine.Group, engine.Machine, error) {
	if errors.Is(err, engine.ErrAmbiguous) {
		return nil, engine.Machine{}, fmt.Errorf("provider ID %q: %w", providerID, err)
	}
	if g, m, ok := p.machineAt(at); ok {
		return g, m, nil
	}
	return nil, engine.Machine{}, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("the Machine of provider ID %q is gone", providerID))
}

func (p *provider) machineAt(at engine.Location) (*engine.Group, engine.Machine, bool) {
	g, _ := p.engine.Group(at.Group)
	m, ok := machineIn(&g, at.Machine)
	return &g, m, ok
}

// machineIn takes a nil g to have no Machines.
func machineIn(g *engine.Group, name string) (engine.Machine, bool) {
	if g != nil {
		if i, ok := slices.BinarySearchFunc(g.Machines, name, func(m engine.Machine, name string) int { return cmp.Compare(m.Name, name) }); ok {
			return g.Machines[i], true
		}
	}
	return engine.Machine{}, false
}

// instance describes a Machine in the form that the core expects.
func (p *provider) instance(o offer, m engine.Machine) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: o.labels, CreationTimestamp: metav1.NewTime(m.Created)},
		Status:     karpv1.NodeClaimStatus{ProviderID: m.ProviderID, Capacity: o.Template.Capacity.DeepCopy(), Allocatable: o.Template.Allocatable.DeepCopy()},
	}
	if m.Leaving {
		claim.DeletionTimestamp = ptr.To(metav1.NewTime(p.host.Now()))
	}
	return claim
}
