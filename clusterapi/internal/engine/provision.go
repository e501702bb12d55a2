package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Claim asks for one Machine of its own.
type Claim struct {
	// ID is a label value that is the same on every try, such as an object's UID.
	ID string
	// Deadline is when the Machine must be a Node.
	Deadline time.Time
	// Adopt, if it is set, names the Machine to take. Replicas are then not raised.
	Adopt string
	// Resumed says that a Machine of the group has been seen to carry the claim. If that is gone, the claim fails.
	Resumed bool
	// Inherited says that another process may have raised the group for the claim, at some time after Created. The claim then
	// takes a replica that is free. Failing that, replicas are raised only if the group has none that could have been the claim's.
	Inherited bool
	Created   time.Time
	// Bound is called once a Machine carries the claim. An error, but for [ErrNotLeader], rolls the claim back.
	Bound func(ctx context.Context, machine string) error

	adoptUID string
}

// Provision raises replicas by one, labels a new Machine with the claim, and
// returns that Machine once it is a Node. If an earlier try got part of the way,
// in this process or another, it goes on from there. In a group that is enrolled
// it first looks for a Machine that the platform has made, or is about to, unasked.
//
// On every error it takes the label off and then gives the replica back. The
// exception is [ErrNotLeader], which leaves all as it is for the next leader.
// The group backs off unless ctx was simply cancelled.
func (e *Engine) Provision(ctx context.Context, id machineapi.ID, claim Claim) (_ Machine, err error) {
	defer wrap(&err, "%s", id)
	g, err := e.writable(ctx, id)
	if err != nil {
		return Machine{}, err
	}
	if !g.enter(claim.ID) {
		return Machine{}, fmt.Errorf("claim %s is already being provisioned", claim.ID)
	}
	defer g.forget(claim.ID)

	m, err := g.stage(ctx, claim, planner.Binding)
	unwanted := false
	if err == nil && claim.Bound != nil {
		err = claim.Bound(ctx, m.Name)
		unwanted = err != nil
	}
	if err == nil {
		if m, err = g.stage(ctx, claim, planner.Launching); err == nil {
			return e.describe(m), nil
		}
	}
	if errors.Is(err, ErrNotLeader) {
		return Machine{}, err
	}
	if e.lead.Err() != nil {
		return Machine{}, ErrNotLeader
	}

	if ctx.Err() == nil && !g.begun(claim.ID) {
		return Machine{}, err
	}
	c := &call{id: claim.ID, claim: &planner.Claim{ID: claim.ID, Stage: planner.GivingUp, Asked: g.now(), Adopt: claim.Adopt, Failure: blame(err)}}
	c.claim.Unwanted = unwanted || errors.Is(err, context.Canceled)
	g.submit(c)
	a, undoErr := g.settle(ctx, c)
	if errors.Is(a.Err, ErrStalled) {
		return Machine{}, a.Err
	}
	if a.Machine.Name != "" {
		return e.describe(a.Machine), nil
	}
	if undoErr = errors.Join(undoErr, a.Err); undoErr != nil {
		return Machine{}, fmt.Errorf("%w; %w: %v", err, ErrOwed, undoErr) //nolint:errorlint // Callers must see the first cause only.
	}
	return Machine{}, err
}

// Adopt labels a Machine that no claim holds with this one. It refuses a later Machine of that name.
func (e *Engine) Adopt(ctx context.Context, id machineapi.ID, claim string, m Machine) (err error) {
	defer wrap(&err, "%s", id)
	g, err := e.writable(ctx, id)
	if err != nil {
		return err
	}
	if !g.enter(claim) {
		return fmt.Errorf("claim %s is already being provisioned", claim)
	}
	defer g.forget(claim)
	_, err = g.stage(ctx, Claim{ID: claim, Adopt: m.Name, adoptUID: m.UID, Deadline: g.deadline(ctx)}, planner.Binding)
	return err
}

// Enroll records which Machines a group has now. Any that the platform makes
// unasked after that is a stray, which a claim may take. Only the first call has an effect.
func (e *Engine) Enroll(ctx context.Context, id machineapi.ID) error {
	return e.EnrollAsBefore(ctx, id, "")
}

// EnrollAsBefore is like [Engine.Enroll], for a caller that has kept the group's [Group.Enrolment]. If another
// writer has wiped that from the group, it is put back, so that the Machines made since then are still strays.
func (e *Engine) EnrollAsBefore(ctx context.Context, id machineapi.ID, earlier string) (err error) {
	defer wrap(&err, "enrolling %s", id)
	return e.withLive(ctx, id, func(ctx context.Context, live *platform.Live, view planner.View) error {
		if view.Group.Paused.Holds() {
			return fmt.Errorf("%w: %s", txn.ErrPaused, view.Group.Paused.String())
		}
		written, err := live.Enroll(ctx, earlier)
		if err == nil {
			e.storeOf(id.Kind).refresh(written)
		}
		return err
	})
}

// enter registers a claim, unless another call has it.
func (g *group) enter(id string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.calls[id] != nil {
		return false
	}
	g.sequence++
	g.calls[id] = &call{id: id, sequence: g.sequence, entered: g.now(), claim: &planner.Claim{ID: id}}
	return true
}

// endStalled ends the call of each claim that began before the process last stood still. Its lease
// may have run out meanwhile, and another process have taken the claim further. It needs the mutex.
func (g *group) endStalled() {
	now := g.now()
	awake := g.engine.host.Awake()
	if awake == host.Always {
		return
	}
	for _, c := range g.calls {
		if c.claim != nil && !c.stalled && now.Sub(c.entered) > awake {
			// Its replica is kept for it to ask again, as after a restart.
			c.stalled, g.inherited = true, now
			g.deliver(c, planner.Answer{Err: ErrStalled})
		}
	}
}

// begun reports whether a claim may have changed anything.
func (g *group) begun(id string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.calls[id]
	return c.attempted || c.claim.Counted || c.claim.Machine != "" || len(g.engine.machines.lookup(byClaim, id)) > 0
}

func (g *group) stage(ctx context.Context, claim Claim, stage planner.ClaimStage) (planner.Machine, error) {
	a, err := g.await(ctx, &call{id: claim.ID, claim: &planner.Claim{
		ID: claim.ID, Stage: stage, Asked: g.now(), Deadline: claim.Deadline, Adopt: claim.Adopt, AdoptUID: claim.adoptUID, Resumed: claim.Resumed, Inherited: claim.Inherited,
		Created: claim.Created,
	}})
	if err != nil {
		return planner.Machine{}, err
	}
	return a.Machine, a.Err
}

// blame returns what to hold against the group for an error.
func blame(err error) txn.Failure {
	if failure, ok := errors.AsType[txn.Failure](err); ok {
		return failure
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, txn.ErrSuperseded), errors.Is(err, txn.ErrUntraceable):
		return txn.Failure{}
	case errors.Is(err, context.DeadlineExceeded):
		return txn.Failure{Class: txn.Timeout, Message: "a claim's Machine was not launched in time"}
	}
	return txn.Failure{Class: txn.Error, Message: err.Error()}
}
