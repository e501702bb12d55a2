package provisioningrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The reasons of the condition Provisioned while it is false.
const (
	waiting      = "Waiting"
	provisioning = "Provisioning"
	rollingBack  = "RollingBack"
)

// The reasons of the condition Failed.
const (
	invalidRequest  = "InvalidRequest"
	missingRight    = "MissingRight"
	noGroupCanServe = "NoGroupCanServe"
	expired         = "Expired"
)

// maxListedGroups is how many groups the message of a failed request names. Kueue copies it to the Workload.
const maxListedGroups = 10

// handOver makes a request Provisioned, once the Nodes of its scale-up are fit for its pods.
func (c *Controller) handOver(ctx context.Context, r *request, group *engine.Group, machines []engine.Machine) error {
	a := r.progress.Attempt
	bookedUntil := slices.MinFunc(machines, func(a, b engine.Machine) int { return a.Booking.Until.Compare(b.Booking.Until) }).Booking.Until
	if !c.engine.Now().Before(bookedUntil) {
		return c.fail(ctx, r, expired, "the nodes of "+a.Group+" had joined, but their booking ended before they could be handed over; see the log of scaletx")
	}
	var errs []error
	for _, m := range machines {
		if c.config.LabelsNodes && !m.Node.HasLabel(NodeLabel) {
			errs = append(errs, c.label(ctx, m.Node.Name, r))
		}
	}
	adopted, err := c.config.Autoscaler.Adopt(ctx, group, a.NodePool, machines)
	allReady := !slices.ContainsFunc(machines, func(m engine.Machine) bool { return !m.Ready })
	if err := errors.Join(append(errs, err)...); err != nil || !adopted || !allReady {
		return err
	}

	u := r.newUpdate()
	u.progress.BookedUntil = bookedUntil
	u.details[groupDetail], u.details[nodesDetail] = a.Group, strconv.Itoa(int(a.Nodes))
	if c.config.LabelsNodes {
		u.details[requestDetail] = string(r.UID)
	}
	message := fmt.Sprintf("all %d nodes of %s are Ready", a.Nodes, a.Group)
	u.set(provisioned, metav1.ConditionTrue, provisioned, message)
	return c.writeAndReport(ctx, r, u, txn.RequestProvisioned, message)
}

// label gives a Node the label by which the request's pods can be pinned to it. It updates and does not patch, because cluster-autoscaler's role allows only that.
func (c *Controller) label(ctx context.Context, name string, r *request) error {
	nodes := c.cluster.core.Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil || node.Labels[NodeLabel] == string(r.UID) {
			return err
		}
		metav1.SetMetaDataLabel(&node.ObjectMeta, NodeLabel, string(r.UID))
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{FieldManager: wellknown.FieldManager})
		return err
	})
	// RetryOnConflict returns nil for a request that has timed out.
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("labelling Node %s: %w", name, err)
	}
	return nil
}

func (c *Controller) expireBooking(ctx context.Context, r *request) error {
	if c.engine.Now().Before(r.progress.BookedUntil) {
		return nil
	}
	u := r.newUpdate()
	u.set(bookingExpired, metav1.ConditionTrue, bookingExpired, "the autoscaler may now remove the nodes that are idle")
	return c.write(ctx, r, u)
}

// failInEachGroup fails a request with the error of each group in which it has failed, and then with the refusals of the others.
func (c *Controller) failInEachGroup(ctx context.Context, r *request, reason, summary string, refusals []failure) error {
	all := slices.Concat(r.progress.Failures, refusals)
	parts := []string{summary}
	for _, f := range all[:min(len(all), maxListedGroups)] {
		parts = append(parts, f.String())
	}
	if more := len(all) - maxListedGroups; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	if len(all) == 0 && reason == noGroupCanServe {
		parts = append(parts, "see with \"scaletx status\" that the autoscaler has a group")
	}
	return c.writeFailed(ctx, r, reason, strings.Join(parts, ". "))
}

// fail fails a request with a message that may quote it.
func (c *Controller) fail(ctx context.Context, r *request, reason, message string) error {
	return c.writeFailed(ctx, r, reason, safetext.Clean(message))
}

func (c *Controller) writeFailed(ctx context.Context, r *request, reason, message string) error {
	u := r.newUpdate()
	u.set(provisioned, metav1.ConditionFalse, reason, "the request has failed")
	u.set(failed, metav1.ConditionTrue, reason, message)
	return c.writeAndReport(ctx, r, u, txn.RequestFailed, message)
}

// writeAndReport stores an update, and then tells of it in the log, in an Event on the request, and in the metrics.
func (c *Controller) writeAndReport(ctx context.Context, r *request, u *update, reason txn.Reason, message string) error {
	if err := c.write(ctx, r, u); err != nil {
		return err
	}
	if count := c.config.EngineConfig.Reported; count != nil {
		count(machineapi.ID{}, txn.Note{Reason: reason, Message: message})
	}
	c.engine.Log().Info(message, "provisioningRequest", r.Namespace+"/"+r.Name, "reason", reason)
	eventType := corev1.EventTypeNormal
	if reason.Warning() {
		eventType = corev1.EventTypeWarning
	}
	c.events.Send(&corev1.ObjectReference{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, UID: r.UID}, eventType, reason, message)
	return nil
}
