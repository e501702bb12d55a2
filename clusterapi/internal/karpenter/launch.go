package karpenter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

const (
	// launchMargin is the time for a rollback between our deadline and the core's.
	launchMargin = 30 * time.Second
	// restTime is how long a group is unavailable after a failure that its ledger may lack.
	restTime = 10 * time.Second
	// maxGroups is how many groups one claim may fail in.
	maxGroups = 5
)

// launch takes a claim through its groups, the cheapest first. The claim names a
// group before its replicas are raised, and leaves it only after the rollback.
type launch struct {
	*provider
	// claim is as we last wrote it.
	claim *karpv1.NodeClaim
	began time.Time
	// first is set if no earlier leader can have launched the claim.
	first bool
	// tried holds the groups that the claim has failed in, and passed those that refused it.
	tried, passed []string
}

// errUnwritable marks a failure to write the claim, which no other group would mend.
var errUnwritable = errors.New("the claim cannot be written")

// errOvertaken means that our copy of the claim may be stale, as that of a leader that wakes from a stall is. Nothing is undone.
var errOvertaken = fmt.Errorf("the claim may have been taken further meanwhile: %w", engine.ErrNotLeader)

func (l *launch) run(ctx context.Context) (offer, engine.Machine, error) {
	a := l.claim.Annotations
	l.tried = strings.FieldsFunc(a[triedAnnotation], func(r rune) bool { return r == ',' })
	at, err := l.engine.FindClaim(string(l.claim.UID))
	if errors.Is(err, engine.ErrAmbiguous) {
		return offer{}, engine.Machine{}, err
	}
	if cmp.Or(a[adoptAnnotation], a[legacyAnnotation]) != "" {
		return l.adopt(ctx)
	}

	resumed, machine := l.resume(ctx, at)
	for err = nil; len(l.tried) < maxGroups; resumed, machine = nil, "" {
		o, arrived := resumed, func() {}
		if o == nil {
			candidates, none := l.candidates(ctx)
			if none != nil {
				return offer{}, engine.Machine{}, cmp.Or(err, none)
			}
			o = new(offer)
			*o, arrived = l.choose(candidates, l.claim.Annotations[groupAnnotation])
		}
		var m engine.Machine
		m, err = l.try(ctx, *o, machine, resumed != nil, arrived)
		if arrived(); err == nil {
			return *o, m, nil
		}
		if !l.movesOn(ctx, *o, err) {
			break
		}
	}
	return offer{}, engine.Machine{}, cmp.Or(err, fmt.Errorf("the claim has failed in %s", a[triedAnnotation]))
}

// resume returns the group in which the claim has had a Machine, or nil. If our cache shows
// none, it also names the Machine, for only the API server can say that the claim has lost it.
func (l *launch) resume(ctx context.Context, at engine.Location) (*offer, string) {
	if g, m, ok := l.machineAt(at); ok && !m.Leaving {
		return new(l.offerTo(ctx, l.claim, g)), ""
	}
	_, machine := machineOf(l.claim)
	if machine = cmp.Or(machine, at.Machine); machine == "" {
		return nil, ""
	}
	id, _ := machineapi.ParseID(l.claim.Annotations[groupAnnotation])
	if g, ok := l.engine.Group(id); ok {
		return new(l.offerTo(ctx, l.claim, &g)), machine
	}
	return nil, ""
}

// movesOn notes a failure, and reports whether another group may be tried.
func (l *launch) movesOn(ctx context.Context, o offer, err error) bool {
	if ctx.Err() != nil || errors.Is(err, engine.ErrNotLeader) || errors.Is(err, txn.ErrUntraceable) {
		return false
	}
	owed := errors.Is(err, engine.ErrOwed)
	if !owed && (errors.Is(err, txn.ErrBounds) || errors.Is(err, txn.ErrBackoff) || errors.Is(err, txn.ErrPaused)) {
		l.passed = append(l.passed, o.ID.String()) // It was refused before anything changed.
		return true
	}
	l.tried = append(l.tried, o.ID.String())
	if _, recorded := errors.AsType[txn.Failure](err); owed || !recorded {
		l.mu.Lock()
		l.resting[o.ID] = l.host.Now().Add(restTime)
		l.mu.Unlock()
	}
	return !owed && !errors.Is(err, errUnwritable)
}

