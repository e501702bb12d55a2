package karpenter

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

// writer makes all of the provider's own writes to the workload cluster.
type writer interface {
	// create succeeds if the claim exists.
	create(ctx context.Context, claim *karpv1.NodeClaim) error
	// drop deletes a claim, if it is still as we saw it.
	drop(ctx context.Context, claim *karpv1.NodeClaim) error
	// patch writes the difference between two versions of an object, and never to a later object of the same name.
	// If exact is set, it fails with a conflict unless before is current. It updates after.
	patch(ctx context.Context, before, after client.Object, exact bool) error
	patchStatus(ctx context.Context, before, after client.Object) error
}

type apiWriter struct{ client client.Client }

func (w apiWriter) create(ctx context.Context, claim *karpv1.NodeClaim) error {
	return client.IgnoreAlreadyExists(w.client.Create(ctx, claim))
}

func (w apiWriter) drop(ctx context.Context, claim *karpv1.NodeClaim) error {
	return client.IgnoreNotFound(w.client.Delete(ctx, claim.DeepCopy(), client.Preconditions(metav1.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})))
}

func (w apiWriter) patch(ctx context.Context, before, after client.Object, exact bool) error {
	if exact {
		return w.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	base, _ := before.DeepCopyObject().(client.Object)
	base.SetUID("")
	return w.client.Patch(ctx, after, client.MergeFrom(base))
}

func (w apiWriter) patchStatus(ctx context.Context, before, after client.Object) error {
	return client.IgnoreNotFound(w.client.Status().Patch(ctx, after, client.MergeFrom(before)))
}

// watch follows the workload cluster. When a failed launch is gone, it has its pods scheduled without the core's 10 s wait.
func (p *provider) watch(ctx context.Context, informers cache.Informers, reschedule func(*karpv1.NodeClaim)) error {
	changed := func(obj any, gone bool) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if claim, ok := obj.(*karpv1.NodeClaim); ok {
			if p.claimChanged(claim, gone); gone && inFlight(claim) {
				reschedule(claim)
			}
		}
		p.wake()
	}
	for _, kind := range []client.Object{&karpv1.NodeClaim{}, &karpv1.NodePool{}, &v1alpha1.ClusterAPINodeClass{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc: func(obj any) { changed(obj, false) }, UpdateFunc: func(_, obj any) { changed(obj, false) }, DeleteFunc: func(obj any) { changed(obj, true) },
			})
		}
		if err != nil {
			return fmt.Errorf("watching %T: %w", kind, err)
		}
	}
	return nil
}

// claimChanged ends the Create of a claim that someone deletes. The core would not look at the claim until Create returned.
func (p *provider) claimChanged(claim *karpv1.NodeClaim, gone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.launching[claim.UID]; cancel != nil && (gone || claim.DeletionTimestamp != nil) {
		cancel()
	}
}
