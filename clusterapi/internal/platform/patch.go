package platform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// ErrBusy comes with a conflict that was caused by nothing but writes of the group's status.
var ErrBusy = errors.New("the group's status is being written without a pause")

// patchOperation is one step of a JSON patch.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// send stores the annotations and the replica count of u, which is an edited copy of the group.
//
// An update fails whenever anyone has written the group since our read, so a status writer that never pauses
// shuts it out. A patch has the API server itself check what matters, on the version that it is about to replace.
func (l *Live) send(ctx context.Context, u *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	c, kind := l.client, l.Group.Kind
	if !l.IgnoreStatus {
		return c.update(ctx, kind, u, dryRun...)
	}
	var operations []patchOperation
	add := func(op string, from *unstructured.Unstructured, parent, field string) {
		// To test for null is to test that the field is absent.
		if values := wire.FieldsOf(from).Object(parent).Map(); values != nil {
			operations = append(operations, patchOperation{op, "/" + parent + "/" + field, values[field]})
		}
	}
	for _, field := range []string{"uid", "generation", "annotations", "labels", "deletionTimestamp"} {
		add("test", l.group, "metadata", field)
	}
	add("test", l.group, "status", "replicas")
	add("add", u, "metadata", "annotations")
	add("add", u, "spec", "replicas")
	patch, err := json.Marshal(operations)
	if err != nil {
		return nil, fmt.Errorf("encoding a patch of %s: %w", l.Group.ID(), err)
	}
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	patched, err := c.resource(kind, u.GetNamespace()).Patch(ctx, u.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: wellknown.FieldManager, DryRun: dryRun})
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		// A test has failed, or we lack the right to patch. The next update tells a true refusal from those.
		return nil, c.conflict(kind, u.GetName(), ErrBusy.Error()+", and a patch was refused: "+err.Error())
	case err != nil:
		return nil, fmt.Errorf("patching %s: %w", l.Group.ID(), err)
	}
	return patched, nil
}
