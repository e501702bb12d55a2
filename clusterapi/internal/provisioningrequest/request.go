package provisioningrequest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/scaletx/scaletx/clusterapi/internal/fit"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// request is the newest version that we have seen of a request of our class, with what this process remembers of it.
type request struct {
	*object
	progress progress
	// unreadable says why the stored progress could not be read, if that is so.
	unreadable error

	// demand is nil until the pod templates have been read.
	demand *fit.Demand
	// growErr is how the engine has refused the latest attempt, if it has.
	growErr error
	// notBefore holds back the next step, after one that has failed or that has found nothing new.
	notBefore time.Time
	// awaitsTurn is set if nothing but other requests kept it from an attempt, and outOfTurn once its attempt has lasted for turnTime.
	awaitsTurn, outOfTurn bool
}

// takeIn replaces the stored version, unless that is the newer one. The watch can deliver a version from before our own last write.
func (r *request) takeIn(u *unstructured.Unstructured) error {
	if r.object != nil {
		if order, err := resourceversion.CompareResourceVersion(u.GetResourceVersion(), r.ResourceVersion); err == nil && order <= 0 {
			return nil
		}
	}
	o, err := decode(u)
	if err == nil {
		r.object = o
		r.progress, r.unreadable = progressOf(o)
	}
	return err
}

func (r *request) transaction() string { return r.progress.transaction(r.UID) }

// attempting reports whether the request waits for a scale-up.
func (r *request) attempting() bool { return r.unanswered() && r.progress.Attempt != nil }

// update is the next status of a request.
type update struct {
	progress   progress
	conditions []metav1.Condition
	details    map[string]string
}

// newUpdate returns the status as it is, in a copy that can be changed.
func (r *request) newUpdate() *update {
	u := &update{progress: r.progress, conditions: slices.Clone(r.Status.Conditions), details: map[string]string{}}
	maps.Copy(u.details, r.Status.Details)
	u.progress.Failures = slices.Clone(u.progress.Failures)
	if a := u.progress.Attempt; a != nil {
		u.progress.Attempt = new(*a)
	}
	return u
}

func (u *update) set(condition string, value metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&u.conditions, metav1.Condition{Type: condition, Status: value, Reason: reason, Message: message})
}

// write stores an update, if it changes anything. It fails with a conflict if anyone has written the request since we last saw it.
func (c *Controller) write(ctx context.Context, r *request, u *update) error {
	u.progress.ServedBy = c.config.Name
	u.set(accepted, metav1.ConditionTrue, accepted, "scaletx serves this request")
	encoded, err := json.Marshal(u.progress)
	if err != nil {
		return fmt.Errorf("encoding the progress: %w", err)
	}
	u.details[progressDetail] = string(encoded)
	next := *r.object
	next.Status = status{Conditions: u.conditions, Details: u.details}
	if equality.Semantic.DeepEqual(next.Status, r.Status) {
		return nil
	}

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&next)
	if err != nil {
		return fmt.Errorf("encoding the request: %w", err)
	}
	stored, err := c.cluster.requests().Namespace(r.Namespace).UpdateStatus(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{FieldManager: wellknown.FieldManager})
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	return r.takeIn(stored)
}
