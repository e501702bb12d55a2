package reconciler

import (
	"cmp"
	"slices"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// protections says which of a group's claims the core must not disrupt, by the name of the Machine. The core drains a
// Node before it calls Delete, so it has to know beforehand which Machines it could not remove. Package schedulerview tells it.
func protections(g catalog.Group, claimed []claimedMachine, isBusy func(node string) bool) map[string]nodeclaim.Protection {
	protected := map[string]nodeclaim.Protection{}
	groupBlocked := g.Paused.Holds() || g.Unusable.Holds() || g.ScaledByAutoscaler
	var staying []claimedMachine
	for _, machine := range claimed {
		if groupBlocked || machine.NotRemovable.Holds() || machine.Leaving {
			protected[machine.Name] = nodeclaim.RemovalBlocked
		}
		if !machine.Leaving && !isBeingDisrupted(machine.claim) {
			staying = append(staying, machine)
		}
	}
	needed := claimsNeededForMinimum(g, claimed)
	if needed <= 0 {
		return protected
	}
	if needed < len(staying) {
		sortByLikelihoodToStay(staying, isBusy)
		staying = staying[:needed]
	}
	for _, machine := range staying {
		protected[machine.Name] = cmp.Or(protected[machine.Name], nodeclaim.NeededForMinimum)
	}
	return protected
}

func isBeingDisrupted(claim *karpv1.NodeClaim) bool {
	return claim.DeletionTimestamp != nil || claim.StatusConditions(readOnly).IsTrue(karpv1.ConditionTypeDisruptionReason)
}

// claimsNeededForMinimum returns the group's minimum, less the Machines that have no claim and are there to stay.
func claimsNeededForMinimum(g catalog.Group, claimed []claimedMachine) int {
	hasClaim := map[string]bool{}
	for _, machine := range claimed {
		hasClaim[machine.Name] = true
	}
	needed := int(g.Settings.Min)
	for _, machine := range g.Machines {
		if !hasClaim[machine.Name] && !machine.Leaving && machine.Transaction == "" {
			needed--
		}
	}
	return needed
}

// sortByLikelihoodToStay puts busy nodes first, and among equals those that are already protected.
// The minimum then protects the nodes that would stay anyway, and every idle one above it can go.
func sortByLikelihoodToStay(machines []claimedMachine, isBusy func(node string) bool) {
	rank := map[string]int{}
	for _, machine := range machines {
		if machine.Node == nil || !isBusy(machine.Node.Name) {
			rank[machine.Name] += 2
		}
		if nodeclaim.ProtectionOf(machine.claim) == nodeclaim.Unprotected {
			rank[machine.Name]++
		}
	}
	slices.SortStableFunc(machines, func(a, b claimedMachine) int { return cmp.Compare(rank[a.Name], rank[b.Name]) })
}