// adopt serves a claim that names its Machine.
func (l *launch) adopt(ctx context.Context) (offer, engine.Machine, error) {
	namespace, name := machineOf(l.claim)
	at, err := l.engine.FindMachine(namespace, name)
	g, _, ok := l.machineAt(at)
	if !ok && l.since(l.began) < 2*planner.StallTime {
		return offer{}, engine.Machine{}, errOvertaken // It may be our cache that is behind.
	}
	if !ok {
		return offer{}, engine.Machine{}, fmt.Errorf("the claim's Machine, %s/%s, is in no group of ours: %w", namespace, name, cmp.Or(err, engine.ErrNotFound))
	}
	o := l.offerTo(ctx, l.claim, g)
	m, err := l.try(ctx, o, name, false, nil)
	return o, m, err
}

// try gets the claim a Node from one group. Unless it adopts, it calls bound once the claim has a Machine.
func (l *launch) try(core context.Context, o offer, adopt string, resumed bool, bound func()) (engine.Machine, error) {
	id := o.ID.String()
	// A claim may be made with its group, and wait for long before it is launched.
	untried := l.first && !resumed && adopt == ""
	// The group's transaction has the deadline that counts. This one is for a claim that is in none.
	deadline := l.host.Now().Add(o.JoinTimeout + launchMargin)
	inherited := l.claim.Annotations[groupAnnotation] == id && adopt == "" && !untried
	if inherited {
		deadline = inheritedDeadline(l.claim, len(l.tried), o.Group)
	}
	// A claim that is already late still gets a moment.
	ctx, cancel := l.host.WithTimeout(core, max(deadline.Sub(l.host.Now()), 0)+launchMargin)
	defer cancel()
	// current is when our copy of the claim was last known to be so.
	var current time.Time
	if a := l.claim.Annotations; a[groupAnnotation] != id || untried && a[revisionAnnotation] != o.Revision {
		current = l.host.Now()
		values := map[string]string{groupAnnotation: id, triedAnnotation: strings.Join(l.tried, ","), revisionAnnotation: o.Revision, machineAnnotation: ""}
		if adopt != "" {
			values[adoptAnnotation], values[legacyAnnotation] = o.ID.Namespace+"/"+adopt, ""
		}
		if err := l.announce(ctx, values); err != nil {
			return engine.Machine{}, err
		}
	}
	// The claim's Machine should come after the line. If this fails, the sweep tries again.
	if !o.Enrolled {
		_ = l.enroll(ctx, o.ID)
	}
	// The replica of a claim that is gone must be given up before another is added.
	if err := l.releaseOrphans(ctx, o.Group, false); err != nil {
		return engine.Machine{}, err
	}
	claim := engine.Claim{ID: string(l.claim.UID), Deadline: deadline, Adopt: adopt, Resumed: resumed && adopt == "", Inherited: inherited, Created: l.claim.CreationTimestamp.Time}
	if adopt == "" {
		claim.Bound = func(ctx context.Context, machine string) error {
			bound()
			return l.write(ctx, map[string]string{machineAnnotation: o.ID.Namespace + "/" + machine})
		}
	}
	for ; ; current, claim.Inherited = (time.Time{}), true {
		for l.since(current) >= planner.StallTime {
			current = l.host.Now()
			if err := l.confirm(core); err != nil {
				return engine.Machine{}, err
			}
		}
		ctx, cancel := l.untilOverdue(core, l.claim, o.ID, deadline)
		m, err := l.engine.Provision(ctx, o.ID, claim)
		if cancel(); !errors.Is(err, engine.ErrStalled) {
			return m, err
		}
	}
}

// offerTo returns a group as a claim's class presents it, or by itself if the class no longer does.
func (p *provider) offerTo(ctx context.Context, claim *karpv1.NodeClaim, g *engine.Group) offer {
	return p.offerAmong(ctx, claim, g, p.engine.Templates())
}

func (p *provider) offerAmong(ctx context.Context, claim *karpv1.NodeClaim, g *engine.Group, shapes []engine.Group) offer {
	o := p.offerOf(g)
	offers, _ := p.offersAmong(ctx, claim.Spec.NodeClassRef, p.poolOf(ctx, claim), shapes)
	if i := slices.IndexFunc(offers, func(o offer) bool { return o.ID == g.ID }); i >= 0 {
		if o.labels = offers[i].labels; offers[i].overlaid.capacity {
			o = o.withTemplate(offers[i].Template)
		}
	}
	return o
}
