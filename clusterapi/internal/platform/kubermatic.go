package platform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func kubermaticMachine(m *Machine, _ *unstructured.Unstructured, wire wireMachine) []cloudError {
	// The nodeRef is cleared when the Node goes. The Ready condition never is.
	m.State.Joined = m.State.Joined || len(wire.Status.conditions("Ready", metav1.ConditionTrue)) > 0
	m.State.Paused = m.State.Paused || wire.Annotations["machine-controller.kubermatic.io/initializers"] != ""
	return errored(m, wire)
}

// errored reads the error fields of Kubermatic and OpenShift. Their MachineSet
// controllers rank a Machine that has one level with a marked one.
func errored(m *Machine, wire wireMachine) []cloudError {
	if wire.Status.ErrorReason == "" && wire.Status.ErrorMessage == "" {
		return nil
	}
	m.State.Rank, m.State.Errored = planner.RankMarked, true
	return []cloudError{{reason: wire.Status.ErrorReason, message: wire.Status.ErrorMessage, terminal: true}}
}

// ErrWouldRoll means that admission would change a group's template on any update.
var ErrWouldRoll = errors.New("a webhook would change the template on our write, which would replace every Machine; " +
	"update the group yourself when a rollout suits you")

// checkTemplate tries an update without storing it.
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

// maxHistoryBytes is far below the size at which a MachineSet can no longer be updated.
const maxHistoryBytes = 1 << 10

// untidy reports whether a MachineSet holds what our writes to its group left behind.
func (f GroupObjects) untidy(set *Scalable) bool {
	return set.longHistory || set.keptLedger && f.Group.ledgerText == "" && f.Group.observed >= f.Group.Generation
}

// KeepsOldLedger reports whether a MachineSet has a copy of a ledger that the group no longer has.
func (f GroupObjects) KeepsOldLedger() bool {
	return f.Group.ledgerText == "" && slices.ContainsFunc(f.Sets, func(set *Scalable) bool { return set.keptLedger })
}

// Untidy reports whether [Live.Tidy] has work to do.
func (f GroupObjects) Untidy() bool { return slices.ContainsFunc(f.Sets, f.untidy) }

// Tidy cleans up after Kubermatic's MachineDeployment controller. That never takes
// a copied annotation off a MachineSet, and adds to the revision history for each
// change of one, until the MachineSet is too large to scale.
func (l *Live) Tidy(ctx context.Context) ([]*Scalable, error) {
	var tidied []*Scalable
	for _, set := range l.Sets {
		if !l.untidy(set) {
			continue
		}
		u := l.sets[set.Name].DeepCopy()
		annotations := maps.Clone(u.GetAnnotations())
		if l.Group.ledgerText == "" {
			delete(annotations, wellknown.LedgerAnnotation)
		}
		if key := l.client.historyKey; annotations[key] != "" {
			annotations[key] = compactHistory(annotations[key])
		}
		u.SetAnnotations(annotations)
		u, err := l.client.update(ctx, machineapi.MachineSet, u)
		if err != nil {
			return tidied, err
		}
		tidied = append(tidied, l.client.parseScalable(machineapi.MachineSet, u))
	}
	return tidied, nil
}

// compactHistory drops repeats, which are all that our writes add.
func compactHistory(history string) string {
	return strings.Join(slices.Compact(strings.Split(history, ",")), ",")
}
