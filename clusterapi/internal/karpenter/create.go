package karpenter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// slowLaunch leaves little of the 15 minutes that the core allows for registration.
const slowLaunch = 5 * time.Minute

// Create returns once the claim's Machine is a Node, or is rolled back. Meanwhile
// [schedulerView] keeps the wait from holding up other claims.
//
// The core never calls Delete for a claim that did not launch, and retries any
// error but insufficient capacity. So every failure is undone here and then
// reported as that, which makes the core drop the claim and schedule afresh.
func (p *provider) Create(core context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	ctx, cancel := context.WithCancel(core)
	defer cancel()
	defer p.track(ctx, claim, cancel)()

	late := p.since(claim.CreationTimestamp.Time) >= p.launchTime(claim)
	l := &launch{provider: p, claim: claim.DeepCopy(), began: p.host.Now(), first: p.madeInThisTerm(claim)}
	for {
		o, m, err := l.run(ctx)
		switch {
		case err == nil:
			return p.launched(ctx, claim, l.claim, o, m)
		case errors.Is(err, engine.ErrNotLeader) && !errors.Is(err, errOvertaken):
			// Given an error, the core would end an old claim as timed out. It is for the next leader.
			p.host.Wait(core.Done())
			return nil, err
		}
		// Any error may have the core delete the claim, so it must rest on the claim as it is now.
		stored, unread := l.reread(ctx)
		for ; unread != nil && ctx.Err() == nil; stored, unread = l.reread(ctx) {
			host.Sleep(p.host, time.Second, ctx.Done())
		}
		switch {
		case stored == nil || stored.DeletionTimestamp != nil || ctx.Err() != nil:
			return nil, err
		case stored.Status.ProviderID != "":
			claim.Labels, claim.Annotations, claim.Status.Conditions = stored.Labels, stored.Annotations, stored.Status.Conditions
			return stored.DeepCopy(), nil
		case errors.Is(err, errOvertaken):
			host.Sleep(p.host, time.Second, ctx.Done())
			l = &launch{provider: p, claim: stored, began: l.began}
		case late:
			// It timed out while we were down. The core ends it itself, and counts that against the NodePool's health.
			return nil, cloudprovider.NewCreateError(err, "LaunchTimedOut", safetext.Clean(err.Error()))
		default:
			return nil, cloudprovider.NewInsufficientCapacityError(err)
		}
	}
}

func (p *provider) madeInThisTerm(claim *karpv1.NodeClaim) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.elected.IsZero() && !claim.CreationTimestamp.Time.Before(p.elected.Truncate(time.Second))
}

// launched returns Create's answer. It also amends claim, which the core is about to store and copy to the Node.
// What matters is stored here too: if the core's own write fails, its retry does not call us.
func (p *provider) launched(ctx context.Context, claim, stored *karpv1.NodeClaim, o offer, m engine.Machine) (*karpv1.NodeClaim, error) {
	answer := p.instance(o, m)
	answer.Labels = p.labelsFor(ctx, claim, o, m)
	if node := p.inService(ctx, m, claim.CreationTimestamp.Time); node != nil {
		p.keepLabels(ctx, claim, node, answer.Labels)
		if err := p.keepTaints(ctx, claim, o.ID, node); err != nil {
			return nil, err
		}
	}
	// Where a pool allows several values of a label, the core has picked any one.
	picked := claim.Labels
	claim.Labels = merged(picked, answer.Labels)
	if !maps.Equal(claim.Labels, merged(answer.Labels, picked)) {
		corrected := stored.DeepCopy()
		corrected.Labels = maps.Clone(claim.Labels)
		_ = p.patch(ctx, stored, corrected, false)
	}
	claim.Annotations = merged(stored.Annotations, map[string]string{machineAnnotation: o.ID.Namespace + "/" + m.Name, wellknown.PoolTaintsAnnotation: poolTaints(claim)})

	// The core counts those minutes from the claim's creation, unless we start them again.
	if c := claim.StatusConditions().Get(karpv1.ConditionTypeRegistered); c.IsUnknown() && p.since(c.LastTransitionTime.Time) > slowLaunch {
		for i := range claim.Status.Conditions {
			if c := &claim.Status.Conditions[i]; c.Type == karpv1.ConditionTypeRegistered {
				c.LastTransitionTime = metav1.NewTime(p.host.Now())
			}
		}
		restarted := stored.DeepCopy()
		restarted.Status.Conditions = slices.Clone(claim.Status.Conditions)
		limited, cancel := p.host.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		_ = p.writer.patchStatus(limited, stored, restarted)
	}
	// A Node that reaches the core's cache before the claim has its provider ID wakes nothing.
	for tries := 0; m.Node != nil && tries < 100 && ctx.Err() == nil; tries++ {
		if p.cached.Get(ctx, client.ObjectKey{Name: m.Node.Name}, &corev1.Node{}, client.UnsafeDisableDeepCopy) == nil {
			break
		}
		host.Sleep(p.host, 50*time.Millisecond, ctx.Done())
	}
	return answer, nil
}

// merged returns a new map, in which strong wins.
func merged(weak, strong map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, weak)
	maps.Copy(out, strong)
	return out
}

// labelsFor prefers what the Node says of itself, since the core overwrites that
// with the claim's labels. A value that the pool rules out would be drift, so it is not taken.
func (p *provider) labelsFor(ctx context.Context, claim *karpv1.NodeClaim, o offer, m engine.Machine) map[string]string {
	labels := maps.Clone(o.labels)
	delete(labels, taintsLabel)
	// A label that we only know from earlier Nodes is left for this one to show, unless the pool has the core set it anyway.
	// It may mean that an agent is ready, or have another value here. If we wrote it, we would never find that out.
	maps.DeleteFunc(labels, func(key, _ string) bool {
		_, picked := claim.Labels[key]
		return o.onlyObserved(key) && !picked
	})
	if m.Node == nil {
		return labels
	}
	allowed := poolRequirements(p.poolOf(ctx, claim))
	for key, value := range m.Node.Placement() {
		// The core reads an old spelling of a key as the new one, and two values would then rule each other out.
		if _, alias := karpv1.NormalizedLabels[key]; !alias && allowed.Get(key).Has(value) {
			labels[key] = value
		}
	}
	return labels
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
		p.wake()
	}
}
