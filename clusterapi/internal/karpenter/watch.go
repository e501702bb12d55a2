package karpenter

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

// watch triggers the reconciler whenever a NodeClaim, a NodePool or a NodeClass changes, and cancels the launch of a claim that is deleted.
//
// It calls deleted when a claim's deletion begins, since the core stops counting on the claim then.
// It does so again when the claim is gone, in case the core's state was behind.
func (p *parts) watch(ctx context.Context, informers cache.Informers, deleted func(*karpv1.NodeClaim)) error {
	changed := func(obj any) {
		if claim, ok := obj.(*karpv1.NodeClaim); ok {
			p.claimChanged(claim)
			if claim.DeletionTimestamp != nil {
				deleted(claim)
			}
		}
		p.loop.Trigger.Fire()
	}
	removed := func(obj any) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if claim, ok := obj.(*karpv1.NodeClaim); ok {
			p.claimRemoved(claim)
			deleted(claim)
		}
		p.loop.Trigger.Fire()
	}
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: removed}
	for _, kind := range []client.Object{&karpv1.NodeClaim{}, &karpv1.NodePool{}, &v1alpha1.ClusterAPINodeClass{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil {
			return fmt.Errorf("watching %T: %w", kind, err)
		}
	}
	return nil
}

func (p *parts) claimChanged(claim *karpv1.NodeClaim) {
	if claim.DeletionTimestamp != nil {
		p.launcher.InFlight.Cancel(claim.UID)
	}
}

func (p *parts) claimRemoved(claim *karpv1.NodeClaim) {
	p.launcher.InFlight.Cancel(claim.UID)
}
