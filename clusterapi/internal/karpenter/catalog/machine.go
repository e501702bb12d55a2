package catalog

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Describe returns a Machine of a group in the form that the core expects from Create, Get and List.
func (c *Catalog) Describe(g Group, machine engine.Machine) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: g.NodeLabels, CreationTimestamp: metav1.NewTime(machine.Created)},
		Status: karpv1.NodeClaimStatus{
			ProviderID:  machine.ProviderID,
			Capacity:    g.Template.Capacity.DeepCopy(),
			Allocatable: g.Template.Allocatable.DeepCopy(),
		},
	}
	if machine.Leaving {
		claim.DeletionTimestamp = new(metav1.NewTime(c.Scheduler.Now()))
	}
	return claim
}

// LabelsFor returns the labels that a claim should get from its Machine, and that the core will then copy to the Node.
// It prefers what the Node says of itself, unless the NodePool rules that value out, which the core would take for drift.
func (c *Catalog) LabelsFor(ctx context.Context, claim *karpv1.NodeClaim, g Group, machine engine.Machine) map[string]string {
	labels := maps.Clone(g.NodeLabels)
	delete(labels, LearnedTaintsLabel)
	// A label that we only know from earlier Nodes is left for this one to show, unless the NodePool has the core set it anyway.
	// It may mean that an agent is ready, or have another value here. If we wrote it, we would never find that out.
	maps.DeleteFunc(labels, func(key, _ string) bool {
		_, setByCore := claim.Labels[key]
		return g.IsLearnedLabel(key) && !setByCore
	})
	if machine.Node == nil {
		return labels
	}
	allowed := PoolRequirements(c.Workload.NodePoolOf(ctx, claim))
	for key, value := range machine.Node.Placement() {
		if !IsDeprecatedLabel(key) && allowed.Get(key).Has(value) {
			labels[key] = value
		}
	}
	return labels
}

// The reasons for which a claim drifts.
const (
	notDrifted      cloudprovider.DriftReason = ""
	templateChanged cloudprovider.DriftReason = "TemplateChanged"
	groupWithdrawn  cloudprovider.DriftReason = "GroupWithdrawn"
)

// Drift returns why a claim's Machine is no longer what its NodeClass would launch, or "". class may be nil.
// It is first asked with [engine.Reader.Outline], which must therefore fill in each field that can make a Machine drift.
func Drift(claim *karpv1.NodeClaim, class *v1alpha1.ClusterAPINodeClass, group *engine.Group, machine engine.Machine) cloudprovider.DriftReason {
	// If a Machine drifted while the platform was replacing it, it would be replaced twice.
	if machine.Leaving || machine.Rolls || class == nil {
		return notDrifted
	}
	// A selector that cannot be read withdraws no group. A group that is not enrolled cannot have been withdrawn
	// either, since we never offered it: its claims come from karpenter-provider-cluster-api.
	if selector, err := selectorOf(class); err == nil && group.Enrolled && !selects(selector, group) {
		return groupWithdrawn
	}
	if machine.Outdated {
		return templateChanged
	}
	// A MachineSet keeps no record of what a Machine was made from, so the claim does.
	revision := claim.Annotations[nodeclaim.RevisionAnnotation]
	if group.ID.Kind == machineapi.MachineSet && revision != "" && revision != group.Revision {
		return templateChanged
	}
	return notDrifted
}
