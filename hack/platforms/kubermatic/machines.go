package main

import (
	"context"
	"slices"
	"time"

	"k8c.io/machine-controller/sdk/apis/cluster/common"
	clusterv1alpha1 "k8c.io/machine-controller/sdk/apis/cluster/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/scaletx/scaletx/hack/platforms/internal/hollow"
)

const (
	finalizer = "machine-delete-finalizer"
	poll      = 300 * time.Millisecond
)

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// machines behaves like the real Machine controller on OpenStack, whose cloud
// providers cannot be replaced from outside. It writes whole objects, sets no
// provider ID, and never retries an instance that is in error.
type machines struct{ client client.Client }

func (r machines) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	m := &clusterv1alpha1.Machine{}
	if err := r.client.Get(ctx, request.NamespacedName, m); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	instance, err := hollow.Get(ctx, r.client, request.NamespacedName)
	if err != nil {
		return result, err
	}
	stored, node := m.DeepCopy(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	switch {
	case m.DeletionTimestamp != nil && instance != nil:
		err = hollow.Terminate(ctx, r.client, request.NamespacedName)
	case m.DeletionTimestamp != nil:
		err = client.IgnoreNotFound(r.client.Delete(ctx, node))
		controllerutil.RemoveFinalizer(m, finalizer)
	case controllerutil.AddFinalizer(m, finalizer):
	case instance == nil:
		err = hollow.Launch(ctx, r.client, request.NamespacedName, m.Spec.ProviderSpec.Value)
	case instance.Refused(), instance.Ended():
		m.Status.ErrorReason = new(common.CreateMachineError)
		m.Status.ErrorMessage = new("instance entered ERROR state: " + instance.Message)
	case r.client.Get(ctx, client.ObjectKeyFromObject(node), node) == nil:
		m.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: node.Name, UID: node.UID}
		// The MachineSet controller counts Ready Nodes and does not watch them. This write is what wakes it.
		if slices.ContainsFunc(node.Status.Conditions, isReady) {
			m.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		} else if len(m.Status.Conditions) == 0 {
			result.RequeueAfter = poll
		}
	case instance.ProviderID != "":
		result.RequeueAfter = poll
	}
	if err == nil && !equality.Semantic.DeepEqual(stored, m) {
		err = client.IgnoreNotFound(r.client.Update(ctx, m))
	}
	return result, err
}
