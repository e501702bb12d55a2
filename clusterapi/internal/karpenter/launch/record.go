package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// errUnwritable marks a failure to write the claim.
var errUnwritable = errors.New("the claim cannot be written")

// errStaleClaim means that our copy of the claim may be out of date. Say that leader A stands still, and leader B moves the claim to another
// group or launches it. When A wakes, it must not roll back what is now B's work. So this is an [engine.ErrNotLeader], on which the engine undoes nothing.
var errStaleClaim = fmt.Errorf("the claim may have been taken further meanwhile: %w", engine.ErrNotLeader)

// maxPatchTries is how often one change of annotations is sent if it meets conflicts.
const maxPatchTries = 3

// record writes a launch's progress to its claim.
type record struct {
	workload  *workload.Client
	scheduler host.Scheduler
	// claim is as we last wrote or read it.
	claim *karpv1.NodeClaim
}

// annotateWithRetry is annotate for the write that comes before a group is raised. It waits out an API
// server that is only busy: to drop the claim, and have the core make another, would add to the load.
func (r *record) annotateWithRetry(ctx context.Context, values map[string]string) error {
	for {
		err := r.annotate(ctx, values)
		if !isServerBusy(err) || ctx.Err() != nil {
			return err
		}
		host.Sleep(r.scheduler, time.Second, ctx.Done())
	}
}

func isServerBusy(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsConflict(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

// annotate sets annotations on the claim. It returns errStaleClaim if another process has launched the claim, or moved it to another group.
func (r *record) annotate(ctx context.Context, values map[string]string) error {
	r.catchUpWithCache(ctx)
	if nodeclaim.HasAnnotations(r.claim, values) {
		return nil
	}
	for tries := 1; ; tries++ {
		changed := nodeclaim.WithAnnotations(r.claim, values)
		err := r.workload.PatchIfUnchanged(ctx, r.claim, changed)
		if err == nil {
			r.claim = changed
			return nil
		}
		// The patch may have been applied, with only its reply lost.
		stored, _ := r.read(ctx)
		if stored == nil {
			return fmt.Errorf("%w: %w", errUnwritable, err)
		}
		applied := nodeclaim.HasAnnotations(stored, values)
		if stored.Status.ProviderID != "" || (!applied && !r.namesSameGroup(stored)) {
			return errStaleClaim
		}
		r.claim = stored
		if applied {
			return nil
		}
		if tries == maxPatchTries || !apierrors.IsConflict(err) {
			return fmt.Errorf("%w: %w", errUnwritable, err)
		}
	}
}

// catchUpWithCache takes a newer version of the claim from the cache, if it has the same annotations and is not launched.
// The core writes the claim too, and a patch that starts from its latest version is spared a conflict.
func (r *record) catchUpWithCache(ctx context.Context) {
	var cached karpv1.NodeClaim
	if err := r.workload.Cache.Get(ctx, client.ObjectKeyFromObject(r.claim), &cached); err != nil {
		return
	}
	if cached.UID != r.claim.UID || cached.Status.ProviderID != "" || !maps.Equal(cached.Annotations, r.claim.Annotations) {
		return
	}
	if order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, r.claim.ResourceVersion); err == nil && order > 0 {
		r.claim = &cached
	}
}

// verify returns errStaleClaim unless the stored claim still waits for a Node from the group that our copy names.
// If the claim has been deleted, the reconciler gives back its Machine.
func (r *record) verify(ctx context.Context) error {
	stored, _ := r.read(ctx)
	if stored == nil || stored.DeletionTimestamp != nil || stored.Status.ProviderID != "" || !r.namesSameGroup(stored) {
		return errStaleClaim
	}
	r.claim = stored
	return nil
}

func (r *record) namesSameGroup(stored *karpv1.NodeClaim) bool {
	return stored.Annotations[nodeclaim.GroupAnnotation] == r.claim.Annotations[nodeclaim.GroupAnnotation]
}

// read returns the claim from the API server, or nil if it is gone or cannot be read. It does so even if ctx has ended.
func (r *record) read(ctx context.Context) (*karpv1.NodeClaim, error) {
	ctx, cancel := r.scheduler.WithTimeout(context.WithoutCancel(ctx), workload.RequestTimeout)
	defer cancel()
	var stored karpv1.NodeClaim
	if err := r.workload.Live.Get(ctx, client.ObjectKeyFromObject(r.claim), &stored); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if stored.UID != r.claim.UID {
		return nil, nil
	}
	return &stored, nil
}

// readUntilAnswered repeats read until the API server answers, or ctx ends.
func (r *record) readUntilAnswered(ctx context.Context) *karpv1.NodeClaim {
	for {
		stored, err := r.read(ctx)
		if err == nil || ctx.Err() != nil {
			return stored
		}
		host.Sleep(r.scheduler, time.Second, ctx.Done())
	}
}
