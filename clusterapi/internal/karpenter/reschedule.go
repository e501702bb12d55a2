package karpenter

import (
	"errors"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/awslabs/operatorpkg/status"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// rescheduler brings the core up to date when a launch has failed. Left to itself, the core would notice only some seconds later.
type rescheduler struct {
	provisioner *provisioning.Provisioner
	disruptions *disruption.Queue
	state       *state.Cluster
}

func newRescheduler(coreControllers []controller.Controller, clusterState *state.Cluster) (rescheduler, error) {
	r := rescheduler{state: clusterState}
	for _, c := range coreControllers {
		switch c := c.(type) {
		case *provisioning.Provisioner:
			r.provisioner = c
		case *disruption.Queue:
			r.disruptions = c
		}
	}
	if r.provisioner == nil || r.disruptions == nil {
		return r, errors.New("this release of Karpenter has no provisioner or no disruption queue among its controllers")
	}
	return r, nil
}

// claimDeleted has the core find other room for the pods of a claim whose launch has failed, which spares them the core's 10 s wait.
func (r rescheduler) claimDeleted(claim *karpv1.NodeClaim) {
	// The core waits for a replacement until it is initialized, so one can still fail after its Node has joined.
	if !claim.StatusConditions(status.WithObservedOnly()).IsTrue(karpv1.ConditionTypeInitialized) {
		r.keepNodesReplacedBy(claim)
	}
	if nodeclaim.IsInFlight(claim) {
		r.provisioner.Trigger(claim.UID)
	}
}

// keepNodesReplacedBy tells the core that the nodes which a failed claim was to replace are staying.
//
// Say that consolidation replaces a node of a fallback group, and that the cheaper group is still out of quota. The core stops counting on
// the replacement as soon as its deletion begins, but takes the old node for leaving until the replacement is gone, which takes
// a second or more. If it schedules in between, it buys one more node of the fallback for pods that will never move.
//
// A node of a static NodePool is left to the core. The core may still count the failed claim at this moment,
// and with the old node back it would find one replica too many, and delete a working node.
func (r rescheduler) keepNodesReplacedBy(failed *karpv1.NodeClaim) {
	isFailed := func(replacement *disruption.Replacement) bool { return replacement.Name == failed.Name }
	// While we hold the lock, no other command can begin to disrupt these nodes.
	r.disruptions.RLock()
	defer r.disruptions.RUnlock()
	for providerID, command := range r.disruptions.ProviderIDToCommand {
		if slices.ContainsFunc(command.Replacements, isFailed) && !slices.ContainsFunc(command.Candidates, (*disruption.Candidate).OwnedByStaticNodePool) {
			r.state.UnmarkForDeletion(providerID)
		}
	}
}
