// Command barekarpenter is Karpenter's core on a provider that costs nothing: it never looks at the
// machine API, and answers each Create with the next Node to appear. Someone else sets the replicas.
// A benchmark uses it to tell the core's cost from that of scaletx.
package main

import (
	"context"
	"errors"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

const name = "bare"

var (
	capacity = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	labels   = map[string]string{
		corev1.LabelInstanceTypeStable: name, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: name, karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
	}
	errUnused = errors.New("a burst has no need of this")
)

type provider struct{ unclaimed chan string }

func main() {
	v1alpha1.AddToScheme(scheme.Scheme)
	ctx, op := operator.NewOperator()
	p := provider{make(chan string, 1000)}
	var seen sync.Map
	note := func(o any) {
		if id := o.(*corev1.Node).Spec.ProviderID; id != "" {
			if _, known := seen.LoadOrStore(id, true); !known {
				p.unclaimed <- id
			}
		}
	}
	nodes := lo.Must(op.GetCache().GetInformer(ctx, &corev1.Node{}))
	lo.Must(nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, o any) { note(o) }}))
	cluster := state.NewCluster(op.Clock, op.GetClient(), p)
	op.WithControllers(ctx, controllers.NewControllers(ctx, op.Manager, op.Clock, op.GetClient(), op.EventRecorder, p, p, cluster, op.InstanceTypeStore)...).Start(ctx)
}

func (p provider) Create(ctx context.Context, _ *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	select {
	case id := <-p.unclaimed:
		launched := &karpv1.NodeClaim{Status: karpv1.NodeClaimStatus{ProviderID: id, Capacity: capacity, Allocatable: capacity}}
		launched.Labels = labels
		return launched, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (provider) GetInstanceTypes(context.Context, *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return []*cloudprovider.InstanceType{{
		Name: name, Capacity: capacity, Overhead: &cloudprovider.InstanceTypeOverhead{}, Requirements: scheduling.NewLabelRequirements(labels),
		Offerings: cloudprovider.Offerings{{Available: true, Price: 1, Requirements: scheduling.NewLabelRequirements(labels)}},
	}}, nil
}

func (provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.ClusterAPINodeClass{}}
}

func (provider) IsDrifted(context.Context, *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

func (provider) Name() string                                           { return name }
func (provider) RepairPolicies() []cloudprovider.RepairPolicy           { return nil }
func (provider) Delete(context.Context, *karpv1.NodeClaim) error        { return errUnused }
func (provider) Get(context.Context, string) (*karpv1.NodeClaim, error) { return nil, errUnused }
func (provider) List(context.Context) ([]*karpv1.NodeClaim, error)      { return nil, errUnused }
