package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// candidates returns the groups that are left to the claim, or an error if none is.
func (l *launch) candidates(ctx context.Context) ([]offer, error) {
	pool := l.poolOf(ctx, l.claim)
	offers, err := l.offersOf(ctx, l.claim.Spec.NodeClassRef, pool)
	if err != nil {
		return nil, err
	}
	fits, skipped := fitter(l.claim, pool, offers), strings.Split(l.claim.Annotations[skippedAnnotation], ",")
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		id := o.ID.String()
		return slices.Contains(l.tried, id) || slices.Contains(l.passed, id) || slices.Contains(skipped, id) || !l.available(o) || !fits(o)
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

// spotless returns the instance types that may serve a claim on demand although it asks for spot.
//
// If a pool allows both, consolidation asks for spot whether or not there is any. For a type with
// no spot group, it has gone by the on-demand price. A pod that needs spot never has such a type named.
func spotless(wanted scheduling.Requirements, pool *karpv1.NodePool, offers []offer) sets.Set[string] {
	named := wanted.Get(corev1.LabelInstanceTypeStable)
	if named.Operator() != corev1.NodeSelectorOpIn || !slices.Equal(wanted.Get(karpv1.CapacityTypeLabelKey).Values(), []string{karpv1.CapacityTypeSpot}) ||
		pool.Name == "" || !poolRequirements(pool).Get(karpv1.CapacityTypeLabelKey).Has(karpv1.CapacityTypeOnDemand) {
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

// fitter returns the scheduler's own test of whether one of the groups can serve a claim.
func fitter(claim *karpv1.NodeClaim, pool *karpv1.NodePool, offers []offer) func(offer) bool {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	onDemand, opened := spotless(wanted, pool, offers), openedKeys(claim.Annotations)
	for key, value := range claim.Labels {
		if !wanted.Has(key) {
			wanted.Add(scheduling.NewLabelRequirements(map[string]string{key: value}).Values()...)
		}
	}
	drivers := map[string]bool{}
	for _, o := range offers {
		drivers[o.Template.Devices.Driver] = true
	}
	return func(o offer) bool {
		r := o.requirements(opened...)
		if onDemand.Has(o.labels[corev1.LabelInstanceTypeStable]) {
			delete(r, karpv1.CapacityTypeLabelKey)
		}
		return resources.Fits(claim.Spec.Resources.Requests, o.Template.Allocatable) && o.hasDriversOf(claim, drivers) &&
			o.within(claim.Spec.Taints, claim.Spec.StartupTaints) && r.Intersects(wanted) == nil
	}
}
