package launch

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Shrinker is the part of the engine that removes Machines with their replicas.
type Shrinker interface {
	Shrink(ctx context.Context, id machineapi.ID, victims ...planner.Victim) error
}

// Orphans finds and gives back the Machines that carry the label of a claim which is gone, or which has another Machine.
type Orphans struct {
	Engine   Shrinker
	Workload *workload.Client
	InFlight *InFlight
	// Caller is our name on the Machines that we claim. The claims of another caller are in another cluster.
	Caller string
}

// orphanScope says among which of a group's Machines to look for orphans.
type orphanScope int

const (
	inWholeGroup orphanScope = iota
	inOpenScaleUps
)

// Suspected reports whether a group seems to have orphans, going by these claims, which are keyed by UID.
func (o *Orphans) Suspected(group *engine.Group, claims map[string]*karpv1.NodeClaim) bool {
	suspects := o.suspects(group, inWholeGroup)
	for uid := range suspects {
		if claim := claims[uid]; claim != nil {
			suspects.removeOwnedBy(claim, group.ID)
		}
	}
	return len(suspects) > 0
}

// Release gives back a group's orphans, with their replicas.
func (o *Orphans) Release(ctx context.Context, group *engine.Group) error {
	return o.release(ctx, group, inWholeGroup)
}

func (o *Orphans) release(ctx context.Context, group *engine.Group, scope orphanScope) error {
	suspects := o.suspects(group, scope)
	// The cache clears most suspects at no cost. But it may lack a new claim, so only the API server can say that a claim is gone.
	for _, reader := range []client.Reader{o.Workload.Cache, o.Workload.Live} {
		if len(suspects) == 0 {
			return nil
		}
		var claims karpv1.NodeClaimList
		if err := reader.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing NodeClaims: %w", err)
		}
		for i := range claims.Items {
			suspects.removeOwnedBy(&claims.Items[i], group.ID)
		}
	}
	var victims []planner.Victim
	for _, uid := range slices.Sorted(maps.Keys(suspects)) {
		for _, name := range suspects[uid] {
			victims = append(victims, planner.Victim{Name: name, Orphan: uid})
		}
	}
	if len(victims) == 0 {
		return nil
	}
	return o.Engine.Shrink(ctx, group.ID, victims...)
}

// suspectSet holds the names of the Machines that may be orphans, by the UID in their claim label.
type suspectSet map[string][]string

// suspects returns the Machines of a group that we have claimed, and that no Create is waiting for.
func (o *Orphans) suspects(group *engine.Group, scope orphanScope) suspectSet {
	return o.InFlight.notAwaited(group.Machines, func(machine *engine.Machine) bool {
		inScope := scope == inWholeGroup || machine.Transaction != ""
		return inScope && machine.Claim != "" && machine.Claimant == o.Caller && !machine.Leaving
	})
}

// removeOwnedBy takes out the Machines that an existing claim still needs.
func (s suspectSet) removeOwnedBy(claim *karpv1.NodeClaim, group machineapi.ID) {
	launched := claim.Status.ProviderID != ""
	// The core drops a deleted claim that has no provider ID without calling Delete, so such a claim is as good as gone.
	if claim.DeletionTimestamp != nil && !launched {
		return
	}
	// Two Machines can carry one claim's label: our write to Machine A lands late, after the claim has got Machine B. Once the claim
	// is launched, its annotation says which is its own, and the other is an orphan. Until then, the annotation may name a Machine
	// that the claim has lost, so it keeps both.
	uid := string(claim.UID)
	own := claim.Annotations[nodeclaim.MachineAnnotation]
	s[uid] = slices.DeleteFunc(s[uid], func(name string) bool {
		return own == "" || !launched || own == nodeclaim.MachineKey(group, name)
	})
	if len(s[uid]) == 0 {
		delete(s, uid)
	}
}
