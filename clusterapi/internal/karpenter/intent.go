package karpenter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// prepare gives a claim that the core is about to create what would otherwise take a write each: the
// core's finalizer, and the group to try first if that is beyond doubt. If no group will do, its launch says why.
func (p *provider) prepare(ctx context.Context, claim *karpv1.NodeClaim) {
	controllerutil.AddFinalizer(claim, karpv1.TerminationFinalizer)
	restoreClaim(claim)
	candidates, err := (&launch{provider: p, claim: claim}).candidates(ctx)
	if err != nil {
		return
	}
	if injection.GetControllerName(ctx) == disruptionController {
		var skipped []string
		for _, o := range candidates {
			if slices.ContainsFunc(candidates, func(cheaper offer) bool { return cheaper.standsInFor(o) }) {
				skipped = append(skipped, o.ID.String())
			}
		}
		claim.Annotations = withAnnotations(claim, map[string]string{skippedAnnotation: strings.Join(skipped, ",")}).Annotations
	}
	if o, ok := foregone(candidates); ok {
		claim.Annotations = withAnnotations(claim, map[string]string{groupAnnotation: o.ID.String(), revisionAnnotation: o.Revision}).Annotations
	}
}

// announce is the write that comes before a group is raised. It waits out an API server that is
// only busy: to drop the claim, and have the core make another, would add to the load.
func (l *launch) announce(ctx context.Context, values map[string]string) error {
	for {
		err := l.write(ctx, values)
		busy := errors.Is(err, context.DeadlineExceeded) || apierrors.IsConflict(err) ||
			apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
		if !busy || ctx.Err() != nil {
			return err
		}
		host.Sleep(l.host, time.Second, ctx.Done())
	}
}

// write annotates the claim, unless another process has taken it further.
func (l *launch) write(ctx context.Context, values map[string]string) (err error) {
	// The core writes the claim too. Starting from its latest version spares a conflict.
	var seen karpv1.NodeClaim
	if l.cached.Get(ctx, client.ObjectKeyFromObject(l.claim), &seen) == nil && seen.UID == l.claim.UID && seen.Status.ProviderID == "" &&
		maps.Equal(seen.Annotations, l.claim.Annotations) {
		if order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, l.claim.ResourceVersion); err == nil && order > 0 {
			l.claim = &seen
		}
	}
	for tries := 0; !annotated(l.claim, values); tries++ {
		if err != nil && (tries == 3 || !apierrors.IsConflict(err)) {
			return fmt.Errorf("%w: %w", errUnwritable, err)
		}
		changed := withAnnotations(l.claim, values)
		if err = l.patch(ctx, l.claim, changed, true); err == nil {
			l.claim = changed
			break
		}
		// The write may have landed.
		switch stored, _ := l.reread(ctx); {
		case stored == nil:
			return fmt.Errorf("%w: %w", errUnwritable, err)
		case stored.Status.ProviderID != "", !annotated(stored, values) && stored.Annotations[groupAnnotation] != l.claim.Annotations[groupAnnotation]:
			return errOvertaken
		default:
			l.claim = stored
		}
	}
	return nil
}

// confirm checks that the claim is stored as we have it. One that is deleted is the sweep's to undo.
func (l *launch) confirm(ctx context.Context) error {
	stored, _ := l.reread(ctx)
	if stored == nil || stored.DeletionTimestamp != nil || stored.Status.ProviderID != "" || stored.Annotations[groupAnnotation] != l.claim.Annotations[groupAnnotation] {
		return errOvertaken
	}
	l.claim = stored
	return nil
}

// reread returns the claim as it is stored, or nil if it is gone.
func (l *launch) reread(ctx context.Context) (*karpv1.NodeClaim, error) {
	ctx, cancel := l.host.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	var stored karpv1.NodeClaim
	if err := l.live.Get(ctx, client.ObjectKeyFromObject(l.claim), &stored); err != nil || stored.UID != l.claim.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return &stored, nil
}
