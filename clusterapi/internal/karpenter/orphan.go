package karpenter

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// suspects returns, by claim, the Machines of g that we claimed and that no Create is
// waiting for. Unless all is set, it takes only those of open grows.
func (p *provider) suspects(g *engine.Group, all bool) map[string][]string {
	suspects := map[string][]string{}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range g.Machines {
		if m.Claim != "" && m.Claimant == p.caller && !m.Leaving && (all || m.Transaction != "") && p.launching[types.UID(m.Claim)] == nil {
			suspects[m.Claim] = append(suspects[m.Claim], m.Name)
		}
	}
	return suspects
}

// clearSuspect takes the Machine that a claim still holds out of suspects.
func clearSuspect(suspects map[string][]string, namespace string, c *karpv1.NodeClaim) {
	// The core drops a deleted claim that has no provider ID without telling us.
	if c == nil || c.DeletionTimestamp != nil && c.Status.ProviderID == "" {
		return
	}
	// A late write can leave a claim on a second Machine, which is an orphan too once the claim is launched.
	// Until then its annotation may be of a Machine that it has lost.
	uid, bound := string(c.UID), c.Annotations[machineAnnotation]
	if suspects[uid] = slices.DeleteFunc(suspects[uid], func(name string) bool { return bound == "" || c.Status.ProviderID == "" || bound == namespace+"/"+name }); len(suspects[uid]) == 0 {
		delete(suspects, uid)
	}
}

// releaseOrphans gives back the suspects whose claims are gone.
func (p *provider) releaseOrphans(ctx context.Context, g *engine.Group, all bool) error {
	orphans := p.suspects(g, all)
	// The cache rules out most. Only the API server can say that a claim is gone.
	for _, reader := range []client.Reader{p.cached, p.live} {
		if len(orphans) == 0 {
			return nil
		}
		var claims karpv1.NodeClaimList
		if err := reader.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing NodeClaims: %w", err)
		}
		for i := range claims.Items {
			clearSuspect(orphans, g.ID.Namespace, &claims.Items[i])
		}
	}
	var victims []planner.Victim
	for _, claim := range slices.Sorted(maps.Keys(orphans)) {
		for _, name := range orphans[claim] {
			victims = append(victims, planner.Victim{Name: name, Orphan: claim})
		}
	}
	if len(victims) == 0 {
		return nil
	}
	return p.engine.Shrink(ctx, g.ID, victims...)
}
