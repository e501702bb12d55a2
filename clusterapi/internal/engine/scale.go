package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Grow raises a group's replicas by delta, and returns the transaction's ID once
// that is written. The transaction then commits as Machines join, and rolls back
// those that fail. After an error, the increment did not happen or is undone.
func (e *Engine) Grow(ctx context.Context, id machineapi.ID, delta int32) (transaction string, err error) {
	defer wrap(&err, "growing %s by %d", id, delta)
	if delta <= 0 {
		return "", errors.New("the number must be positive")
	}
	g, err := e.writable(ctx, id)
	if err != nil {
		return "", err
	}
	c, err := g.resize(ctx, planner.Resize{Delta: delta})
	written := err == nil
	if written {
		// A caller that has left takes the increment to have failed.
		err = context.Cause(ctx)
	}
	if err == nil {
		return c.id, nil
	}

	g.mu.Lock()
	attempted, sent := c.attempted, c.resize.Sent
	g.mu.Unlock()
	switch {
	case written:
		err = errors.Join(err, g.rollBack(ctx, c.id))
	case attempted:
		// The write may yet land. This stays with the group until it cannot.
		g.submit(&call{id: c.id, abort: &planner.Abort{ID: c.id, Sent: sent}})
	}
	return "", err
}

// RollBack undoes what has not yet joined of a transaction that Grow opened. It
// does so even if ctx is cancelled. After an error it goes on in the background.
func (e *Engine) RollBack(ctx context.Context, id machineapi.ID, transaction string) (err error) {
	defer wrap(&err, "%s", id)
	select {
	case <-e.leading:
	default:
		return ErrNotLeader
	}
	g, err := e.writable(context.WithoutCancel(ctx), id)
	if err != nil {
		return err
	}
	return g.rollBack(ctx, transaction)
}

func (g *group) rollBack(ctx context.Context, transaction string) error {
	c := &call{id: transaction, abort: &planner.Abort{ID: transaction}}
	g.submit(c)
	a, err := g.settle(ctx, c)
	if err = errors.Join(err, a.Err); err != nil {
		return fmt.Errorf("rolling back %s: %w", transaction, err)
	}
	return nil
}

// Withdraw gives up at most count replicas for which no Machine exists: those of the caller's open
// grows, and then others unless ownOnly is set. It returns once that is recorded; the decrement follows when it is safe.
func (e *Engine) Withdraw(ctx context.Context, id machineapi.ID, count int32, ownOnly bool) (err error) {
	defer wrap(&err, "withdrawing %d replicas of %s", count, id)
	if count <= 0 {
		return errors.New("the number must be positive")
	}
	g, err := e.writable(ctx, id)
	if err == nil {
		_, err = g.resize(ctx, planner.Resize{Delta: -count, Own: ownOnly})
	}
	return err
}

func (g *group) resize(ctx context.Context, r planner.Resize) (*call, error) {
	r.ID, r.Deadline = g.engine.newID(), g.deadline(ctx)
	c := &call{id: r.ID, resize: &r}
	return c, g.run(ctx, c, r.Deadline)
}

// Shrink removes the victims and their replicas. It returns nil once they are
// bound to go, also if they already were, so it is safe to repeat. After an
// error, a victim that has not gone will not go later, unless the error says
// that the outcome is unknown.
//
// A victim in an open grow is rolled back, which the group's minimum does not prevent.
func (e *Engine) Shrink(ctx context.Context, id machineapi.ID, victims ...planner.Victim) (err error) {
	defer wrap(&err, "shrinking %s", id)
	g, err := e.writable(ctx, id)
	if err != nil {
		return err
	}
	request, deadline := g.engine.newID(), g.deadline(ctx)
	return g.run(ctx, &call{id: request, removal: &planner.Removal{ID: request, Victims: e.pin(id, victims...), Deadline: deadline}}, deadline)
}

// pin ties victims to the Machines that have their names now.
func (e *Engine) pin(id machineapi.ID, victims ...planner.Victim) []planner.Victim {
	pinned := slices.Clone(victims)
	for i, v := range pinned {
		if m := e.machines.get(id.Namespace, v.Name); m != nil && v.UID == "" {
			pinned[i].UID = string(m.UID)
		}
	}
	return pinned
}

// Replace deletes a Machine without a change of replicas, so that the platform makes a new one.
func (e *Engine) Replace(ctx context.Context, id machineapi.ID, victim planner.Victim) (err error) {
	defer wrap(&err, "replacing Machine %s of %s", victim.Name, id)
	victim = e.pin(id, victim)[0]
	return e.withLive(ctx, id, func(ctx context.Context, live *platform.Live, view planner.View) error {
		edits, err := planner.Replace(view, victim)
		for _, edit := range edits {
			_, err = live.Edit(ctx, edit, e.config.Caller)
		}
		return err
	})
}

// withLive takes a group's turn, and calls write on a live read until it meets no conflict.
// The context that write gets also ends when the engine stops leading.
func (e *Engine) withLive(ctx context.Context, id machineapi.ID, write func(context.Context, *platform.Live, planner.View) error) error {
	g, err := e.writable(ctx, id)
	if err != nil {
		return err
	}
	term, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer e.host.OnDone(e.lead, func() { end(ErrNotLeader) })()
	if e.host.Wait(g.turn, term.Done()) != 0 {
		return context.Cause(term)
	}
	defer g.endTurn()
	err = e.onConflict(term, func() error {
		live, err := e.api.Read(term, id, known{e.caches})
		if err != nil {
			return err
		}
		if _, resting := g.rest(); resting {
			return ErrStalled
		}
		if !e.Leads() {
			return ErrNotLeader
		}
		view, _ := g.view(live.GroupObjects, e.nodes, fresh)
		return write(term, live, view)
	})
	if err != nil && !e.Leads() {
		return ErrNotLeader
	}
	return err
}

func wrap(err *error, format string, args ...any) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), *err)
	}
}
