package platform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

const (
	// announcePause lets the reconcile end that our write of the next ledger sets off in Rancher.
	// If the count changed during that reconcile, it would put the old one back for a moment.
	announcePause = 500 * time.Millisecond
	// scaleAttempts is how often the count is sent.
	scaleAttempts = 4
)

// errCountNotStored is no conflict, whatever has caused it: the webhook may have passed the count on, and so it may yet land.
var errCountNotStored = errors.New("the new replica count is announced, but not stored")

// relayCount stores the next ledger, and then its count.
func (l *Live) relayCount(ctx context.Context, replicas int32, ledger string) (*Scalable, error) {
	text, err := nextLedger{From: l.Group.Replicas, Ledger: json.RawMessage(ledger)}.encode()
	if err != nil {
		return nil, err
	}
	announced, err := l.annotate(ctx, wellknown.NextAnnotation, text)
	if err != nil {
		return nil, err
	}
	c := l.client
	host.Sleep(c.scheduler, announcePause, ctx.Done())
	why := "the group has changed"
	for attempt := 0; ; attempt++ {
		u, err := c.get(ctx, announced.Kind, announced.Namespace, announced.Name)
		if err != nil {
			why = err.Error()
			break
		}
		now := c.parser.Scalable(announced.Kind, u, announced)
		if now.ledger.text == ledger {
			return now, nil
		}
		if attempt == scaleAttempts || !l.stillHolds(announced, now, replicas) {
			break
		}
		// The resourceVersion ties the count to the announcement. Once someone has withdrawn that, this request conflicts.
		if err := c.scale(ctx, now, replicas); IsRefusal(err) {
			return nil, err
		} else if err != nil {
			why = err.Error()
		}
	}
	return nil, fmt.Errorf("%s: %w: %s", announced.ID(), errCountNotStored, why)
}

// stillHolds reports whether the decision for a count may be carried out on a later version of the group.
// That for a decrement also rests on Machines, which we do not read again, so it soon goes stale.
func (l *Live) stillHolds(announced, now *Scalable, replicas int32) bool {
	if !announced.decidesAlike(now) {
		return false
	}
	fresh := l.client.scheduler.Now().Sub(l.readAt) < announcePause+catchUpTime
	return replicas > now.Replicas || fresh && now.status.replicas == l.Group.status.replicas
}

// withdrawCount gives up a change whose count has not been stored.
func (l *Live) withdrawCount(ctx context.Context) (*Scalable, error) {
	next, _, err := parseNextLedger(l.Group.relay.text)
	if err != nil {
		return nil, err
	}
	next.Withdrawn = true
	if restoredBy(l.group, wellknown.NextAnnotation) != "" {
		next.Ledger = nil // Our write would make it look like our own.
	}
	text, err := next.encode()
	if err != nil {
		return nil, err
	}
	return l.annotate(ctx, wellknown.NextAnnotation, text)
}

// takeCountBack sends the group's present count to /scale. That changes nothing in the group, but the webhook passes it on.
func (l *Live) takeCountBack(ctx context.Context) error {
	if err := l.client.scale(ctx, l.Group, l.Group.Replicas); !IsRefusal(err) {
		return err
	}
	return nil // What refuses this request has refused the one that it would take back.
}

// scale writes a count through the subresource /scale, unless the group has changed since this version.
func (c *Client) scale(ctx context.Context, group *Scalable, replicas int32) error {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": int64(replicas)}}}
	u.SetGroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
	u.SetNamespace(group.Namespace)
	u.SetName(group.Name)
	u.SetUID(group.UID)
	u.SetResourceVersion(group.ResourceVersion)
	if _, err := c.resource(group.Kind, group.Namespace).Update(ctx, u, metav1.UpdateOptions{FieldManager: wellknown.FieldManager}, "scale"); err != nil {
		return fmt.Errorf("scaling %s: %w", group.ID(), err)
	}
	return nil
}

// IsRefusal reports whether authorization or admission has turned a request down.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
