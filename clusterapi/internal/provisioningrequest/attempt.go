package provisioningrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// follow takes a step for a request that has an attempt open.
func (c *Controller) follow(ctx context.Context, r *request, all turns) error {
	a := r.progress.Attempt
	group, _ := c.engine.Group(a.group())
	if whole := group.AllOrNothing; whole.ID == r.transaction() && !whole.Stuck {
		u := r.newUpdate()
		u.progress.Attempt.Opened = true
		u.progress.Attempt.Contested = a.Contested || all.othersAttempting(r)
		u.setJoined(whole.Ready)
		if whole.RollingBack {
			u.setRollingBack(group.Backoff.Failure)
		}
		return c.write(ctx, r, u)
	}

	brought := slices.DeleteFunc(slices.Clone(group.Machines), func(m engine.Machine) bool {
		return m.Booking.ScaleUp != r.transaction() || m.Leaving || m.Node == nil
	})
	if len(brought) >= int(a.Nodes) {
		if slices.ContainsFunc(brought, func(m engine.Machine) bool { return m.Booking.Unreleased() }) {
			return nil // The engine has yet to take the taints off.
		}
		return c.handOver(ctx, r, &group, brought)
	}

	// The caches show neither the scale-up nor all of its Nodes. They may only be behind.
	outcome, err := c.engine.Outcome(ctx, a.group(), r.transaction())
	switch {
	case errors.Is(err, engine.ErrNotFound):
		return c.endAttempt(ctx, r, "the group is gone, or is no longer selected")
	case err != nil:
		return err
	case outcome.Open, outcome.Nodes >= a.Nodes:
		r.notBefore = c.engine.Now().Add(retryTime)
		return nil
	}
	return c.endFailedAttempt(ctx, r, outcome)
}

func (u *update) setJoined(ready int32) {
	a := u.progress.Attempt
	u.set(provisioned, metav1.ConditionFalse, provisioning, fmt.Sprintf("%d of %d nodes of %s have joined", ready, a.Nodes, a.Group))
}

func (u *update) setRollingBack(after txn.Failure) {
	message := "rolling back all nodes of " + u.progress.Attempt.Group
	if after.Class != "" {
		message += " after " + safetext.Clean(after.Error())
	}
	u.set(provisioned, metav1.ConditionFalse, rollingBack, message)
}

// endFailedAttempt works out why an attempt has ended without its Nodes, and whether that is the group's fault.
func (c *Controller) endFailedAttempt(ctx context.Context, r *request, outcome engine.Outcome) error {
	a, failure := r.progress.Attempt, outcome.Backoff.Failure
	switch {
	case errors.Is(r.growErr, txn.ErrBusy), errors.Is(r.growErr, txn.ErrBackoff):
		return c.endAttempt(ctx, r, "") // Another scale-up came in between.
	case errors.Is(r.growErr, txn.ErrExpired) && r.progress.Attempts < maxAttempts/2:
		return c.endAttempt(ctx, r, "") // The API server may only have been down.
	case r.growErr != nil:
		return c.endAttempt(ctx, r, r.growErr.Error())
	case outcome.Backoff.Since.After(a.Started):
		if planner.IsShortage(failure.Class) && a.Contested && !r.progress.Alone {
			return c.goAlone(ctx, r, failure)
		}
		return c.endAttempt(ctx, r, failure.Error())
	case a.Opened, outcome.Nodes > 0:
		return c.endAttempt(ctx, r, fmt.Sprintf("the scale-up was ended from outside, and has left %d of %d nodes; see the Events of the group", outcome.Nodes, a.Nodes))
	}
	return c.endAttempt(ctx, r, "") // The last leader crashed before it had opened the scale-up.
}

// endAttempt records that the attempt is over. Unless why is empty, its group is not tried again.
func (c *Controller) endAttempt(ctx context.Context, r *request, why string) error {
	u, f := c.withoutAttempt(r), failure{Group: r.progress.Attempt.Group, Message: safetext.Clean(why)}
	if why == "" {
		return c.write(ctx, r, u)
	}
	u.progress.Failures = append(u.progress.Failures, f)
	return c.writeAndReport(ctx, r, u, txn.ScaleUpFailed, f.String())
}

func (c *Controller) goAlone(ctx context.Context, r *request, shortage txn.Failure) error {
	u := c.withoutAttempt(r)
	u.progress.Alone = true
	message := fmt.Sprintf("%s: %v; another request was being served too, so the next attempt is made alone", r.progress.Attempt.Group, shortage)
	return c.writeAndReport(ctx, r, u, txn.ScaleUpFailed, safetext.OneLine(message))
}

func (c *Controller) withoutAttempt(r *request) *update {
	u := r.newUpdate()
	u.progress.Attempt, u.progress.RolledBack = nil, &rollback{Group: r.progress.Attempt.Group, At: c.engine.Now().UTC()}
	return u
}
