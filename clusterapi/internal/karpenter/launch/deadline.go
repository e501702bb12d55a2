package launch

import (
	"context"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The core looks at its launch timeout only after Create has returned, so a group's time to join is ours alone to enforce.

// RollbackMargin is the time that is left for a rollback between our deadline and the core's.
const RollbackMargin = 30 * time.Second

// inheritedDeadline is the deadline of a claim that an earlier leader sent to a group, after it had failed in a number of others.
// Nothing records when it got there, so that is estimated. A Machine that the claim has gets its full time in any case.
func inheritedDeadline(claim *karpv1.NodeClaim, failedGroups int, group *engine.Group) time.Time {
	estimate := claim.CreationTimestamp.Add(time.Duration(failedGroups+1) * group.JoinTimeout)
	return later(estimate, machineDeadline(claim, group))
}

// machineDeadline is how long the group's owner allows the claim's Machine as of now, or zero if the claim has none.
func machineDeadline(claim *karpv1.NodeClaim, group *engine.Group) time.Time {
	for _, machine := range group.Machines {
		if machine.Claim == string(claim.UID) && !machine.Leaving {
			return later(machine.Created.Add(group.JoinTimeout), machine.AllowedUntil)
		}
	}
	return time.Time{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// timeUntilOverdue returns the time to a deadline, plus RollbackMargin. A claim that is already late still gets that margin.
func (p Provisioner) timeUntilOverdue(deadline time.Time) time.Duration {
	return max(deadline.Sub(p.Scheduler.Now()), 0) + RollbackMargin
}

// untilOverdue returns a context that ends RollbackMargin after the deadline, since the engine gives no answer for a paused
// group, or while its API server is down. If the owner has allowed the claim's Machine more time by then, it waits for that too.
func (p Provisioner) untilOverdue(parent context.Context, claim *karpv1.NodeClaim, id machineapi.ID, deadline time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	p.Scheduler.Go(func() {
		for {
			host.Sleep(p.Scheduler, p.timeUntilOverdue(deadline), ctx.Done())
			if ctx.Err() != nil {
				return
			}
			group, _ := p.Engine.Group(id)
			extended := machineDeadline(claim, &group)
			if !extended.After(deadline) {
				cancel(context.DeadlineExceeded)
				return
			}
			deadline = extended
		}
	})
	return ctx, func() { cancel(nil) }
}
