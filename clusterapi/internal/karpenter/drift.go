package karpenter

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	templateChanged cloudprovider.DriftReason = "TemplateChanged"
	groupWithdrawn  cloudprovider.DriftReason = "GroupWithdrawn"
)

func (p *provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	g, m, err := p.machineFor(claim)
	if err != nil {
		return "", err
	}
	class, err := p.class(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		return "", err
	}
	return drift(claim, class, g, m), nil
}

// drift finds none in a Machine that the platform is replacing, so that nothing is replaced twice. class may be nil.
func drift(claim *karpv1.NodeClaim, class *v1alpha1.ClusterAPINodeClass, g *engine.Group, m engine.Machine) cloudprovider.DriftReason {
	if m.Leaving || m.Rolls || class == nil {
		return ""
	}
	// A selector that cannot be read withdraws nothing. Nor does a group that we never offered: the other provider did.
	if selector, err := selectorOf(class); err == nil && g.Enrolled && !selects(selector, g) {
		return groupWithdrawn
	}
	// A MachineSet keeps no record of what a Machine was made from, so the claim does.
	revision := claim.Annotations[revisionAnnotation]
	if m.Outdated || g.ID.Kind == machineapi.MachineSet && revision != "" && revision != g.Revision {
		return templateChanged
	}
	return ""
}

// RepairPolicies apply with the core's NodeRepair gate.
func (p *provider) RepairPolicies() []cloudprovider.RepairPolicy {
	return []cloudprovider.RepairPolicy{
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionFalse, TolerationDuration: p.repairAfter},
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionUnknown, TolerationDuration: p.repairAfter},
	}
}
