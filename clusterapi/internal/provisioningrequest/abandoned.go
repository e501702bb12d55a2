package provisioningrequest

import (
	"context"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// rollBackAbandoned rolls back each scale-up whose request was deleted, or has gone on to another attempt. It reports whether there was any.
func (c *Controller) rollBackAbandoned(ctx context.Context) bool {
	abandoned := map[string]machineapi.ID{}
	for id, transaction := range c.engine.OpenAllOrNothing() {
		if isForRequest(transaction) {
			abandoned[transaction] = id
		}
	}
	for _, r := range c.known {
		if r.attempting() {
			delete(abandoned, r.transaction())
		}
	}
	found := len(abandoned) > 0

	// The engine keeps the request for as long as it cannot act on it, as in a paused group, so there is no need to repeat it soon.
	now := c.clock.Now()
	maps.DeleteFunc(c.givenUp, func(_ string, at time.Time) bool { return now.Sub(at) > time.Minute })
	maps.DeleteFunc(abandoned, func(transaction string, _ machineapi.ID) bool { return !c.givenUp[transaction].IsZero() })
	if len(abandoned) == 0 {
		return found
	}
	if err := c.confirmAndRollBack(ctx, abandoned); err != nil && ctx.Err() == nil {
		c.engine.Log().Error(err, "The scale-up of a ProvisioningRequest that is gone has yet to be rolled back")
	}
	return true
}

// confirmAndRollBack asks the API server first, since our watch may lack what the last leader wrote just before it went.
func (c *Controller) confirmAndRollBack(ctx context.Context, abandoned map[string]machineapi.ID) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	list, err := c.cluster.requests().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		list, err = &unstructured.UnstructuredList{}, nil // The CRD is gone, and has taken the requests with it.
	}
	if err != nil {
		return fmt.Errorf("listing ProvisioningRequests: %w", err)
	}
	for i := range list.Items {
		var r request
		if isOfOurClass(&list.Items[i]) && r.takeIn(&list.Items[i]) == nil && r.attempting() {
			delete(abandoned, r.transaction())
		}
	}
	for transaction, id := range abandoned {
		if err := c.engine.StartRollBack(ctx, id, transaction); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		c.givenUp[transaction] = c.clock.Now()
	}
	return nil
}
