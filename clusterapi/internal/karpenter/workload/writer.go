package workload

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Writer makes all of the provider's own writes to the workload cluster.
type Writer interface {
	// CreateClaim also succeeds if the claim already exists.
	CreateClaim(ctx context.Context, claim *karpv1.NodeClaim) error
	// DeleteClaim deletes a claim, if it is still as we saw it.
	DeleteClaim(ctx context.Context, claim *karpv1.NodeClaim) error
	// Patch writes the difference between two versions of an object, and updates after from the reply.
	// It never writes to a later object of the same name.
	Patch(ctx context.Context, before, after client.Object) error
	// PatchIfUnchanged is like Patch, but fails with a conflict unless before is the current version.
	PatchIfUnchanged(ctx context.Context, before, after client.Object) error
	// PatchStatus writes the difference in status. It also succeeds if the object is gone.
	PatchStatus(ctx context.Context, before, after client.Object) error
}

// NewWriter returns the Writer for a real API server.
func NewWriter(c client.Client) Writer { return apiWriter{c} }

type apiWriter struct{ client client.Client }

func (w apiWriter) CreateClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	return client.IgnoreAlreadyExists(w.client.Create(ctx, claim))
}

func (w apiWriter) DeleteClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	unchanged := client.Preconditions(metav1.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})
	return client.IgnoreNotFound(w.client.Delete(ctx, claim.DeepCopy(), unchanged))
}

func (w apiWriter) Patch(ctx context.Context, before, after client.Object) error {
	// With no UID in the base, the patch carries the UID. That field is immutable, so an object with another UID refuses the patch.
	base, _ := before.DeepCopyObject().(client.Object)
	base.SetUID("")
	return w.client.Patch(ctx, after, client.MergeFrom(base))
}

func (w apiWriter) PatchIfUnchanged(ctx context.Context, before, after client.Object) error {
	return w.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (w apiWriter) PatchStatus(ctx context.Context, before, after client.Object) error {
	return client.IgnoreNotFound(w.client.Status().Patch(ctx, after, client.MergeFrom(before)))
}
