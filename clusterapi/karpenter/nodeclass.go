package karpenter

import (
	"context"

	"github.com/awslabs/operatorpkg/status"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/scaletx/scaletx/clusterapi/karpenter/v1alpha1"
)

// classController keeps the Ready condition of each class. The core skips the
// NodePools of a class that is not ready.
type classController struct{ client client.Client }

func (c classController) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("nodeclass.status").
		For(&v1alpha1.ClusterAPINodeClass{}).
		Complete(reconcile.AsReconciler(c.client, c))
}

func (c classController) Reconcile(ctx context.Context, class *v1alpha1.ClusterAPINodeClass) (reconcile.Result, error) {
	stored := class.DeepCopy()
	if _, err := selectorOf(class); err != nil {
		class.StatusConditions().SetFalse(status.ConditionReady, "BadSelector", err.Error())
	} else {
		class.StatusConditions().SetTrue(status.ConditionReady)
	}
	if equality.Semantic.DeepEqual(stored, class) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(c.client.Status().Patch(ctx, class, client.MergeFrom(stored)))
}
