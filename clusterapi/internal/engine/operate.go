package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Try returns the error with which a Grow by delta, or a Shrink of the victims, would be
// refused now. Otherwise it says what the request would wait for, if anything. It writes nothing.
func (e *Engine) Try(id machineapi.ID, delta int32, victims ...planner.Victim) (waits string, err error) {
	_, view, found := e.glance(id)
	if !found {
		return "", fmt.Errorf("%s: %w", id, ErrNotFound)
	}
	now := e.host.Now()
	if delta != 0 {
		view.Requests.Resizes = []planner.Resize{{ID: "resize", Delta: delta, Deadline: now.Add(callTimeout)}}
	}
	if len(victims) > 0 {
		view.Requests.Removals = []planner.Removal{{ID: "removal", Victims: victims, Deadline: now.Add(callTimeout)}}
	}
	step := planner.Next(view, now)
	for _, a := range step.Answers {
		if a.Err != nil {
			return "", fmt.Errorf("%s: %w", id, a.Err)
		}
	}
	if step.Write != nil {
		return "", nil
	}
	return step.Blocked.String(), nil
}

// Retry ends a group's backoff, and reports whether it had one. Whichever engine leads the group then tries again at once.
func (e *Engine) Retry(ctx context.Context, id machineapi.ID) (ended bool, err error) {
	defer wrap(&err, "%s", id)
	g, err := e.writable(ctx, id)
	if err != nil {
		return false, err
	}
	err = e.withLive(ctx, id, func(ctx context.Context, live *platform.Live, view planner.View) error {
		step, err := planner.Retry(view)
		if err != nil || step.Idle() {
			return err
		}
		ended = true
		return g.write(ctx, live, step, nil)
	})
	return ended && err == nil, err
}

// Traces reads from the API server what a group, its MachineSets and its Machines have of scaletx.
func (e *Engine) Traces(ctx context.Context, id machineapi.ID) ([]platform.Trace, error) {
	live, err := e.api.Read(ctx, id, known{e.caches})
	if err != nil {
		return nil, err
	}
	return live.Traces(), nil
}

// errBusy means that someone has opened a transaction since all were settled.
var errBusy = errors.New("a transaction has opened again; stop whatever scales the group first")

// Cleanable returns the error with which [Engine.Clean] would refuse a group now. It writes nothing.
func (e *Engine) Cleanable(id machineapi.ID) (err error) {
	defer wrap(&err, "cleaning %s", id)
	_, view, found := e.glance(id)
	switch {
	case !found:
		return ErrNotFound
	case view.Group.Unusable.Holds():
		return fmt.Errorf("%w: %s", txn.ErrUnusable, view.Group.Unusable.String())
	case view.Group.Paused.Holds():
		return fmt.Errorf("%w: %s", txn.ErrPaused, view.Group.Paused.String())
	}
	// Replicas may have been lowered by a transaction whose ledger has since been wiped. Until the
	// MachineSet controller has acted on that, only the mark keeps it from deleting another Machine.
	live := planner.TakeInventory(view).Live
	if i := slices.IndexFunc(live, func(m *planner.Machine) bool { return m.Mark != "" }); i >= 0 && !view.Ledger.Busy() && len(live) > int(view.Group.Replicas) {
		return fmt.Errorf("it has more Machines than replicas, and without the mark on Machine %s the platform could remove another; try again when that one has gone", live[i].Name)
	}
	return nil
}

// Clean settles the open transactions of every caller in a group: what has not joined is rolled back,
// and a scale-down that has not lowered replicas is dropped. It then takes off what scaletx has
// written, and with settings what users have too. It returns what it took off, also after an error.
// It does not ask whether another engine is at work in the group; [Engine.Ping] does.
func (e *Engine) Clean(ctx context.Context, id machineapi.ID, settings bool) (removed []platform.Trace, err error) {
	if err := e.Cleanable(id); err != nil {
		return nil, err
	}
	g, err := e.writable(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	g.heir.Store(true)
	defer g.heir.Store(false)
	// An abort spares a Machine that a claim holds.
	state, _ := e.Group(id)
	var launching []planner.Victim
	for _, m := range state.Machines {
		if m.Claim != "" && m.Transaction != "" && !m.Joined {
			launching = append(launching, planner.Victim{Name: m.Name, UID: m.UID, Unjoined: true})
		}
	}
	if len(launching) > 0 {
		if err := e.Shrink(ctx, id, launching...); err != nil {
			return nil, err
		}
	}
	// All are given up at once, so that they share a decrement.
	_, view, _ := e.glance(id)
	for _, grow := range view.Ledger.ScaleUps {
		g.submit(&call{id: grow.ID, abort: &planner.Abort{ID: grow.ID}})
	}
	if err := e.Await(ctx, id); err != nil {
		return nil, err
	}

	defer wrap(&err, "cleaning %s", id)
	err = e.withLive(ctx, id, func(ctx context.Context, live *platform.Live, view planner.View) error {
		traces := slices.DeleteFunc(live.Traces(), func(t platform.Trace) bool { return t.Setting && !settings })
		_, open := unfinished(view)
		switch {
		case len(traces) == 0:
		case view.Group.Unusable.Holds():
			return fmt.Errorf("%w: %s", txn.ErrUnusable, view.Group.Unusable.String())
		case view.Group.Paused.Holds():
			return fmt.Errorf("%w: %s", txn.ErrPaused, view.Group.Paused.String())
		case open:
			return errBusy
		}
		for len(traces) > 0 {
			if i := slices.IndexFunc(view.Machines, func(m planner.Machine) bool { return m.Name == traces[0].Name }); i >= 0 && view.Machines[i].Deleting() {
				traces = traces[1:] // Its mark tells a victim from a bystander.
				continue
			} else if i >= 0 && view.Machines[i].Paused {
				return fmt.Errorf("its Machine %s is paused", traces[0].Name)
			}
			stripped, err := live.Strip(ctx, traces)
			if err != nil {
				return err
			}
			removed, traces = append(removed, stripped...), traces[len(stripped):]
		}
		return nil
	})
	return removed, err
}
