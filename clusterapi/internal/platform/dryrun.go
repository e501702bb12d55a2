package platform

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ErrWouldRoll means that admission would change a group's template on any update.
var ErrWouldRoll = errors.New("a webhook would change the template on our write, which would replace every Machine; " +
	"update the group yourself when a rollout suits you")

// checkTemplate tries an update without storing it, and fails with [ErrWouldRoll] if the template comes back changed.
// See [Facts.RewritesTemplates].
func (l *Live) checkTemplate(ctx context.Context, u *unstructured.Unstructured) error {
	admitted, err := l.send(ctx, u, metav1.DryRunAll)
	if err != nil {
		return err
	}
	before, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template")
	after, _, _ := unstructured.NestedFieldNoCopy(admitted.Object, "spec", "template")
	if !equality.Semantic.DeepEqual(withoutNulls(before), withoutNulls(after)) {
		return fmt.Errorf("%s: %w", l.Group.ID(), ErrWouldRoll)
	}
	return nil
}

// withoutNulls drops the empty fields that a webhook adds by encoding a JSON value afresh.
func withoutNulls(value any) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	kept := map[string]any{}
	for key, field := range fields {
		if field = withoutNulls(field); field != nil {
			kept[key] = field
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}
