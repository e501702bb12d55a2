package karpenter

import (
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// The core looks at its launch timeout only after Create has returned, so a group's time to join is ours alone to enforce.

// launchTime is how long a claim may take: the flag, or its group's time to join if that is longer.
func (p *provider) launchTime(claim *karpv1.NodeClaim) time.Duration {
	id, _ := machineapi.ParseID(claim.Annotations[groupAnnotation])
	g, _ := p.engine.Group(id)
	return max(p.launchTimeout, g.JoinTimeout)
}

// inheritedDeadline is the deadline of a claim that an earlier leader sent to g after it had failed in tried other groups.
// Nothing records when it got there, so that is estimated. A Machine that the claim has gets its full time in any case.
func inheritedDeadline(claim *karpv1.NodeClaim, tried int, g *nodegroup.Group) time.Time {
	deadline := claim.CreationTimestamp.Add(time.Duration(tried+1) * g.JoinTimeout)
	for _, m := range g.Machines {
		if due := m.Created.Add(g.JoinTimeout); m.Claim == string(claim.UID) && due.After(deadline) {
			deadline = due
		}
	}
	return deadline
}
