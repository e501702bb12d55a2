package karpenter

import (
	"context"
	"slices"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The core looks at its launch timeout only after Create has returned, so a group's time to join is ours alone to enforce.

// launchTime is how long a claim may take: the flag, or its group's time to join if that is longer.
func (p *provider) launchTime(claim *karpv1.NodeClaim) time.Duration {
	id, _ := machineapi.ParseID(claim.Annotations[groupAnnotation])
	g, _ := p.engine.Group(id)
	return max(p.launchTimeout, g.JoinTimeout)
}

// inheritedDeadline is the deadline of a claim that an earlier leader sent to g after it had failed in tried other groups.
// Nothing records when it got there, so that is estimated. A Machine that the claim has gets its full time in any case.
func inheritedDeadline(claim *karpv1.NodeClaim, tried int, g *engine.Group) time.Time {
	deadline := claim.CreationTimestamp.Add(time.Duration(tried+1) * g.JoinTimeout)
	if due := machineDeadline(claim, g); due.After(deadline) {
		return due
	}
	return deadline
}

// machineDeadline is how long the group's owner allows the claim's Machine as of now, or zero if the claim has none.
func machineDeadline(claim *karpv1.NodeClaim, g *engine.Group) time.Time {
	for _, m := range g.Machines {
		if m.Claim == string(claim.UID) && !m.Leaving {
			return slices.MaxFunc([]time.Time{m.Created.Add(g.JoinTimeout), m.AllowedUntil}, time.Time.Compare)
		}
	}
	return time.Time{}
}

// untilOverdue returns a context that ends launchMargin after the deadline, since a paused group, or one whose API
// server is down, gives no answer. If the owner has allowed the claim's Machine more time by then, it waits for that too.
func (p *provider) untilOverdue(core context.Context, claim *karpv1.NodeClaim, group machineapi.ID, deadline time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(core)
	p.host.Go(func() {
		for {
			if host.Sleep(p.host, max(deadline.Sub(p.host.Now()), 0)+launchMargin, ctx.Done()); ctx.Err() != nil {
				return
			}
			g, _ := p.engine.Group(group)
			due := machineDeadline(claim, &g)
			if !due.After(deadline) {
				cancel(context.DeadlineExceeded)
				return
			}
			deadline = due
		}
	})
	return ctx, func() { cancel(nil) }
}
