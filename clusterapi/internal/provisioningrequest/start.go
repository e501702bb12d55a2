package provisioningrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	// patience is how long after its creation a request waits for a busy group, although a dearer one is free.
	patience = 15 * time.Minute
	// deletionWait is how long the next attempt waits for the Machines of the last one to go. They may still count against a quota that both groups share.
	deletionWait = time.Minute
)

// start takes a step for a request that has no attempt open. It begins one, has the request wait, or fails it.
func (c *Controller) start(ctx context.Context, r *request, all turns) error {
	validFor, err := validity(r.Spec.Parameters)
	if err == nil && r.demand == nil {
		r.demand, err = c.readDemand(ctx, r)
	}
	switch _, invalid := errors.AsType[invalidError](err); {
	case invalid:
		return c.fail(ctx, r, invalidRequest, err.Error())
	case apierrors.IsForbidden(err):
		return c.fail(ctx, r, missingRight, err.Error())
	case errors.Is(err, errTemplateAwaited):
		return nil
	case err != nil:
		return err
	}

	// All the requests of a pass share the offers, until one of them changes a group.
	if c.offers == nil {
		if c.offers, err = c.config.Autoscaler.Offers(ctx, c.engine.Groups()); err != nil {
			return err
		}
	}
	age := c.engine.Now().Sub(r.CreationTimestamp.Time)
	next := choose(r.demand, c.offers, &r.progress, age < patience, c.engine.TryAllOrNothing)
	r.awaitsTurn = next.best != nil && !all.mayBegin(r)
	switch {
	case next.best == nil && next.awaited == nil:
		return c.failInEachGroup(ctx, r, noGroupCanServe, "no group can serve the request", next.refusals)
	case r.progress.Attempts >= maxAttempts:
		return c.failInEachGroup(ctx, r, noGroupCanServe, fmt.Sprintf("%d attempts have failed, which is the limit", maxAttempts), nil)
	case age > validFor:
		if next.awaited != nil {
			next.refusals = slices.Insert(next.refusals, 0, *next.awaited)
		}
		return c.failInEachGroup(ctx, r, expired, fmt.Sprintf("the request was valid for %s", validFor), next.refusals)
	case next.best == nil:
		return c.wait(ctx, r, "waiting for "+next.awaited.String())
	case r.awaitsTurn:
		return c.wait(ctx, r, "waiting for another request, which may need the same quota")
	case c.stillDeleting(r.progress.RolledBack):
		return c.wait(ctx, r, "waiting for the Machines that were rolled back in "+r.progress.RolledBack.Group+" to go")
	}
	return c.begin(ctx, r, next.best, all.othersAttempting(r))
}

func (c *Controller) wait(ctx context.Context, r *request, message string) error {
	r.notBefore = c.engine.Now().Truncate(retryTime).Add(retryTime) // All that wait are looked at in the same pass, so that the oldest is first.
	u := r.newUpdate()
	u.set(provisioned, metav1.ConditionFalse, waiting, message)
	return c.write(ctx, r, u)
}

func (c *Controller) stillDeleting(last *rollback) bool {
	if last == nil || c.engine.Now().Sub(last.At) > deletionWait {
		return false
	}
	id, _ := machineapi.ParseID(last.Group)
	group, _ := c.engine.Group(id)
	return slices.ContainsFunc(group.Machines, func(m engine.Machine) bool { return m.Leaving })
}

// begin records an attempt, and then opens its scale-up. However that call ends, follow finds out what has become of it.
func (c *Controller) begin(ctx context.Context, r *request, in *candidate, contested bool) error {
	r.growErr = nil
	u := r.newUpdate()
	u.progress.Attempts++
	u.progress.Attempt = &attempt{Group: in.Group.ID.String(), NodePool: in.NodePool, Nodes: in.nodes, Started: c.engine.Now().UTC(), Contested: contested}
	u.setJoined(0)
	if err := c.write(ctx, r, u); err != nil {
		return err
	}
	c.offers = nil
	_, r.growErr = c.engine.GrowAllOrNothing(ctx, in.Group.ID, in.nodes, r.transaction())
	return nil
}
