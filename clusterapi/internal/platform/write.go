package platform

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Write sets the group's replicas and ledger in one update, which fails if anything
// that bears on the decision has changed since it was read.
func (l *Live) Write(ctx context.Context, w planner.Write) (*Scalable, error) {
	ledger, err := w.Ledger.Encode()
	if err != nil {
		return nil, err
	}
	return l.annotate(ctx, &w.Replicas, wellknown.LedgerAnnotation, ledger)
}

// annotate sets one annotation of the group, or removes it if value is "". It also sets replicas, unless that is nil.
func (l *Live) annotate(ctx context.Context, replicas *int32, key, value string) (*Scalable, error) {
	return l.rewrite(ctx, replicas, func(annotations map[string]string) {
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
	})
}

func (l *Live) rewrite(ctx context.Context, replicas *int32, change func(annotations map[string]string)) (*Scalable, error) {
	for {
		u := editable(l.group)
		if replicas != nil {
			if err := unstructured.SetNestedField(u.Object, int64(*replicas), "spec", "replicas"); err != nil {
				return nil, fmt.Errorf("setting the replicas of %s: %w", l.Group.ID(), err)
			}
		}
		annotations := orEmpty(u.GetAnnotations())
		change(annotations)
		u.SetAnnotations(annotations)
		var err error
		// Once a transaction is open, finishing it matters more.
		if l.client.rewritesTemplates && !l.Group.ledger.Busy() {
			err = l.checkTemplate(ctx, u)
		}
		if err == nil {
			u, err = l.send(ctx, u)
		}
		if err == nil {
			return l.client.reparse(l.Group.Kind, u, l.Group), nil
		}
		if !apierrors.IsConflict(err) || l.IgnoreStatus {
			return nil, err
		}
		if !l.catchUp(ctx) {
			return nil, err
		}
		if l.client.scheduler.Now().Sub(l.read) >= catchUpTime {
			return nil, fmt.Errorf("%w: %w", ErrBusy, err)
		}
	}
}

// editable returns a copy of u in which the fields of the metadata and the spec may be replaced.
func editable(u *unstructured.Unstructured) *unstructured.Unstructured {
	object := maps.Clone(u.Object)
	for _, key := range []string{"metadata", "spec"} {
		if part, ok := object[key].(map[string]any); ok {
			object[key] = maps.Clone(part)
		}
	}
	return &unstructured.Unstructured{Object: object}
}

// catchUpTime is how long after a read its decision may be sent again.
const catchUpTime = time.Second

// catchUp reads the group alone, after a conflict, and reports whether the decision still stands.
// A busy status writer leaves only short gaps, which a whole new read would seldom hit.
func (l *Live) catchUp(ctx context.Context) bool {
	c, a := l.client, l.Group
	u, err := c.get(ctx, a.Kind, a.Namespace, a.Name)
	if err != nil || a.Is(u) {
		return false
	}
	b := c.reparse(a.Kind, u, a)
	stands := a.standsAs(b) && a.statusReplicas == b.statusReplicas && a.provisioned == b.provisioned
	if stands {
		l.group, l.Group = u, b
	}
	return stands
}

// editAttempts is how often an edit is tried against a busy status writer.
const editAttempts = 4

// Edit changes one Machine on behalf of caller. It fails with a conflict if what
// the decision rested on has changed. It returns nil for a Machine that is gone
// or that it has deleted. Edits of different Machines may run at once.
func (l *Live) Edit(ctx context.Context, e planner.Edit, caller string) (*Machine, error) {
	c, read, u := l.client, l.machines[e.Machine].view, l.machines[e.Machine].raw
	for attempt := 1; ; attempt++ {
		m, err := c.edit(ctx, editable(u), e, caller)
		if apierrors.IsConflict(err) && attempt < editAttempts {
			if u, err = c.get(ctx, machineKind, read.Namespace, read.Name); err == nil {
				if err = c.checkStanding(read, u); err == nil {
					continue
				}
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

func (c *Client) edit(ctx context.Context, u *unstructured.Unstructured, e planner.Edit, caller string) (*Machine, error) {
	labels, annotations := orEmpty(u.GetLabels()), orEmpty(u.GetAnnotations())
	// A delete mark that someone else set stays theirs.
	ours := slices.DeleteFunc(slices.Clone(c.markKeys), func(key string) bool {
		return c.marked(annotations, key) && (annotations[key] == "" || annotations[key] != annotations[wellknown.MarkAnnotation])
	})

	switch e.Op {
	case planner.Delete:
		return nil, c.delete(ctx, u)
	case planner.Bind:
		labels[wellknown.MemberLabel], labels[wellknown.ClaimLabel], annotations[wellknown.ClaimantAnnotation] = "", e.Value, caller
	case planner.Unmark:
		delete(annotations, wellknown.MarkAnnotation)
		delete(labels, wellknown.LeavingLabel)
		for _, key := range ours {
			delete(annotations, key)
		}
	case planner.Unbind, planner.Release:
		delete(labels, wellknown.MemberLabel)
		fallthrough
	case planner.Disown:
		delete(labels, wellknown.ClaimLabel)
		delete(annotations, wellknown.ClaimantAnnotation)
	case planner.ClearLeftover:
		for _, key := range c.markKeys {
			if isGoTimestamp(annotations[key]) {
				delete(annotations, key)
			}
		}
	case planner.Touch:
		annotations[wellknown.MarkAnnotation] = e.Value
	case planner.Mark:
	}
	if e.Op == planner.Mark || e.Op == planner.Release {
		annotations[wellknown.MarkAnnotation], labels[wellknown.LeavingLabel] = e.Value, ""
		for _, key := range ours {
			annotations[key] = e.Value
		}
	}
	if _, leaving := u.GetLabels()[wellknown.LeavingLabel]; provesGeneration(u) && (e.Op == planner.Mark || e.Op == planner.Release || e.Op == planner.ClearLeftover || e.Op == planner.Unmark && leaving) {
		bumpGeneration(u)
	}
	u.SetLabels(labels)
	u.SetAnnotations(annotations)
	u, err := c.update(ctx, machineKind, u)
	if err != nil {
		return nil, err
	}
	return c.parseMachine(u), nil
}

func (c *Client) update(ctx context.Context, kind machineapi.Kind, u *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	updated, err := c.resource(kind, u.GetNamespace()).Update(ctx, u, metav1.UpdateOptions{FieldManager: wellknown.FieldManager, DryRun: dryRun})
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
