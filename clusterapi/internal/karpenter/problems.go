package karpenter

import (
	"fmt"
	"slices"
	"strings"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// complaint is a problem of which a group has been told in an Event.
type complaint struct {
	group   machineapi.ID
	problem string
}

// problems lists what keeps Karpenter from using a group as it is described. pools are those of a class that selects it.
func (p *provider) problems(o offer, pools []*karpv1.NodePool) (problems []string) {
	switch o.refusal {
	case "":
	case elsewhere:
		return nil // A group of another cluster is not ours to speak of.
	default:
		return []string{"it is not offered to Karpenter: " + o.refusal}
	}
	if _, understood := capacityType(o.Template); !understood {
		problems = append(problems, fmt.Sprintf("its label %s is %q, which counts as on-demand; write on-demand, spot or reserved",
			karpv1.CapacityTypeLabelKey, o.Template.Labels[karpv1.CapacityTypeLabelKey]))
	}
	if o.Template.Devices.Count > 0 && !p.usesDRA {
		problems = append(problems, "its DRA devices are not offered, as Karpenter ignores ResourceClaims; leave out --"+ignoreDRAFlag+
			", and grant list and watch on deviceclasses, resourceclaims and resourceslices in resource.k8s.io")
	}
	missing := func(pool *karpv1.NodePool) []string {
		return taintNames(o.declaredTaintsBeyond(pool.Spec.Template.Spec.Taints, pool.Spec.Template.Spec.StartupTaints))
	}
	if len(pools) > 0 && !slices.ContainsFunc(pools, func(pool *karpv1.NodePool) bool { return len(missing(pool)) == 0 }) {
		problems = append(problems, fmt.Sprintf("NodePool %s cannot use it, as its Nodes have the taints %s; give a NodePool those, as taints or as startup taints",
			pools[0].Name, strings.Join(missing(pools[0]), ", ")))
	}
	if len(pools) > 0 && !slices.ContainsFunc(pools, o.serves) {
		for key, requirement := range poolRequirements(pools[0]) {
			if value, has := o.in(pools[0]).labels[key]; has && o.onlyObserved(key) && !requirement.Has(value) {
				problems = append(problems, fmt.Sprintf("NodePool %s cannot use it, as its Nodes have the label %s=%s; allow that value, or set the label in the pool's template", pools[0].Name, key, value))
			}
		}
	}
	return problems
}
