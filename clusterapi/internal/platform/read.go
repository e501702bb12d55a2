package platform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Live is a family as the API server has just shown it. Writes start from one.
type Live struct {
	GroupObjects
	// IgnoreStatus has writes to the group check all that a decision rests on, in place of the resourceVersion. It is the answer to [ErrBusy].
	IgnoreStatus bool

	client   *Client
	read     time.Time
	group    *unstructured.Unstructured
	sets     map[string]*unstructured.Unstructured
	machines map[string]liveMachine
}

type liveMachine struct {
	view *Machine
	raw  *unstructured.Unstructured
}

// Known finds views that need not be parsed again. Its methods return nil for an object that it lacks.
type Known interface {
	Scalable(id machineapi.ID) *Scalable
	Machine(namespace, name string) *Machine
}

// Is reports whether o is the version that m describes.
func (m Meta) Is(o metav1.Object) bool {
	return m.ResourceVersion == o.GetResourceVersion() && m.UID == o.GetUID()
}

// Read gets a group's family from the API server. It reads the group before and
// after the rest, and fails with a conflict unless the ledger and the spec held
// still: marks mean something only beside the ledger of their time.
func (c *Client) Read(ctx context.Context, id machineapi.ID, known Known) (*Live, error) {
	scalable := func(kind machineapi.Kind, u *unstructured.Unstructured) *Scalable {
		s := known.Scalable(machineapi.ID{Kind: kind, Namespace: id.Namespace, Name: u.GetName()})
		if s != nil && s.Is(u) {
			return s
		}
		return c.reparse(kind, u, s)
	}
	raw, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil {
		return nil, err
	}
	first := scalable(id.Kind, raw)
	live := &Live{client: c, sets: map[string]*unstructured.Unstructured{}, machines: map[string]liveMachine{}}
	if id.Kind == machineapi.MachineDeployment {
		sets, err := c.list(ctx, machineapi.MachineSet, first)
		if err != nil {
			return nil, err
		}
		for i := range sets {
			if set := scalable(machineapi.MachineSet, sets[i]); set.Deployment.UID == first.UID {
				live.Sets, live.sets[set.Name] = append(live.Sets, set), sets[i]
			}
		}
	}
	machines, err := c.list(ctx, machineKind, first)
	if err != nil {
		return nil, err
	}
	if live.group, err = c.get(ctx, id.Kind, id.Namespace, id.Name); err != nil {
		return nil, err
	}
	g := first
	if !first.Is(live.group) {
		g = scalable(id.Kind, live.group)
	}
	// Say that a template is edited, and that the controller makes the new MachineSet just after we have listed
	// the sets. The group's status would say that the controller has caught up, and we would see no rollout.
	if g.UID != first.UID || g.Generation != first.Generation || g.ledgerText != first.ledgerText || g.observed != first.observed {
		return nil, c.conflict(id.Kind, id.Name, "it changed while it was read")
	}
	live.Group, live.read = g, c.scheduler.Now()
	if id.Kind != machineapi.MachineDeployment {
		live.Sets = []*Scalable{g}
	}
	for i := range machines {
		m := known.Machine(id.Namespace, machines[i].GetName())
		if m == nil || !m.Is(machines[i]) {
			m = c.parseMachine(machines[i])
		}
		if slices.ContainsFunc(live.Sets, func(set *Scalable) bool { return set.UID == m.Set.UID }) {
			live.Machines = append(live.Machines, m)
			live.machines[m.Name] = liveMachine{m, machines[i]}
		}
	}
	return live, nil
}

// Confirm is a read of only the group and the Machines that the edits name. It fails with a conflict unless
// they stand as they do in f. The result is good for those edits and nothing else.
func (c *Client) Confirm(ctx context.Context, f GroupObjects, edits []planner.Edit) (*Live, error) {
	g, live := f.Group, &Live{GroupObjects: f, client: c, machines: map[string]liveMachine{}}
	for _, m := range f.Machines {
		if !slices.ContainsFunc(edits, func(e planner.Edit) bool { return e.Machine == m.Name }) {
			continue
		}
		u, err := c.get(ctx, machineKind, m.Namespace, m.Name)
		if err != nil {
			return nil, err
		}
		if err := c.checkStanding(m, u); err != nil {
			return nil, err
		}
		live.machines[m.Name] = liveMachine{m, u}
	}
	u, err := c.get(ctx, g.Kind, g.Namespace, g.Name)
	if err == nil && !g.Is(u) && !g.standsAs(c.reparse(g.Kind, u, g)) {
		err = c.conflict(g.Kind, g.Name, "it has changed")
	}
	return live, err
}

// ChangedError is the conflict over a Machine that no longer stands as it did for a decision.
type ChangedError struct {
	// Now is the Machine as the API server has just shown it.
	Now      *Machine
	conflict error
}

func (e *ChangedError) Error() string { return e.conflict.Error() }

func (e *ChangedError) Unwrap() error { return e.conflict }

func (c *Client) checkStanding(decided *Machine, u *unstructured.Unstructured) error {
	if decided.Is(u) {
		return nil
	}
	if now := c.parseMachine(u); !sameStanding(decided, now) {
		return &ChangedError{now, c.conflict(machineKind, decided.Name, "it changed since it was read")}
	}
	return nil
}

func (c *Client) get(ctx context.Context, kind machineapi.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	u, err := c.resource(kind, namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading %s %s/%s: %w", kind, namespace, name, err)
	}
	return u, nil
}

func (c *Client) list(ctx context.Context, kind machineapi.Kind, of *Scalable) (list []*unstructured.Unstructured, err error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	_, err = c.server.Stream(ctx, c.gvr(kind), of.Namespace, metav1.ListOptions{LabelSelector: of.selector}, func(u *unstructured.Unstructured) { list = append(list, u) })
	if err != nil {
		return nil, fmt.Errorf("listing the %ss of %s: %w", kind, of.ID(), err)
	}
	return list, nil
}

func (c *Client) conflict(kind machineapi.Kind, name, why string) error {
	return apierrors.NewConflict(schema.GroupResource{Group: c.group, Resource: resourceOf(kind)}, name, errors.New(why))
}
