package launch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/inservice"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// slowLaunch is a launch so long that it leaves little of the 15 minutes that the core allows for registration.
const slowLaunch = 5 * time.Minute

// Finisher completes a claim whose Machine has become a Node.
type Finisher struct {
	Catalog   *catalog.Catalog
	Workload  *workload.Client
	InService inservice.Guard
	Scheduler host.Scheduler
}

// finish returns Create's answer. It also amends claim, which is the core's copy: the core is about to store that, and copy it to
// the Node. stored is our own copy. What matters is written here too, because if the core's write fails, its retry does not call Create.
func (f Finisher) finish(ctx context.Context, claim, stored *karpv1.NodeClaim, got result) (*karpv1.NodeClaim, error) {
	answer := f.Catalog.Describe(got.group, got.machine)
	answer.Labels = f.Catalog.LabelsFor(ctx, claim, got.group, got.machine)
	if node := f.InService.NodeInService(ctx, got.machine, claim.CreationTimestamp.Time); node != nil {
		f.InService.PreserveLabels(ctx, claim, node, answer.Labels)
		if err := f.InService.PreserveTaints(ctx, claim, got.group.ID, node); err != nil {
			return nil, err
		}
	}
	f.correctLabels(ctx, claim, stored, answer.Labels)
	claim.Annotations = labels.Merge(stored.Annotations, map[string]string{
		nodeclaim.MachineAnnotation:    nodeclaim.MachineKey(got.group.ID, got.machine.Name),
		wellknown.PoolTaintsAnnotation: poolTaints(claim),
	})
	f.restartRegistrationTimeout(ctx, claim, stored)
	if got.machine.Node != nil {
		f.waitForCachedNode(ctx, got.machine.Node.Name)
	}
	return answer, nil
}

// correctLabels gives the claim the labels that its Node really has. Where a NodePool allows several
// values of a label, the core has picked any one of them, which need not be the group's.
func (f Finisher) correctLabels(ctx context.Context, claim, stored *karpv1.NodeClaim, actual map[string]string) {
	picked := claim.Labels
	claim.Labels = labels.Merge(picked, actual)
	if pickedRightly := maps.Equal(claim.Labels, labels.Merge(actual, picked)); pickedRightly {
		return
	}
	corrected := stored.DeepCopy()
	corrected.Labels = maps.Clone(claim.Labels)
	_ = f.Workload.Patch(ctx, stored, corrected)
}

// restartRegistrationTimeout gives the Node its full time to register after a slow launch.
// The core counts that time from the claim's creation, unless we move the time of the Registered condition.
func (f Finisher) restartRegistrationTimeout(ctx context.Context, claim, stored *karpv1.NodeClaim) {
	registered := claim.StatusConditions().Get(karpv1.ConditionTypeRegistered)
	if !registered.IsUnknown() || f.Scheduler.Now().Sub(registered.LastTransitionTime.Time) <= slowLaunch {
		return
	}
	for i := range claim.Status.Conditions {
		if condition := &claim.Status.Conditions[i]; condition.Type == karpv1.ConditionTypeRegistered {
			condition.LastTransitionTime = metav1.NewTime(f.Scheduler.Now())
		}
	}
	restarted := stored.DeepCopy()
	restarted.Status.Conditions = slices.Clone(claim.Status.Conditions)
	ctx, cancel := f.Scheduler.WithTimeout(ctx, workload.RequestTimeout)
	defer cancel()
	_ = f.Workload.PatchStatus(ctx, stored, restarted)
}

// waitForCachedNode waits up to 5 s for the core's cache to show a Node that the engine has seen.
//
// The core looks for the Node as soon as Create returns. Say that it finds none, and the Node reaches its cache a moment later,
// before the claim with its provider ID does. The Node's event then matches no claim, and so does not wake the core to register it.
func (f Finisher) waitForCachedNode(ctx context.Context, name string) {
	for tries := 0; tries < 100 && ctx.Err() == nil; tries++ {
		if err := f.Workload.Cache.Get(ctx, client.ObjectKey{Name: name}, &corev1.Node{}, client.UnsafeDisableDeepCopy); err == nil {
			return
		}
		host.Sleep(f.Scheduler, 50*time.Millisecond, ctx.Done())
	}
}

// poolTaints lists the taints that the core is about to copy to the Node, so that they are not learned as the group's.
func poolTaints(claim *karpv1.NodeClaim) string {
	var ids []string
	for _, taint := range slices.Concat(claim.Spec.Taints, claim.Spec.StartupTaints) {
		ids = append(ids, nodetemplate.TaintID(taint))
	}
	return cmp.Or(strings.Join(ids, ","), "none")
}
