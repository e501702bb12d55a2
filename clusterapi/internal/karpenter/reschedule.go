package karpenter

import (
	"errors"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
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

// reschedule has the core find other room for the pods of a claim that is deleted before it has a Node.
func (r rescheduler) reschedule(failed *karpv1.NodeClaim) {
	r.keepNodesReplacedBy(failed)
	r.provisioner.Trigger(failed.UID)
}

// keepNodesReplacedBy tells the core that the nodes which a failed claim was to replace are staying.
//
// Say that consolidation replaces a node of a fallback group, and that the cheaper group is still out of quota. The core stops counting on
// the replacement as soon as its deletion begins, but takes the old node for leaving until the replacement is gone, a second or two
// later. If it schedules in between, it buys one more node of the fallback for pods that will never move.
func (r rescheduler) keepNodesReplacedBy(failed *karpv1.NodeClaim) {
	isFailed := func(replacement *disruption.Replacement) bool { return replacement.Name == failed.Name }
	// While we hold the lock, no other command can begin to disrupt these nodes.
	r.disruptions.RLock()
	defer r.disruptions.RUnlock()
	for providerID, command := range r.disruptions.ProviderIDToCommand {
		if slices.ContainsFunc(command.Replacements, isFailed) {
			r.state.UnmarkForDeletion(providerID)
		}
	}
}
