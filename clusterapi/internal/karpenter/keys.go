package karpenter

import (
	"cmp"
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// The annotations of a NodeClaim.
const (
	// groupAnnotation names the claim's group, from before its replicas are raised.
	groupAnnotation = "scaletx.dev/group"
	// triedAnnotation lists the groups in which the claim has failed.
	triedAnnotation = "scaletx.dev/tried"
	// skippedAnnotation lists the groups that a replacement may not fall back to, as they cost more than the price that justified it.
	skippedAnnotation = "scaletx.dev/skipped"
	// revisionAnnotation holds the revision of the group's template at launch.
	revisionAnnotation = "scaletx.dev/revision"
	// machineAnnotation holds namespace/name of the claim's Machine.
	machineAnnotation = "scaletx.dev/machine"
	// adoptAnnotation holds namespace/name of the Machine that the claim was made for.
	adoptAnnotation = "scaletx.dev/adopt"
	// keptAnnotation says why the core may not disrupt the claim now.
	keptAnnotation = "scaletx.dev/kept"
	// driftAnnotation repeats our answer to IsDrifted. Its change has the core ask at once, and not in 5 minutes.
	driftAnnotation = "scaletx.dev/drift"
	// legacyAnnotation is karpenter-provider-cluster-api's machineAnnotation. We take it
	// off: the core copies it to the Node, where Cluster API has another use for that key.
	legacyAnnotation = "cluster.x-k8s.io/machine"
)

// machineOf returns the Machine that a claim names. The name is empty if there is none.
func machineOf(claim *karpv1.NodeClaim) (namespace, name string) {
	a := claim.Annotations
	namespace, name, _ = strings.Cut(cmp.Or(a[machineAnnotation], a[adoptAnnotation], a[legacyAnnotation]), "/")
	return namespace, name
}

// withAnnotations returns a copy of claim that has these annotations, and none of those whose value is empty.
func withAnnotations(claim *karpv1.NodeClaim, values map[string]string) *karpv1.NodeClaim {
	changed := claim.DeepCopy()
	for key, value := range values {
		if metav1.SetMetaDataAnnotation(&changed.ObjectMeta, key, value); value == "" {
			delete(changed.Annotations, key)
		}
	}
	return changed
}

func annotated(claim *karpv1.NodeClaim, values map[string]string) bool {
	for key, value := range values {
		if claim.Annotations[key] != value {
			return false
		}
	}
	return true
}

func (p *provider) patch(ctx context.Context, before, after client.Object, exact bool) error {
	// In a burst, the time limit must not run while the API server works through our own queue.
	select {
	case <-p.writes:
	default:
		if p.host.Wait(p.writes, ctx.Done()) != 0 {
			return context.Cause(ctx)
		}
	}
	defer func() { p.writes <- struct{}{} }()
	ctx, cancel := p.host.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return p.writer.patch(ctx, before, after, exact)
}
