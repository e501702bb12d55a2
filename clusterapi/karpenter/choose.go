package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	karpv1alpha1 "sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// candidates returns the groups that are left to the claim, or an error if none is.
func (l *launch) candidates(ctx context.Context) ([]offer, error) {
	offers, err := l.offersOf(ctx, l.claim.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	fits := fitter(l.claim, l.spotless(ctx, offers))
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		id := o.ID.String()
		return slices.Contains(l.tried, id) || slices.Contains(l.passed, id) || !l.available(o) || !fits(o)
	})
	if len(offers) == 0 {
		return nil, fmt.Errorf("no group of ClusterAPINodeClass %s fits the claim and can grow", l.claim.Spec.NodeClassRef.Name)
	}
	return offers, nil
}

// choose returns the best candidate for a claim that names this group, or none. The claims of a burst choose
// before any has changed a group, so each counts against its choice until it calls arrived.
func (p *provider) choose(candidates []offer, named string) (best offer, arrived func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The named group may have the claim's replica, raised before a restart. Any spare one is already paid for.
	rank := func(o offer) int {
		return slices.Index([]bool{o.ID.String() == named, o.Spare > p.headed[o.ID], true}, true)
	}
	best = slices.MinFunc(candidates, func(a, b offer) int {
		return cmp.Or(rank(a)-rank(b), byPrice(a, b), cmp.Compare(a.Size+p.headed[a.ID], b.Size+p.headed[b.ID]))
	})
	p.headed[best.ID]++
	return best, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.headed[best.ID]--; p.headed[best.ID] == 0 {
			delete(p.headed, best.ID)
		}
	})
}

// foregone returns the candidate that [provider.choose] would give to every claim of a burst, if there is one.
func foregone(candidates []offer) (offer, bool) {
	best := slices.MinFunc(candidates, byPrice)
	return best, !slices.ContainsFunc(candidates, func(o offer) bool { return o.ID != best.ID && (o.Spare > 0 || byPrice(o, best) == 0) })
}

func byPrice(a, b offer) int { return cmp.Compare(a.Template.HourlyPrice, b.Template.HourlyPrice) }

// spotless returns the instance types that may serve a claim on demand although it asks for spot.
//
// If a pool allows both, consolidation asks for spot whether or not there is any. It has
// priced a type that has none on demand. A pod that needs spot never has such a type named.
func (l *launch) spotless(ctx context.Context, offers []offer) sets.Set[string] {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(l.claim.Spec.Requirements...)
	named := wanted.Get(corev1.LabelInstanceTypeStable)
	var pool karpv1.NodePool
	if named.Operator() != corev1.NodeSelectorOpIn || !slices.Equal(wanted.Get(karpv1.CapacityTypeLabelKey).Values(), []string{karpv1.CapacityTypeSpot}) ||
		l.cached.Get(ctx, client.ObjectKey{Name: l.claim.Labels[karpv1.NodePoolLabelKey]}, &pool) != nil ||
		!poolRequirements(&pool).Get(karpv1.CapacityTypeLabelKey).Has(karpv1.CapacityTypeOnDemand) {
		return nil
	}
	types := sets.New(named.Values()...)
	for _, o := range offers {
		if at := placeOf(o.labels); at.capacityType != karpv1.CapacityTypeOnDemand {
			types.Delete(at.instanceType)
		}
	}
	return types
}

// fitter returns the scheduler's own test of whether a group can serve a claim.
func fitter(claim *karpv1.NodeClaim, spotless sets.Set[string]) func(offer) bool {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	for key, value := range claim.Labels {
		if !wanted.Has(key) {
			wanted.Add(scheduling.NewLabelRequirements(map[string]string{key: value}).Values()...)
		}
	}
	// A NodeOverlay adds resources that no template has. The scheduler has then named the types that fit.
	overlaid := claim.Annotations[karpv1alpha1.CapacityOverlayAppliedAnnotationKey] == "true"
	return func(o offer) bool {
		r := o.requirements()
		if spotless.Has(o.labels[corev1.LabelInstanceTypeStable]) {
			delete(r, karpv1.CapacityTypeLabelKey)
		}
		return (overlaid || resources.Fits(claim.Spec.Resources.Requests, o.Template.Allocatable)) &&
			o.within(claim.Spec.Taints, claim.Spec.StartupTaints) && r.Intersects(wanted) == nil
	}
}
