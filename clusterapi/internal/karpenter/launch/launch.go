package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

const (
	// cooldown is how long a group is unavailable after a failure that its ledger may lack.
	cooldown = 10 * time.Second
	// maxFailedGroups is how many groups one claim may fail in.
	maxFailedGroups = 5
)

// launch takes one claim through its groups, until one of them gives it a Node.
type launch struct {
	launcher *Launcher
	record   *record
	// began is when the core called Create.
	began time.Time
	// isFirst is set if no earlier leader can have begun to launch the claim.
	isFirst bool
	// failedIn holds the IDs of the groups in which the claim has failed. They are stored on the claim when its next attempt begins.
	failedIn []string
	// refusedBy holds the IDs of the groups that refused the claim before anything was changed. They are not stored.
	refusedBy []string
}

// result is the Machine that a claim has got, with its group.
type result struct {
	group   catalog.Group
	machine engine.Machine
}

func (l *launch) run(ctx context.Context) (result, error) {
	annotations := l.record.claim.Annotations
	l.failedIn = nodeclaim.TriedGroups(l.record.claim)
	labelled, err := l.launcher.Engine.FindClaim(string(l.record.claim.UID))
	if errors.Is(err, engine.ErrAmbiguous) {
		return result{}, err
	}
	if annotations[nodeclaim.AdoptAnnotation] != "" || annotations[nodeclaim.LegacyMachineAnnotation] != "" {
		return l.adopt(ctx)
	}

	var lastFailure error
	next := l.resumedAttempt(ctx, labelled)
	for len(l.failedIn) < maxFailedGroups {
		if next == nil {
			next, err = l.newAttempt(ctx)
			if err != nil {
				return result{}, cmp.Or(lastFailure, err)
			}
		}
		got, err := l.try(ctx, *next)
		if err == nil {
			return got, nil
		}
		lastFailure = err
		if mayGoOn := l.noteFailure(ctx, next.group.ID, err); !mayGoOn {
			break
		}
		next = nil
	}
	return result{}, cmp.Or(lastFailure, fmt.Errorf("the claim has failed in %s", annotations[nodeclaim.TriedAnnotation]))
}

func (l *launch) try(ctx context.Context, a attempt) (result, error) {
	machine, err := l.launcher.Provisioner.provision(ctx, l.record, a, l.failedIn)
	a.releaseChoice()
	return result{a.group, machine}, err
}

// newAttempt chooses the best of the groups that are left to the claim, or returns an error if none is.
func (l *launch) newAttempt(ctx context.Context) (*attempt, error) {
	chooser, claim := l.launcher.Chooser, l.record.claim
	candidates, err := chooser.candidates(ctx, claim, slices.Concat(l.failedIn, l.refusedBy))
	if err != nil {
		return nil, err
	}
	a := &attempt{kind: possibleRetry}
	if l.isFirst {
		a.kind = firstTry
	}
	a.group, a.release = chooser.choose(candidates, claim.Annotations[nodeclaim.GroupAnnotation])
	return a, nil
}

// resumedAttempt returns the attempt that carries on in the group where the claim has had a Machine, or nil if it has had none.
// labelled is where our cache shows a Machine with the claim's label, if it does.
func (l *launch) resumedAttempt(ctx context.Context, labelled engine.Location) *attempt {
	claim := l.record.claim
	if group, machine, found := nodeclaim.MachineAt(l.launcher.Engine, labelled); found && !machine.Leaving {
		return &attempt{kind: resumption, group: l.groupForClaim(ctx, group)}
	}
	_, name := nodeclaim.MachineName(claim)
	name = cmp.Or(name, labelled.Machine)
	if name == "" {
		return nil
	}
	// The claim has had a Machine, and our cache shows none that is staying. The cache may be behind,
	// so we ask for that Machine by name, and the API server says whether the claim has lost it.
	id, _ := machineapi.ParseID(claim.Annotations[nodeclaim.GroupAnnotation])
	group, found := l.launcher.Engine.Group(id)
	if !found {
		return nil
	}
	return &attempt{kind: adoption, group: l.groupForClaim(ctx, &group), machine: name}
}

// adopt serves a claim that was made for an existing Machine.
func (l *launch) adopt(ctx context.Context) (result, error) {
	namespace, name := nodeclaim.MachineName(l.record.claim)
	at, err := l.launcher.Engine.FindMachine(namespace, name)
	if group, _, found := nodeclaim.MachineAt(l.launcher.Engine, at); found {
		return l.try(ctx, attempt{kind: adoption, group: l.groupForClaim(ctx, group), machine: name})
	}
	if l.launcher.Scheduler.Now().Sub(l.began) < 2*host.StallTime {
		return result{}, errStaleClaim // Our cache may not show the Machine yet, so Create starts again in a second.
	}
	return result{}, fmt.Errorf("the claim's Machine, %s/%s, is in no group of ours: %w", namespace, name, cmp.Or(err, engine.ErrNotFound))
}

// groupForClaim returns a group as the claim's NodeClass and NodePool have it.
func (l *launch) groupForClaim(ctx context.Context, group *engine.Group) catalog.Group {
	return l.launcher.Catalog.ForClaim(ctx, l.record.claim, group)
}

// noteFailure takes note of a failed attempt, and reports whether another group may be tried.
func (l *launch) noteFailure(ctx context.Context, group machineapi.ID, err error) (mayGoOn bool) {
	if ctx.Err() != nil || errors.Is(err, engine.ErrNotLeader) || errors.Is(err, txn.ErrUntraceable) {
		return false
	}
	rollbackOwed := errors.Is(err, engine.ErrOwed)
	refused := errors.Is(err, txn.ErrBounds) || errors.Is(err, txn.ErrBackoff) || errors.Is(err, txn.ErrBusy) || errors.Is(err, txn.ErrPaused)
	if refused && !rollbackOwed {
		l.refusedBy = append(l.refusedBy, group.String())
		return true
	}
	l.failedIn = append(l.failedIn, group.String())
	if _, inLedger := errors.AsType[txn.Failure](err); rollbackOwed || !inLedger {
		l.launcher.Catalog.MarkUnavailable(group, cooldown)
	}
	// A claim leaves a group only after the rollback. And no other group would help a claim that cannot be written.
	return !rollbackOwed && !errors.Is(err, errUnwritable)
}
