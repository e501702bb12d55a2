package reconciler

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/enrolment"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

var (
	setReadiness   = cause.Define("set ClusterAPINodeClass %s of generation %s to %s: %s")
	copyEnrolments = cause.Define("keep a copy of %s enrolments in ClusterAPINodeClass %s")
)

// The reasons for which a NodeClass is not Ready.
const (
	reasonBadSelector   = "BadSelector"
	reasonNoGroups      = "NoGroups"
	reasonNoUsableGroup = "NoUsableGroup"
)

// NodeClasses keeps the status of each ClusterAPINodeClass, and has the problems of its groups reported.
type NodeClasses struct {
	Catalog  *catalog.Catalog
	Workload *workload.Client
	Enroller *enrolment.Enroller
	Problems *Problems
}

// reconcile also returns, for each group, the NodePools that could have nodes of it.
func (n *NodeClasses) reconcile(classes []v1alpha1.ClusterAPINodeClass, allPools []karpv1.NodePool, allGroups []engine.Group) (map[machineapi.ID][]eligiblePool, []task) {
	var tasks []task
	eligible := map[machineapi.ID][]eligiblePool{}
	n.Problems.beginPass()
	for i := range classes {
		class := &classes[i]
		groups, selectorErr := n.Catalog.SelectedBy(class, allGroups)
		tasks = append(tasks, n.statusTasks(class, groups, selectorErr)...)
		pools := poolsOf(class, allPools)
		for _, g := range groups {
			for _, pool := range pools {
				if !g.Excluded.Holds() && g.Suits(pool) {
					eligible[g.ID] = append(eligible[g.ID], eligiblePool{pool, g.InPool(pool)})
				}
			}
			n.Problems.report(g, pools)
		}
	}
	return eligible, tasks
}

// poolsOf returns the valid NodePools that use a NodeClass, and are not being deleted.
func poolsOf(class *v1alpha1.ClusterAPINodeClass, all []karpv1.NodePool) []*karpv1.NodePool {
	var pools []*karpv1.NodePool
	for i := range all {
		pool := &all[i]
		ref := pool.Spec.Template.Spec.NodeClassRef
		if catalog.IsOurNodeClass(ref) && ref.Name == class.Name && pool.DeletionTimestamp == nil && catalog.ValidatePool(pool) == nil {
			pools = append(pools, pool)
		}
	}
	return pools
}

func (n *NodeClasses) statusTasks(class *v1alpha1.ClusterAPINodeClass, groups []catalog.Group, selectorErr error) []task {
	var tasks []task
	if ready := readyCondition(groups, selectorErr); !hasCondition(class, ready) {
		tasks = append(tasks, task{
			action: setReadiness.With(class.Name, strconv.FormatInt(class.Generation, 10), ready.Reason, ready.Message),
			run: func(ctx context.Context) error {
				changed := class.DeepCopy()
				changed.StatusConditions().Set(ready)
				return n.Workload.PatchStatus(ctx, class, changed)
			},
		})
	}
	if selectorErr != nil {
		return tasks // Which groups it selects is unknown, so it keeps the copies that it has.
	}
	if update, needed := n.Enroller.PlanUpdate(class, groups); needed {
		tasks = append(tasks, task{
			action: copyEnrolments.With(strconv.Itoa(len(update.After)), class.Name),
			run:    func(ctx context.Context) error { return n.Enroller.Apply(ctx, update) },
		})
	}
	return tasks
}

// readyCondition returns the Ready condition of a NodeClass that selects these groups. The core skips the NodePools
// of a NodeClass that is not Ready, so a group that is only full, paused or backing off counts as usable.
func readyCondition(groups []catalog.Group, selectorErr error) status.Condition {
	ready := status.Condition{Type: status.ConditionReady, Status: metav1.ConditionFalse}
	if selectorErr != nil {
		ready.Reason = reasonBadSelector
		ready.Message = selectorErr.Error()
		return ready
	}
	if len(groups) == 0 {
		ready.Reason = reasonNoGroups
		ready.Message = "no group both has the label " + wellknown.MemberLabel + " and matches spec.scalableResourceSelector"
		return ready
	}
	var excluded []string
	for _, g := range groups {
		if g.Excluded.Holds() {
			excluded = append(excluded, g.ID.String()+": "+g.Excluded.String())
		}
	}
	usable := len(groups) - len(excluded)
	const maxListed = 5
	if more := len(excluded) - maxListed; more > 0 {
		excluded = append(excluded[:maxListed], fmt.Sprintf("and %d more", more))
	}
	summary := fmt.Sprintf("%d of %d groups can be used", usable, len(groups))
	ready.Message = strings.Join(append([]string{summary}, excluded...), ". ")
	if usable == 0 {
		ready.Reason = reasonNoUsableGroup
		return ready
	}
	ready.Status = metav1.ConditionTrue
	ready.Reason = status.ConditionReady
	return ready
}

// hasCondition reports whether writing a condition would leave a NodeClass as it is.
func hasCondition(class *v1alpha1.ClusterAPINodeClass, want status.Condition) bool {
	have := class.StatusConditions(readOnly).Get(want.Type)
	if have == nil || have.ObservedGeneration != class.Generation {
		return false
	}
	return have.Status == want.Status && have.Reason == want.Reason && have.Message == want.Message
}
