package machineapi

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Write sets the group's replicas and ledger in one update, which fails if the
// group has changed since it was read.
func (l *Live) Write(ctx context.Context, w txn.Write) (*Scalable, error) {
	ledger, err := w.Ledger.Encode()
	if err != nil {
		return nil, err
	}
	u := l.group.DeepCopy()
	if err := unstructured.SetNestedField(u.Object, int64(w.Replicas), "spec", "replicas"); err != nil {
		return nil, fmt.Errorf("setting the replicas of %s: %w", l.Group.ID(), err)
	}
	return l.annotate(ctx, u, LedgerAnnotation, ledger)
}

// annotate updates the group to u, with one annotation set, or removed if value is "".
func (l *Live) annotate(ctx context.Context, u *unstructured.Unstructured, key, value string) (_ *Scalable, err error) {
	annotations := orEmpty(u.GetAnnotations())
	if annotations[key] = value; value == "" {
		delete(annotations, key)
	}
	u.SetAnnotations(annotations)
	// Once a transaction is open, finishing it matters more.
	if l.client.rewritesTemplates && !l.Group.ledger.Busy() {
		if err := l.checkTemplate(ctx, u); err != nil {
			return nil, err
		}
	}
	if u, err = l.client.update(ctx, l.Group.Kind, u); err != nil {
		return nil, err
	}
	return l.client.reparse(l.Group.Kind, u, l.Group), nil
}

// editAttempts is how often an edit is tried against a busy status writer.
const editAttempts = 4

// Edit changes one Machine on behalf of caller. It fails with a conflict if what
// the decision rested on has changed. It returns nil for a Machine that is gone
// or that it has deleted. Edits of different Machines may run at once.
func (l *Live) Edit(ctx context.Context, e txn.Edit, caller string) (*Machine, error) {
	c, read, u := l.client, l.machines[e.Machine].view, l.machines[e.Machine].raw
	for attempt := 1; ; attempt++ {
		m, err := c.edit(ctx, u.DeepCopy(), e, caller)
		if apierrors.IsConflict(err) && attempt < editAttempts {
			if u, err = c.get(ctx, machineKind, read.Namespace, read.Name); err == nil {
				if sameStanding(read, c.parseMachine(u)) {
					continue
				}
				err = c.conflict(machineKind, read.Name, "it changed since it was read")
			}
		}
		if apierrors.IsNotFound(err) {
			err = nil
		}
		return m, err
	}
}

func sameStanding(a, b *Machine) bool {
	x, y := &a.State, &b.State
	return a.UID == b.UID && a.Set == b.Set && x.Claim == y.Claim && x.Mark == y.Mark && x.Marked == y.Marked &&
		x.Joined == y.Joined && x.Paused == y.Paused && x.Deleting() == y.Deleting() && x.Fault.Class == y.Fault.Class &&
		x.Ready == y.Ready && x.Exempt == y.Exempt
}

func (c *Client) edit(ctx context.Context, u *unstructured.Unstructured, e txn.Edit, caller string) (*Machine, error) {
	labels, annotations := orEmpty(u.GetLabels()), orEmpty(u.GetAnnotations())
	// A delete mark that someone else set stays theirs.
	ours := slices.DeleteFunc(slices.Clone(c.markKeys), func(key string) bool {
		return c.marked(annotations, key) && (annotations[key] == "" || annotations[key] != annotations[MarkAnnotation])
	})

	switch e.Op {
	case txn.Delete:
		return nil, c.delete(ctx, u)
	case txn.Bind:
		labels[MemberLabel], labels[ClaimLabel], annotations[ClaimantAnnotation] = "", e.Value, caller
	case txn.Unmark:
		delete(annotations, MarkAnnotation)
		for _, key := range ours {
			delete(annotations, key)
		}
	case txn.Unbind, txn.Release:
		delete(labels, MemberLabel)
		fallthrough
	case txn.Disown:
		delete(labels, ClaimLabel)
		delete(annotations, ClaimantAnnotation)
	case txn.Fence:
		annotations[MarkAnnotation] = e.Value
	case txn.Mark:
	}
	if e.Op == txn.Mark || e.Op == txn.Release {
		annotations[MarkAnnotation] = e.Value
		for _, key := range ours {
			annotations[key] = e.Value
		}
	}
	u.SetLabels(labels)
	u.SetAnnotations(annotations)
	u, err := c.update(ctx, machineKind, u)
	if err != nil {
		return nil, err
	}
	return c.parseMachine(u), nil
}

func (c *Client) update(ctx context.Context, kind Kind, u *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	updated, err := c.resource(kind, u.GetNamespace()).Update(ctx, u, metav1.UpdateOptions{FieldManager: FieldManager, DryRun: dryRun})
	if err != nil {
		return nil, fmt.Errorf("updating %s %s/%s: %w", kind, u.GetNamespace(), u.GetName(), err)
	}
	return updated, nil
}

// TryDelete asks whether a Machine could be deleted, and changes nothing.
func (l *Live) TryDelete(ctx context.Context, machine string) error {
	return l.client.delete(ctx, l.machines[machine].raw, metav1.DryRunAll)
}

func (c *Client) delete(ctx context.Context, u *unstructured.Unstructured, dryRun ...string) error {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	err := c.resource(machineKind, u.GetNamespace()).Delete(ctx, u.GetName(), metav1.DeleteOptions{
		DryRun:        dryRun,
		Preconditions: &metav1.Preconditions{UID: ptr.To(u.GetUID()), ResourceVersion: ptr.To(u.GetResourceVersion())},
	})
	if err != nil {
		return fmt.Errorf("deleting Machine %s/%s: %w", u.GetNamespace(), u.GetName(), err)
	}
	return nil
}

func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
