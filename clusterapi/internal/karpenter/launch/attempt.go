package launch

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// attemptKind says what may already have been done for a claim in a group.
type attemptKind int

const (
	// firstTry is for a claim that no other process can have worked on. It may name the group all the same: the core's
	// claims are created with a group, and can wait for long before they are launched.
	firstTry attemptKind = iota
	// possibleRetry is for a claim that has no Machine, but that another leader may have worked on.
	// If the claim names the group, that leader may have raised its replicas.
	possibleRetry
	// resumption is for a claim whose label a Machine of the group carries.
	resumption
	// adoption takes the Machine that the attempt names, and raises no replicas. That is a Machine that the claim was
	// made for, or one that it had before and that our cache does not show with its label.
	adoption
)

// attempt is one try to get a claim a Node from one group.
type attempt struct {
	kind  attemptKind
	group catalog.Group
	// machine is the name of the Machine to take in an adoption.
	machine string
	// release is set if the [Chooser] picked the group, and tells it that the claim no longer waits for a Machine there.
	release func()
}

func (a attempt) releaseChoice() {
	if a.release != nil {
		a.release()
	}
}

// Enroller records which Machines a group had before Karpenter came.
type Enroller interface {
	Enroll(ctx context.Context, id machineapi.ID) error
}

// Provisioner carries out an attempt.
type Provisioner struct {
	Engine    Engine
	Enroller  Enroller
	Orphans   *Orphans
	Scheduler host.Scheduler
}

// provision returns the claim's Machine once it is a Node. failedIn lists the groups in which the claim has failed so far.
func (p Provisioner) provision(launchCtx context.Context, r *record, a attempt, failedIn []string) (engine.Machine, error) {
	namesGroup := r.claim.Annotations[nodeclaim.GroupAnnotation] == a.group.ID.String()
	// An attempt is inherited if an earlier leader may have raised this group for the claim.
	inherited := namesGroup && (a.kind == possibleRetry || a.kind == resumption)
	// The group's transaction has the deadline that counts. This one is for a claim that is in no transaction.
	deadline := p.Scheduler.Now().Add(a.group.JoinTimeout + RollbackMargin)
	if inherited {
		deadline = inheritedDeadline(r.claim, len(failedIn), a.group.Group)
	}
	ctx, cancel := p.Scheduler.WithTimeout(launchCtx, p.timeUntilOverdue(deadline))
	defer cancel()

	// verifiedAt is when our copy of the claim was last known to be the stored one. A write that succeeds shows that.
	var verifiedAt time.Time
	revisionChanged := a.kind == firstTry && r.claim.Annotations[nodeclaim.RevisionAnnotation] != a.group.Revision
	if !namesGroup || revisionChanged {
		verifiedAt = p.Scheduler.Now()
		if err := r.annotateWithRetry(ctx, a.annotations(failedIn)); err != nil {
			return engine.Machine{}, err
		}
	}
	// The group is enrolled first, so that the claim's Machine is not recorded as one that it had before Karpenter came.
	// If this fails, the reconciler tries again.
	if !a.group.Enrolled {
		_ = p.Enroller.Enroll(ctx, a.group.ID)
	}
	// The replica of a claim that is gone must be given up before another is added.
	if err := p.Orphans.release(ctx, a.group.Group, inOpenScaleUps); err != nil {
		return engine.Machine{}, err
	}

	request := engine.Claim{
		ID:        string(r.claim.UID),
		Created:   r.claim.CreationTimestamp.Time,
		Deadline:  deadline,
		Adopt:     a.machine,
		Resumed:   a.kind == resumption,
		Inherited: inherited,
	}
	if a.kind != adoption {
		request.Bound = func(ctx context.Context, machine string) error {
			a.releaseChoice()
			return r.annotate(ctx, map[string]string{nodeclaim.MachineAnnotation: nodeclaim.MachineKey(a.group.ID, machine)})
		}
	}
	return p.callEngine(launchCtx, r, a.group.ID, request, verifiedAt)
}

// annotations returns what a claim must say before the attempt changes its group.
func (a attempt) annotations(failedIn []string) map[string]string {
	values := map[string]string{
		nodeclaim.GroupAnnotation:    a.group.ID.String(),
		nodeclaim.TriedAnnotation:    strings.Join(failedIn, ","),
		nodeclaim.RevisionAnnotation: a.group.Revision,
		nodeclaim.MachineAnnotation:  "",
	}
	if a.kind == adoption {
		values[nodeclaim.AdoptAnnotation] = nodeclaim.MachineKey(a.group.ID, a.machine)
		values[nodeclaim.LegacyMachineAnnotation] = ""
	}
	return values
}

// callEngine has the engine provision a Machine, but only on the strength of a recent look at the stored claim.
//
// Say that leader A stands still, loses its lease, and leader B launches the claim in another group. When A wakes, its copy
// of the claim still names the old group, and it would raise that group for a claim that has a Node. So A reads the claim
// again whenever its last look is as old as a stall, and also when the engine reports that the process has stalled.
func (p Provisioner) callEngine(launchCtx context.Context, r *record, group machineapi.ID, request engine.Claim, verifiedAt time.Time) (engine.Machine, error) {
	for {
		// This is a loop because the process may also stall during the read.
		for p.Scheduler.Now().Sub(verifiedAt) >= host.StallTime {
			verifiedAt = p.Scheduler.Now()
			if err := r.verify(launchCtx); err != nil {
				return engine.Machine{}, err
			}
		}
		ctx, cancel := p.untilOverdue(launchCtx, r.claim, group, request.Deadline)
		machine, err := p.Engine.Provision(ctx, group, request)
		cancel()
		if !errors.Is(err, engine.ErrStalled) {
			return machine, err
		}
		verifiedAt = time.Time{}
		request.Inherited = true // Another leader may have raised the group for the claim during the stall.
	}
}
