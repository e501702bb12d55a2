package launch

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// InFlight tracks the calls of Create that are under way. It is safe for concurrent use.
type InFlight struct {
	cache client.Reader
	// onReturn is called each time that a Create returns.
	onReturn func()

	mu sync.Mutex
	// cancels holds, by the UID of its claim, the function that cancels each Create.
	cancels map[types.UID]context.CancelFunc
}

// NewInFlight returns an empty tracker. cache reads NodeClaims. onReturn is called each time that a Create returns, and must not block.
func NewInFlight(cache client.Reader, onReturn func()) *InFlight {
	return &InFlight{cache: cache, onReturn: onReturn, cancels: map[types.UID]context.CancelFunc{}}
}

// Cancel ends the Create of a claim that someone has deleted, if there is one.
// The core would not look at the claim again until Create returned.
func (f *InFlight) Cancel(claim types.UID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cancel := f.cancels[claim]; cancel != nil {
		cancel()
	}
}

// add lets [InFlight.Cancel] end a claim's Create.
func (f *InFlight) add(ctx context.Context, claim *karpv1.NodeClaim, cancel context.CancelFunc) {
	f.mu.Lock()
	f.cancels[claim.UID] = cancel
	f.mu.Unlock()
	// A user may have deleted the claim after the core read it and before we got here.
	// The watch then found nothing to cancel, so we look for that deletion ourselves.
	var cached karpv1.NodeClaim
	err := f.cache.Get(ctx, client.ObjectKeyFromObject(claim), &cached)
	if apierrors.IsNotFound(err) || cached.DeletionTimestamp != nil {
		cancel()
	}
}

func (f *InFlight) remove(claim *karpv1.NodeClaim) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.cancels, claim.UID)
	f.onReturn()
}

// notAwaited returns the names of the Machines that match, and that no Create is waiting for, by the UID in their claim label.
func (f *InFlight) notAwaited(machines []engine.Machine, matches func(*engine.Machine) bool) map[string][]string {
	byClaim := map[string][]string{}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range machines {
		if machine := &machines[i]; matches(machine) && f.cancels[types.UID(machine.Claim)] == nil {
			byClaim[machine.Claim] = append(byClaim[machine.Claim], machine.Name)
		}
	}
	return byClaim
}
