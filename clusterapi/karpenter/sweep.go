package karpenter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

const (
	// sweepInterval costs no request: a sweep that finds nothing reads only caches.
	sweepInterval = 5 * time.Second
	// cacheGrace is how long a launched claim's Machine may be missing from our cache.
	cacheGrace = 30 * time.Second
)

// cancelOnDeletion ends the Create of a claim that someone deletes. The core
// would otherwise not look at the claim until Create returned.
func (p *provider) cancelOnDeletion(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &karpv1.NodeClaim{})
	if err != nil {
		return fmt.Errorf("watching NodeClaims: %w", err)
	}
	cancel := func(obj any, gone bool) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if claim, ok := obj.(*karpv1.NodeClaim); ok && (gone || claim.DeletionTimestamp != nil) && p.launching[claim.UID] != nil {
			p.launching[claim.UID]()
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, obj any) { cancel(obj, false) },
		DeleteFunc: func(obj any) { cancel(obj, true) },
	})
	return err
}

// sweep parts claims and Machines that have lost each other, until ctx ends.
func (p *provider) sweep(ctx context.Context) {
	logger := log.FromContext(ctx).WithName("sweep")
	var wg sync.WaitGroup
	defer wg.Wait()
	ticker := p.clock.NewTicker(sweepInterval)
	defer ticker.Stop()
	// A group whose decrement has to wait is passed over, so that it holds up no other.
	busy := map[nodegroup.ID]*sync.Mutex{}
	var sizeless sets.Set[nodegroup.ID]
	for {
		groups, known := p.engine.Groups(), sizeless
		sizeless = sets.New[nodegroup.ID]()
		for i := range groups {
			g := &groups[i]
			if g.Template.Capacity == nil {
				if sizeless.Insert(g.ID); !known.Has(g.ID) {
					logger.Error(nil, g.ID.String()+" is not offered to Karpenter: "+machineapi.NoCapacity)
				}
			}
			if busy[g.ID] == nil {
				busy[g.ID] = &sync.Mutex{}
			}
			if lock := busy[g.ID]; g.Paused == "" && g.Unusable == "" && lock.TryLock() {
				wg.Go(func() {
					defer lock.Unlock()
					if err := p.releaseOrphans(ctx, g, true); err != nil && ctx.Err() == nil {
						logger.Error(err, "Releasing Machines whose claims are gone")
					}
				})
			}
		}
		if err := p.dropStranded(ctx); err != nil && ctx.Err() == nil {
			logger.Error(err, "Deleting claims whose Machines are gone")
		}
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

// releaseOrphans gives back the Machines of g that we claimed for claims that
// are gone. Unless all is set, it takes only those of open grows.
func (p *provider) releaseOrphans(ctx context.Context, g *nodegroup.Group, all bool) error {
	orphans := map[string][]string{}
	p.mu.Lock()
	for _, m := range g.Machines {
		if m.Claim != "" && m.Claimant == p.caller && !m.Leaving && (all || m.Transaction != "") && p.launching[types.UID(m.Claim)] == nil {
			orphans[m.Claim] = append(orphans[m.Claim], m.Name)
		}
	}
	p.mu.Unlock()
	// The cache rules out most. Only the API server can say that a claim is gone.
	for _, reader := range []client.Reader{p.cached, p.live} {
		if len(orphans) == 0 {
			return nil
		}
		var claims karpv1.NodeClaimList
		if err := reader.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing NodeClaims: %w", err)
		}
		for i := range claims.Items {
			// The core drops a deleted claim that has no provider ID without telling us.
			c := &claims.Items[i]
			if c.DeletionTimestamp != nil && c.Status.ProviderID == "" {
				continue
			}
			// A late write can leave a claim on a second Machine, which is an orphan too.
			uid, bound := string(c.UID), c.Annotations[machineAnnotation]
			orphans[uid] = slices.DeleteFunc(orphans[uid], func(name string) bool { return bound == "" || bound == g.ID.Namespace+"/"+name })
			if len(orphans[uid]) == 0 {
				delete(orphans, uid)
			}
		}
	}
	var victims []nodegroup.Victim
	for claim, machines := range orphans {
		for _, name := range machines {
			victims = append(victims, nodegroup.Victim{Name: name, Orphan: claim})
		}
	}
	if len(victims) == 0 {
		return nil
	}
	return p.engine.Shrink(ctx, g.ID, victims...)
}

// dropStranded deletes the claims whose Machine failed between launch and
// joining. The core would keep their pods waiting for 15 minutes.
func (p *provider) dropStranded(ctx context.Context) error {
	var claims karpv1.NodeClaimList
	if err := p.cached.List(ctx, &claims); err != nil {
		return fmt.Errorf("listing NodeClaims: %w", err)
	}
	for i := range claims.Items {
		claim := &claims.Items[i]
		if !p.stranded(claim) {
			continue
		}
		err := p.cached.Delete(ctx, claim, client.Preconditions(metav1.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion}))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting NodeClaim %s: %w", claim.Name, err)
		}
		log.FromContext(ctx).Info("Deleted a claim whose Machine never joined", "NodeClaim", claim.Name, "Machine", claim.Annotations[machineAnnotation])
	}
	return nil
}

func (p *provider) stranded(claim *karpv1.NodeClaim) bool {
	namespace, name, bound := strings.Cut(claim.Annotations[machineAnnotation], "/")
	conditions := claim.StatusConditions()
	launched := conditions.Get(karpv1.ConditionTypeLaunched)
	if !bound || claim.DeletionTimestamp != nil || !launched.IsTrue() || conditions.Get(karpv1.ConditionTypeRegistered).IsTrue() {
		return false
	}
	at, _ := p.engine.FindMachine(namespace, name)
	if _, m, ok := p.machineAt(at); ok {
		return m.Leaving || m.Replaceable
	}
	return p.clock.Since(launched.LastTransitionTime.Time) > cacheGrace
}
