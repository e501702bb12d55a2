package platform

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// editAttempts is how often an edit is tried against a busy status writer.
const editAttempts = 4

// Edit changes one Machine on behalf of caller. It fails with a conflict if what
// the decision rested on has changed. It returns nil for a Machine that is gone
// or that it has deleted. Edits of different Machines may run at once.
func (l *Live) Edit(ctx context.Context, e planner.Edit, caller string) (*Machine, error) {
	m, err := l.client.editWithRetries(ctx, l.machines[e.Machine], e, caller)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return m, err
}

// editWithRetries tries again after a conflict, for as long as the Machine has changed in nothing that the decision rested on.
func (c *Client) editWithRetries(ctx context.Context, read liveMachine, e planner.Edit, caller string) (*Machine, error) {
	u := read.raw
	for attempt := 1; ; attempt++ {
		m, err := c.editOnce(ctx, editable(u), e, caller)
		if !apierrors.IsConflict(err) || attempt == editAttempts {
			return m, err
		}
		if u, err = c.get(ctx, machineKind, read.view.Namespace, read.view.Name); err != nil {
			return nil, err
		}
		if err := c.checkUnchanged(read.view, u); err != nil {
			return nil, err
		}
	}
}

func (c *Client) editOnce(ctx context.Context, u *unstructured.Unstructured, e planner.Edit, caller string) (*Machine, error) {
	if e.Op == planner.Delete {
		return nil, c.delete(ctx, u)
	}
	m := machineEditor{parser: c.parser, labels: orEmpty(u.GetLabels()), annotations: orEmpty(u.GetAnnotations())}
	m.apply(e, caller)
	if prover, ok := c.parser.platform.(MarkProver); ok && m.markChanged {
		prover.AskForProof(u)
	}
	u.SetLabels(m.labels)
	u.SetAnnotations(m.annotations)
	u, err := c.update(ctx, machineKind, u)
	if err != nil {
		return nil, err
	}
	return c.parser.Machine(u), nil
}

// TryDelete asks whether a Machine could be deleted, and changes nothing.
func (l *Live) TryDelete(ctx context.Context, machine string) error {
	return l.client.delete(ctx, l.machines[machine].raw, metav1.DryRunAll)
}

// machineEditor changes the labels and annotations of a Machine.
type machineEditor struct {
	parser              *Parser
	labels, annotations map[string]string
	// markChanged is set once an edit has set a delete mark, or has taken one off.
	markChanged bool
}

func (m *machineEditor) apply(e planner.Edit, caller string) {
	switch e.Op {
	case planner.Bind:
		m.labels[wellknown.MemberLabel] = ""
		m.labels[wellknown.ClaimLabel] = e.Value
		m.annotations[wellknown.ClaimantAnnotation] = caller
	case planner.Disown:
		m.removeClaim()
	case planner.Unbind:
		m.removeClaim()
		delete(m.labels, wellknown.MemberLabel)
	case planner.Release:
		m.removeClaim()
		delete(m.labels, wellknown.MemberLabel)
		m.mark(e.Value)
	case planner.Mark:
		m.mark(e.Value)
	case planner.Unmark:
		m.unmark()
	case planner.ClearLeftover:
		m.clearLeftoverMark()
	case planner.Touch:
		m.annotations[wellknown.MarkAnnotation] = e.Value
	case planner.Delete:
		// That is a request of its own, which editOnce makes.
	}
}

func (m *machineEditor) removeClaim() {
	delete(m.labels, wellknown.ClaimLabel)
	delete(m.annotations, wellknown.ClaimantAnnotation)
}

func (m *machineEditor) mark(transaction string) {
	for _, key := range m.ourMarkKeys() {
		m.annotations[key] = transaction
	}
	m.annotations[wellknown.MarkAnnotation] = transaction
	m.labels[wellknown.LeavingLabel] = ""
	m.markChanged = true
}

func (m *machineEditor) unmark() {
	// A Machine that was only touched has our annotation, but neither the label nor a delete mark of ours.
	m.markChanged = hasKey(m.labels, wellknown.LeavingLabel)
	for _, key := range m.ourMarkKeys() {
		delete(m.annotations, key)
	}
	delete(m.annotations, wellknown.MarkAnnotation)
	delete(m.labels, wellknown.LeavingLabel)
}

func (m *machineEditor) clearLeftoverMark() {
	for _, key := range m.parser.facts.MarkKeys {
		if isGoTimestamp(m.annotations[key]) {
			delete(m.annotations, key)
		}
	}
	m.markChanged = true
}

// ourMarkKeys returns those of the platform's delete marks that we may write: the ones that are not set, and
// the ones that hold the same transaction's ID as our own annotation. A mark that someone else set stays theirs.
func (m *machineEditor) ourMarkKeys() (keys []string) {
	for _, key := range m.parser.facts.MarkKeys {
		value := m.annotations[key]
		setByUs := value != "" && value == m.annotations[wellknown.MarkAnnotation]
		if setByUs || !m.parser.isMarkedBy(m.annotations, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
