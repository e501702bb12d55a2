package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Chooser picks the group for a claim. It is safe for concurrent use.
type Chooser struct {
	catalog  *catalog.Catalog
	workload *workload.Client

	mu sync.Mutex
	// waiting counts, for each group, the claims that have chosen it and have no Machine yet.
	waiting map[machineapi.ID]int32
}

// NewChooser returns a Chooser that picks among the catalog's groups.
func NewChooser(catalog *catalog.Catalog, workload *workload.Client) *Chooser {
	return &Chooser{catalog: catalog, workload: workload, waiting: map[machineapi.ID]int32{}}
}

// Preselect names a group on a claim that the core is about to create, if the choice is beyond doubt. That saves the
// launch a write. If no group will do, the claim is left as it is, and its launch says why.
func (c *Chooser) Preselect(ctx context.Context, claim *karpv1.NodeClaim) {
	if candidates, err := c.candidates(ctx, claim, nil); err == nil {
		nameCertainChoice(claim, candidates)
	}
}

// PreselectReplacement is [Chooser.Preselect] for a claim that replaces a disrupted node. The core was not shown the price of
// a group that has a cheaper equivalent, so the claim is also barred from falling back to such a group.
func (c *Chooser) PreselectReplacement(ctx context.Context, claim *karpv1.NodeClaim) {
	candidates, err := c.candidates(ctx, claim, nil)
	if err != nil {
		return
	}
	var skipped []string
	for _, g := range candidates {
		if slices.ContainsFunc(candidates, func(other catalog.Group) bool { return other.IsCheaperEquivalentOf(g) }) {
			skipped = append(skipped, g.ID.String())
		}
	}
	claim.Annotations = nodeclaim.WithAnnotations(claim, map[string]string{nodeclaim.SkippedAnnotation: strings.Join(skipped, ",")}).Annotations
	nameCertainChoice(claim, candidates)
}

func nameCertainChoice(claim *karpv1.NodeClaim, candidates []catalog.Group) {
	if g, certain := certainChoice(candidates); certain {
		values := map[string]string{nodeclaim.GroupAnnotation: g.ID.String(), nodeclaim.RevisionAnnotation: g.Revision}
		claim.Annotations = nodeclaim.WithAnnotations(claim, values).Annotations
	}
}

// certainChoice returns the candidate that [Chooser.choose] would give to every claim of a burst, if there is one.
func certainChoice(candidates []catalog.Group) (best catalog.Group, certain bool) {
	best = slices.MinFunc(candidates, catalog.ByPrice)
	couldWin := func(g catalog.Group) bool {
		return g.ID != best.ID && (g.Spare > 0 || catalog.ByPrice(g, best) == 0)
	}
	return best, !slices.ContainsFunc(candidates, couldWin)
}

// candidates returns the available groups that fit a claim, but for those whose IDs are ruled out. It returns an error if there is none.
func (c *Chooser) candidates(ctx context.Context, claim *karpv1.NodeClaim, ruledOut []string) ([]catalog.Group, error) {
	pool := c.workload.NodePoolOf(ctx, claim)
	groups, err := c.catalog.ForPool(ctx, claim.Spec.NodeClassRef, pool)
	if err != nil {
		return nil, err
	}
	filter := catalog.NewClaimFilter(claim, pool, groups)
	skipped := strings.Split(claim.Annotations[nodeclaim.SkippedAnnotation], ",")
	groups = slices.DeleteFunc(groups, func(g catalog.Group) bool {
		id := g.ID.String()
		return slices.Contains(ruledOut, id) || slices.Contains(skipped, id) || !c.catalog.Available(g) || !filter.Fits(g)
	})
	if len(groups) == 0 {
		return nil, fmt.Errorf("no group of ClusterAPINodeClass %s fits the claim and can grow", claim.Spec.NodeClassRef.Name)
	}
	return groups, nil
}

// choose returns the best candidate for a claim. named is the ID of the group that the claim names, if any.
//
// The claims of a burst all choose before any of them has changed a group. Ten claims would each see the same spare replica, or the
// same smallest group. So each claim counts against the group that it chose until it calls release, which it may do more than once.
func (c *Chooser) choose(candidates []catalog.Group, named string) (best catalog.Group, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rank := func(g catalog.Group) int {
		switch {
		case g.ID.String() == named:
			return 0 // It may have the claim's replica, raised before a restart.
		case g.Spare > c.waiting[g.ID]:
			return 1 // A spare replica is already paid for.
		}
		return 2
	}
	expectedSize := func(g catalog.Group) int32 { return g.Size + c.waiting[g.ID] }
	best = slices.MinFunc(candidates, func(a, b catalog.Group) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), catalog.ByPrice(a, b), cmp.Compare(expectedSize(a), expectedSize(b)))
	})
	c.waiting[best.ID]++
	return best, sync.OnceFunc(func() { c.stopWaiting(best.ID) })
}

func (c *Chooser) stopWaiting(id machineapi.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id]--
	if c.waiting[id] == 0 {
		delete(c.waiting, id)
	}
}
