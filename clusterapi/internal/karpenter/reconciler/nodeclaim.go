package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// missingMachineGrace is how long a launched claim's Machine may be missing from our cache.
const missingMachineGrace = 30 * time.Second

var (
	deleteForMissingMachine = cause.Define("delete NodeClaim %s, whose Machine is gone")
	deleteForFailedMachine  = cause.Define("delete NodeClaim %s, whose Machine has failed")
	deleteForMissingNode    = cause.Define("delete NodeClaim %s, whose Node is gone")
	annotateClaim           = cause.Define("annotate NodeClaim %s with %s")
)

// ClaimFinder is the part of the engine that finds a claim's Machine.
type ClaimFinder interface {
	nodeclaim.Finder
	HasClaim(ctx context.Context, id machineapi.ID, machine, claim string) (bool, error)
}

// NodeClaims keeps each launched claim in step with its Machine.
type NodeClaims struct {
	Engine    ClaimFinder
	Workload  *workload.Client
	Migration Migration
	Scheduler host.Scheduler
	// MarkUnconsolidated has the core look again for nodes to consolidate.
	MarkUnconsolidated func()

	// missingSince holds since when each launched claim has had no Machine in our cache.
	missingSince map[types.UID]time.Time
}

func (n *NodeClaims) anyMachineMissing() bool { return len(n.missingSince) > 0 }

// matchWithMachines returns the launched claims with their Machines, by group. It also returns the tasks that delete the claims whose Machines are gone.
func (n *NodeClaims) matchWithMachines(ctx context.Context, claims []karpv1.NodeClaim, groups []engine.Group) (map[machineapi.ID][]claimedMachine, []task) {
	groupsByID := make(map[machineapi.ID]*engine.Group, len(groups))
	for i := range groups {
		groupsByID[groups[i].ID] = &groups[i]
	}
	var tasks []task
	claimed := map[machineapi.ID][]claimedMachine{}
	missingBefore := n.missingSince
	n.missingSince = map[types.UID]time.Time{}
	for i := range claims {
		claim := &claims[i]
		if claim.Status.ProviderID == "" {
			continue
		}
		at, err := nodeclaim.Locate(n.Engine, claim)
		if machine, found := nodeclaim.MachineIn(groupsByID[at.Group], at.Machine); found && nodeclaim.Owns(claim, machine) {
			claimed[at.Group] = append(claimed[at.Group], claimedMachine{machine, claim})
			continue
		}
		since, known := missingBefore[claim.UID]
		if !known {
			since = n.Scheduler.Now()
		}
		n.missingSince[claim.UID] = since
		if claim.DeletionTimestamp != nil || errors.Is(err, engine.ErrAmbiguous) || n.Scheduler.Now().Sub(since) <= missingMachineGrace {
			continue
		}
		// A Ready Node says that the Machine is somewhere that we do not watch, as after clusterctl move, and not that it is gone.
		if !n.Workload.MayHaveReadyNode(ctx, claim) {
			tasks = append(tasks, task{
				action: deleteForMissingMachine.With(claim.Name),
				run:    func(ctx context.Context) error { return n.deleteIfMachineIsGone(ctx, claim) },
			})
		}
	}
	return claimed, tasks
}

// deleteIfMachineIsGone deletes a claim whose Machine our cache lacks, unless the API server has that Machine.
//
// Say that the previous leader has just launched the claim, and our watch of Machines lags. We then see a claim with no Machine,
// whose Node has joined but is not Ready yet. Only a live read tells that from a claim whose Machine has been deleted.
func (n *NodeClaims) deleteIfMachineIsGone(ctx context.Context, claim *karpv1.NodeClaim) error {
	if id, err := machineapi.ParseID(claim.Annotations[nodeclaim.GroupAnnotation]); err == nil {
		_, machine := nodeclaim.MachineName(claim)
		exists, err := n.Engine.HasClaim(ctx, id, machine, string(claim.UID))
		if exists || err != nil {
			return err
		}
	}
	return n.Workload.DeleteClaim(ctx, claim)
}

// reconcile returns the tasks for the launched claims of one group. classes is keyed by name.
func (n *NodeClaims) reconcile(ctx context.Context, g groupState, classes map[string]*v1alpha1.ClusterAPINodeClass) []task {
	var tasks []task
	protection := protections(g.Group, g.claimed, func(node string) bool { return n.Workload.IsBusy(ctx, node) })
	for _, machine := range g.claimed {
		claim := machine.claim
		if claim.DeletionTimestamp != nil {
			continue
		}
		if action := n.whyDelete(ctx, machine); action.Holds() {
			tasks = append(tasks, task{action, func(ctx context.Context) error { return n.Workload.DeleteClaim(ctx, claim) }})
			continue
		}
		if needsTakeOver(machine) && !g.Paused.Holds() {
			tasks = append(tasks, n.Migration.takeOverTask(g.Group, machine))
		}
		drift := catalog.Drift(claim, classes[claim.Spec.NodeClassRef.Name], g.Group.Group, machine.Machine)
		values := map[string]string{
			nodeclaim.ProtectionAnnotation: string(protection[machine.Name]),
			nodeclaim.DriftAnnotation:      string(drift),
		}
		// The core copies a claim's annotations to the Node when it registers it, and these would stay there for good.
		if isRegistered(claim) && !nodeclaim.HasAnnotations(claim, values) {
			tasks = append(tasks, n.annotateTask(claim, values))
		}
	}
	return tasks
}

// whyDelete returns the deletion that is due for a claim whose Machine cannot serve it any more, if that is so.
func (n *NodeClaims) whyDelete(ctx context.Context, machine claimedMachine) cause.Cause {
	claim := machine.claim
	switch {
	case machine.Replaceable && !n.Workload.MayHaveReadyNode(ctx, claim):
		return deleteForFailedMachine.With(claim.Name)
	case machine.Leaving && !isRegistered(claim):
		return deleteForFailedMachine.With(claim.Name)
	case machine.ProviderID != "" && !nodeclaim.SameProviderID(claim, machine.Machine) && !n.Workload.MayHaveReadyNode(ctx, claim):
		// Create returned Machine A, and the core's write of A's provider ID was delayed. The claim then
		// lost A and got Machine B, and the late write has put back the ID of A, whose Node is gone.
		return deleteForMissingNode.With(claim.Name)
	}
	return cause.Cause{}
}

func (n *NodeClaims) annotateTask(claim *karpv1.NodeClaim, values map[string]string) task {
	return task{
		action: annotateClaim.With(claim.Name, fmt.Sprint(values)),
		run: func(ctx context.Context) error {
			err := n.Workload.Patch(ctx, claim, nodeclaim.WithAnnotations(claim, values))
			n.MarkUnconsolidated()
			return client.IgnoreNotFound(err)
		},
	}
}

func isRegistered(claim *karpv1.NodeClaim) bool {
	return claim.StatusConditions(readOnly).IsTrue(karpv1.ConditionTypeRegistered)
}
