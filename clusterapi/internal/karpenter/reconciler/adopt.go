package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/inservice"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

var adoptMachine = cause.Define("adopt Machine %s/%s")

// Adopter makes a claim for a Machine that has a Node and no claim, as after a rollout. The core then
// calls Create for that claim, and the launch takes the Machine that the claim names.
type Adopter struct {
	Workload  *workload.Client
	InService inservice.Guard
	Reporter  Reporter
	Scheduler host.Scheduler

	// unadoptable holds the UIDs of the Machines that no NodePool could adopt.
	unadoptable seenInPass[string]
}

// adoptTask returns the task that adopts a Machine into one of the NodePools, unless each of them would disturb its Node.
func (a *Adopter) adoptTask(ctx context.Context, g groupState, machine engine.Machine, pools []eligiblePool) (adoption task, ok bool) {
	if node := a.InService.NodeInService(ctx, machine, a.Scheduler.Now()); node != nil {
		pools = leastDisruptivePools(pools, node)
		if len(pools) == 0 {
			if isNew := a.unadoptable.add(machine.UID); isNew {
				a.Reporter.ReportProblem(g.ID, "Node "+node.Name+" is in service and is not adopted, since each NodePool that uses the group would change one of its labels; let a NodePool allow the Node's labels")
			}
			return task{}, false
		}
	}
	best := likeliestPool(pools, g.claimed)
	claim := AdoptionClaim(best.pool, best.group, machine.Name)
	return task{
		action: adoptMachine.With(g.ID.Namespace, machine.Name),
		run:    func(ctx context.Context) error { return a.Workload.CreateClaim(ctx, claim) },
	}, true
}

// leastDisruptivePools returns those of the NodePools that could take a Node in service and change none of its labels. It
// prefers the NodePool that the Node was in before, which its pods may select, and then those whose taints the Node has.
func leastDisruptivePools(pools []eligiblePool, node *corev1.Node) []eligiblePool {
	pools = filterPools(pools, func(pool *karpv1.NodePool) bool { return allowsLabelsOf(pool, node) })
	former := filterPools(pools, func(pool *karpv1.NodePool) bool { return pool.Name == node.Labels[karpv1.NodePoolLabelKey] })
	if len(former) > 0 {
		return former
	}
	sameTaints := filterPools(pools, func(pool *karpv1.NodePool) bool {
		return len(inservice.MissingTaints(node, pool.Spec.Template.Spec.Taints)) == 0
	})
	if len(sameTaints) > 0 {
		return sameTaints
	}
	return pools
}

func filterPools(pools []eligiblePool, matches func(*karpv1.NodePool) bool) []eligiblePool {
	return slices.DeleteFunc(slices.Clone(pools), func(p eligiblePool) bool { return !matches(p.pool) })
}

func allowsLabelsOf(pool *karpv1.NodePool, node *corev1.Node) bool {
	for key, allowed := range catalog.PoolRequirements(pool) {
		// An empty zone and a made-up instance type are ours to change.
		if value := node.Labels[key]; value != "" && !strings.HasPrefix(value, nodetemplate.ShapePrefix) && !allowed.Has(value) {
			return false
		}
	}
	return true
}

// likeliestPool picks the NodePool for a Machine that no claim asked for. The Machine most likely replaces one of
// its siblings that is going, and is otherwise like the rest of its group. Weight and name break a tie.
func likeliestPool(pools []eligiblePool, siblings []claimedMachine) eligiblePool {
	going, total := map[string]int{}, map[string]int{}
	for _, sibling := range siblings {
		pool := sibling.claim.Labels[karpv1.NodePoolLabelKey]
		total[pool]++
		if sibling.Leaving || sibling.Outdated {
			going[pool]++
		}
	}
	return slices.MaxFunc(pools, func(a, b eligiblePool) int {
		return cmp.Or(
			cmp.Compare(going[a.pool.Name], going[b.pool.Name]),
			cmp.Compare(total[a.pool.Name], total[b.pool.Name]),
			cmp.Compare(ptr.Deref(a.pool.Spec.Weight, 0), ptr.Deref(b.pool.Spec.Weight, 0)),
			cmp.Compare(b.pool.Name, a.pool.Name),
		)
	})
}

// AdoptionClaim returns the claim that the core would have made for a Machine. Its name comes
// from the Machine's, so a pass that runs before the cache shows the claim makes no second one.
func AdoptionClaim(pool *karpv1.NodePool, group catalog.Group, machine string) *karpv1.NodeClaim {
	template := provisioning.NewNodeClaimTemplate(pool.DeepCopy())
	template.IsStaticNodeClaim = true // It then needs no list of instance types.
	for key, value := range group.NodeLabels {
		if template.Requirements.Has(key) {
			template.Requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, value))
		}
	}
	claim := template.ToNodeClaim()
	for i := range claim.Spec.Requirements {
		claim.Spec.Requirements[i].MinValues = nil // There is no choice left to keep wide.
	}
	machineKey := nodeclaim.MachineKey(group.ID, machine)
	claim.GenerateName = ""
	claim.Name = fmt.Sprintf("%.50s-%s", pool.Name, catalog.ShortHash(machineKey))
	claim.Annotations[nodeclaim.GroupAnnotation] = group.ID.String()
	claim.Annotations[nodeclaim.RevisionAnnotation] = group.Revision
	claim.Annotations[nodeclaim.AdoptAnnotation] = machineKey
	return claim
}
