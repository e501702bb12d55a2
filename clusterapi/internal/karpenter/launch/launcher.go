package launch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Engine is the part of the engine that finds and provisions a claim's Machine.
type Engine interface {
	nodeclaim.Finder
	FindClaim(claim string) (engine.Location, error)
	Provision(ctx context.Context, id machineapi.ID, claim engine.Claim) (engine.Machine, error)
}

// Launcher serves Create. It is safe for concurrent use.
type Launcher struct {
	Engine    Engine
	Catalog   *catalog.Catalog
	Workload  *workload.Client
	Scheduler host.Scheduler
	// Timeout is the core's own limit for a launch.
	Timeout time.Duration

	// These are the steps of a launch, in order.
	InFlight    *InFlight
	Chooser     *Chooser
	Provisioner Provisioner
	Finisher    Finisher

	// electedAt is when this process began to lead, or nil.
	electedAt atomic.Pointer[time.Time]
}

// Elected tells the Launcher that this process leads from now on.
func (l *Launcher) Elected() { l.electedAt.Store(new(l.Scheduler.Now())) }

// createdSinceElection reports whether a claim is too new for an earlier leader to have launched it.
func (l *Launcher) createdSinceElection(claim *karpv1.NodeClaim) bool {
	electedAt := l.electedAt.Load()
	// A creation timestamp has only whole seconds.
	return electedAt != nil && !claim.CreationTimestamp.Time.Before(electedAt.Truncate(time.Second))
}

// Create returns once the claim's Machine is a Node, or is rolled back. Meanwhile package
// schedulerview keeps the wait from holding up other claims.
//
// The core never calls Delete for a claim that did not launch, and retries any error but insufficient
// capacity. So every failure is undone here and then reported as insufficient capacity, which makes
// the core drop the claim and schedule its pods afresh.
func (l *Launcher) Create(coreCtx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	ctx, cancel := context.WithCancel(coreCtx)
	defer cancel()
	l.InFlight.add(ctx, claim, cancel)
	defer l.InFlight.remove(claim)

	alreadyTimedOut := l.hasTimedOut(claim)
	current := l.newLaunch(claim.DeepCopy(), l.Scheduler.Now())
	current.isFirst = l.createdSinceElection(claim)
	for {
		result, err := current.run(ctx)
		if err == nil {
			return l.Finisher.finish(ctx, claim, current.record.claim, result)
		}
		if errors.Is(err, engine.ErrNotLeader) && !errors.Is(err, errStaleClaim) {
			// This process no longer leads, and the next leader will carry the launch on. If we returned the error now, the core
			// would delete a claim that is past its launch timeout. So we wait until the core has stopped too.
			l.Scheduler.Wait(coreCtx.Done())
			return nil, err
		}
		// Any error may have the core delete the claim. Another leader may have launched the claim since
		// we read it, and its Node would go with it. So the answer must rest on the claim as it is stored now.
		stored := current.record.readUntilAnswered(ctx)
		switch {
		case stored == nil || stored.DeletionTimestamp != nil || ctx.Err() != nil:
			return nil, err
		case stored.Status.ProviderID != "":
			// It has been launched. The core is about to write its own copy of the claim, so that copy is brought up to date.
			claim.Labels = stored.Labels
			claim.Annotations = stored.Annotations
			claim.Status.Conditions = stored.Status.Conditions
			return stored.DeepCopy(), nil
		case errors.Is(err, errStaleClaim):
			host.Sleep(l.Scheduler, time.Second, ctx.Done())
			current = l.newLaunch(stored, current.began)
		case alreadyTimedOut:
			// It timed out while we were down. The core ends it itself, and counts that against the NodePool's health.
			return nil, cloudprovider.NewCreateError(err, "LaunchTimedOut", safetext.Clean(err.Error()))
		default:
			// A claim that fitted no group begins no fallback. A static NodePool makes such claims one after another, and each would renew it.
			if failedIn := current.failedIn; len(failedIn) > 0 {
				l.Catalog.BeginFallback(claim.Spec.Resources.Requests, failedIn[len(failedIn)-1])
			}
			return nil, cloudprovider.NewInsufficientCapacityError(err)
		}
	}
}

func (l *Launcher) newLaunch(claim *karpv1.NodeClaim, began time.Time) *launch {
	return &launch{launcher: l, record: &record{workload: l.Workload, scheduler: l.Scheduler, claim: claim}, began: began}
}

// hasTimedOut reports whether a claim is past the core's limit, and also past its group's time to join.
func (l *Launcher) hasTimedOut(claim *karpv1.NodeClaim) bool {
	age := l.Scheduler.Now().Sub(claim.CreationTimestamp.Time)
	if age < l.Timeout {
		return false // This spares nearly every claim a look at all the replicas of its group.
	}
	id, _ := machineapi.ParseID(claim.Annotations[nodeclaim.GroupAnnotation])
	group, _ := l.Engine.Group(id)
	return age >= group.JoinTimeout
}
