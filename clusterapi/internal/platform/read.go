package platform

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Live is a group's objects as the API server has just shown them. Every write starts from one.
type Live struct {
	GroupObjects
	// IgnoreStatus has writes to the group check all that a decision rests on, in place of the resourceVersion. It is the answer to [ErrBusy].
	IgnoreStatus bool

	client *Client
	readAt time.Time
	// These are the objects that the views came from. The maps are keyed by name.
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

// Read gets a group with its MachineSets and its Machines from the API server. It reads the group before and
// after the rest, and fails with a conflict unless the ledger and the spec held still in between. A delete mark
// on a Machine can be judged only beside the ledger that the group had at the same time.
func (c *Client) Read(ctx context.Context, id machineapi.ID, known Known) (*Live, error) {
	raw, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil {
		return nil, err
	}
	before := c.scalableView(id, raw, known)
	live := &Live{client: c, sets: map[string]*unstructured.Unstructured{}, machines: map[string]liveMachine{}}
	if id.Kind == machineapi.MachineDeployment {
		if err := live.readSets(ctx, before, known); err != nil {
			return nil, err
		}
	}
	machines, err := c.list(ctx, machineKind, before)
	if err != nil {
		return nil, err
	}
	if live.group, err = c.get(ctx, id.Kind, id.Namespace, id.Name); err != nil {
		return nil, err
	}
	after := before
	if !before.Is(live.group) {
		after = c.scalableView(id, live.group, known)
	}
	// The observed generation must hold still too. Say that a user edits the template, and that the MachineDeployment
	// controller makes the new MachineSet just after we have listed the sets. The group's status would then
	// say that the controller has caught up, and we would see no rollout.
	heldStill := after.UID == before.UID && after.Generation == before.Generation &&
		after.ledger.text == before.ledger.text && after.relay.text == before.relay.text && after.status.observed == before.status.observed
	if !heldStill {
		return nil, c.conflict(id.Kind, id.Name, "it changed while it was read")
	}
	live.Group = after
	live.readAt = c.scheduler.Now()
	if id.Kind != machineapi.MachineDeployment {
		live.Sets = []*Scalable{after}
	}
	live.addMachines(machines, known)
	return live, nil
}

// scalableView returns the known view of this version of an object, or else parses it.
func (c *Client) scalableView(id machineapi.ID, u *unstructured.Unstructured, known Known) *Scalable {
	s := known.Scalable(id)
	if s != nil && s.Is(u) {
		return s
	}
	return c.parser.Scalable(id.Kind, u, s)
}

func (l *Live) readSets(ctx context.Context, deployment *Scalable, known Known) error {
	listed, err := l.client.list(ctx, machineapi.MachineSet, deployment)
	if err != nil {
		return err
	}
	for _, u := range listed {
		set := l.client.scalableView(machineapi.ID{Kind: machineapi.MachineSet, Namespace: deployment.Namespace, Name: u.GetName()}, u, known)
		if set.Deployment.UID == deployment.UID {
			l.Sets = append(l.Sets, set)
			l.sets[set.Name] = u
		}
	}
	return nil
}

// addMachines keeps those of the listed Machines that one of l.Sets owns.
func (l *Live) addMachines(listed []*unstructured.Unstructured, known Known) {
	for _, u := range listed {
		m := known.Machine(l.Group.Namespace, u.GetName())
		if m == nil || !m.Is(u) {
			m = l.client.parser.Machine(u)
		}
		if slices.ContainsFunc(l.Sets, func(set *Scalable) bool { return set.UID == m.Set.UID }) {
			l.Machines = append(l.Machines, m)
			l.machines[m.Name] = liveMachine{m, u}
		}
	}
}

// Confirm is a read of only the group and the Machines that the edits name. It fails with a conflict unless
// the decision that was made from cached still holds for them. The result is good for those edits and nothing else.
func (c *Client) Confirm(ctx context.Context, cached GroupObjects, edits []planner.Edit) (*Live, error) {
	g := cached.Group
	live := &Live{GroupObjects: cached, client: c, machines: map[string]liveMachine{}}
	for _, m := range cached.Machines {
		if !slices.ContainsFunc(edits, func(e planner.Edit) bool { return e.Machine == m.Name }) {
			continue
		}
		u, err := c.get(ctx, machineKind, m.Namespace, m.Name)
		if err != nil {
			return nil, err
		}
		if err := c.checkUnchanged(m, u); err != nil {
			return nil, err
		}
		live.machines[m.Name] = liveMachine{m, u}
	}
	u, err := c.get(ctx, g.Kind, g.Namespace, g.Name)
	if err == nil && !g.Is(u) && !g.decidesAlike(c.parser.Scalable(g.Kind, u, g)) {
		err = c.conflict(g.Kind, g.Name, "it has changed")
	}
	return live, err
}

// ChangedError is the conflict over a Machine that has changed in a way that bears on a decision.
type ChangedError struct {
	// Now is the Machine as the API server has just shown it.
	Now      *Machine
	conflict error
}

func (e *ChangedError) Error() string { return e.conflict.Error() }

func (e *ChangedError) Unwrap() error { return e.conflict }

// checkUnchanged fails with a [ChangedError] unless a decision about one version of a Machine holds for u as well.
func (c *Client) checkUnchanged(decided *Machine, u *unstructured.Unstructured) error {
	if decided.Is(u) {
		return nil
	}
	if now := c.parser.Machine(u); !decided.decidesAlike(now) {
		return &ChangedError{now, c.conflict(machineKind, decided.Name, "it changed since it was read")}
	}
	return nil
}
