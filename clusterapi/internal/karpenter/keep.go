package karpenter

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// keeping is why a claim is kept from disruption.
type keeping string

const (
	// keptForMinimum stops consolidation. Drift goes on, as that Machine is replaced in place.
	keptForMinimum keeping = "minimum"
	// keptForPlatform stops both, since the Machine could not be removed once it was drained.
	keptForPlatform keeping = "blocked"
)

// held is a Machine with its launched claim.
type held struct {
	engine.Machine
	claim *karpv1.NodeClaim
}

// keep says which of a group's claims the core must leave alone, by the name of the Machine.
func keep(o offer, claims []held, busy func(node string) bool) map[string]keeping {
	kept, claimed := map[string]keeping{}, map[string]bool{}
	var free []held
	for _, h := range claims {
		claimed[h.Name] = true
		going := h.claim.DeletionTimestamp != nil || h.claim.StatusConditions(observed).IsTrue(karpv1.ConditionTypeDisruptionReason)
		if cmp.Or(o.Paused.String(), o.Unusable.String(), h.NotRemovable.String()) != "" || h.Leaving || o.rivalled {
			kept[h.Name] = keptForPlatform
		}
		if !going && !h.Leaving {
			free = append(free, h)
		}
	}
	need := int(o.Settings.Min)
	for _, m := range o.Machines {
		if !claimed[m.Name] && !m.Leaving && m.Transaction == "" {
			need--
		}
	}
	if 0 < need && need < len(free) {
		// The minimum keeps the nodes that would stay anyway, so that every idle one above it can go.
		rank := map[string]int{}
		for _, h := range free {
			if h.Node == nil || !busy(h.Node.Name) {
				rank[h.Name] += 2
			}
			if h.claim.Annotations[keptAnnotation] == "" {
				rank[h.Name]++
			}
		}
		slices.SortStableFunc(free, func(a, b held) int { return rank[a.Name] - rank[b.Name] })
	}
	for _, h := range free[:max(0, min(need, len(free)))] {
		kept[h.Name] = cmp.Or(kept[h.Name], keptForMinimum)
	}
	return kept
}

// busy reports whether a node has pods that would have to move.
func (p *provider) busy(ctx context.Context, node string) bool {
	var pods corev1.PodList
	err := p.cached.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}, client.UnsafeDisableDeepCopy)
	return err != nil || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return podutils.IsReschedulable(&pod) })
}
