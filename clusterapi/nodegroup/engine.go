package nodegroup

import (
	"context"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// ID names a group.
type ID = machineapi.ID

// A call can fail with one of these, or with one of the errors of package txn.
var (
	// ErrNotFound means that the engine selects no group of that ID.
	ErrNotFound = engine.ErrNotFound
	// ErrNotLeader means that the context of [Engine.Lead] has ended, or that the process stood still for so long that it may have lost its lease.
	ErrNotLeader = engine.ErrNotLeader
	// ErrOwed comes with the error of a call that could not finish its rollback, which goes on in the background.
	ErrOwed = engine.ErrOwed
)

// Engine watches node groups and changes their sizes. It is safe for concurrent use.
type Engine struct{ engine *engine.Engine }

// New connects to the clusters and detects the machine API.
func New(ctx context.Context, config Config) (*Engine, error) {
	e, err := engine.New(ctx, config.internal())
	if err != nil {
		return nil, err
	}
	return &Engine{e}, nil
}

// Start begins to watch, and returns when the caches are full. The watches run until ctx ends.
func (e *Engine) Start(ctx context.Context) error { return e.engine.Start(ctx) }

// Lead lets the engine write until ctx ends, and takes up the transactions that
// it finds open. Call it after Start. Only the first call has an effect: an
// engine that has stopped leading cannot lead again.
func (e *Engine) Lead(ctx context.Context) { e.engine.Lead(ctx) }

// Flush gives the Events that are on their way a few seconds to arrive. Call it before the context of Lead ends.
func (e *Engine) Flush(ctx context.Context) { e.engine.Flush(ctx) }

// Groups returns every selected group, in order of ID.
func (e *Engine) Groups() []Group { return convert(e.engine.Groups(), groupOf) }

// Group returns one selected group, and whether there is one of this ID.
func (e *Engine) Group(id ID) (Group, bool) {
	g, found := e.engine.Group(id)
	return groupOf(g), found
}

// GrowOption changes what [Engine.Grow] does.
type GrowOption int

// AllOrNothing has the scale-up commit only once every new Machine has a Ready Node. If one fails or is late, all
// are rolled back, also those that have joined. Until then the Nodes have a taint, and one that gets a pod all the same is kept.
//
// It takes get and update on nodes, and list on pods, in the workload cluster. No other scale-up of the group can be
// open beside it: whichever comes second fails with txn.ErrBusy. [Config.HoldFailures] does not apply to it.
const AllOrNothing GrowOption = iota + 1

// Grow raises a group's replicas by delta, and returns the transaction's ID once
// that is written. The transaction then commits as Machines join, and rolls back
// those that fail. After an error, the increment did not happen or is undone.
func (e *Engine) Grow(ctx context.Context, id ID, delta int32, options ...GrowOption) (transaction string, err error) {
	if slices.Contains(options, AllOrNothing) {
		return e.engine.GrowAllOrNothing(ctx, id, delta, "")
	}
	return e.engine.Grow(ctx, id, delta)
}

// RollBack undoes what has not yet joined of a transaction that Grow opened, or all of one that is [AllOrNothing]. It
// does so even if ctx is cancelled. After an error it goes on in the background.
func (e *Engine) RollBack(ctx context.Context, id ID, transaction string) error {
	return e.engine.RollBack(ctx, id, transaction)
}

// Await returns once the engine has no transaction left open in a group. [Config.Reported] tells how each ended.
// If one is stuck past its deadline, or the group is paused, the error is an [ErrOwed] that says why, and the
// transaction stays open. If another writer has replaced the ledger meanwhile, the error is a txn.ErrSuperseded.
func (e *Engine) Await(ctx context.Context, id ID) error { return e.engine.Await(ctx, id) }

// Victim is a Machine to remove.
type Victim struct {
	Name string
	// UID, if it is set, tells the Machine from a later one of its name.
	UID string
	// Unjoined refuses the removal if the Machine has a Node, which nobody has drained.
	Unjoined bool
}

// Shrink removes the victims and their replicas. It returns nil once they are
// bound to go, also if they already were, so it is safe to repeat. After an
// error, a victim that has not gone will not go later, unless the error says
// that the outcome is unknown.
//
// A victim in an open scale-up is rolled back, which the group's minimum does not prevent.
func (e *Engine) Shrink(ctx context.Context, id ID, victims ...Victim) error {
	return e.engine.Shrink(ctx, id, convert(victims, func(v Victim) planner.Victim {
		return planner.Victim{Name: v.Name, UID: v.UID, Unjoined: v.Unjoined}
	})...)
}

// Claim asks for one Machine of its own.
type Claim struct {
	// ID is a label value that is the same on every try, such as an object's UID.
	ID string
	// Deadline is when the Machine must be a Node.
	Deadline time.Time
	// Adopt, if it is set, names an existing Machine to take. Replicas are then not raised.
	Adopt string
	// Resumed says that a Machine of the group has been seen to carry the claim. If that is gone, the claim fails.
	Resumed bool
	// Inherited says that another process may have raised the group for the claim, at some time after Created. The claim then
	// takes a replica that is free. Failing that, replicas are raised only if the group has none that could have been the claim's.
	Inherited bool
	Created   time.Time
	// Bound is called once a Machine carries the claim. An error, but for [ErrNotLeader], rolls the claim back.
	Bound func(ctx context.Context, machine string) error
}

// Provision raises replicas by one, labels a new Machine with the claim, and returns that Machine
// once it is a Node. If an earlier try got part of the way, in this process or another, it goes on from there.
//
// On every error it takes the label off and then gives the replica back. The
// exception is [ErrNotLeader], which leaves all as it is for the next leader.
// The group backs off unless ctx was simply cancelled.
func (e *Engine) Provision(ctx context.Context, id ID, claim Claim) (Machine, error) {
	m, err := e.engine.Provision(ctx, id, engine.Claim{
		ID: claim.ID, Deadline: claim.Deadline, Adopt: claim.Adopt, Resumed: claim.Resumed, Inherited: claim.Inherited, Created: claim.Created, Bound: claim.Bound,
	})
	return machineOf(m), err
}
