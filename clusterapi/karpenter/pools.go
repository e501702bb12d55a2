package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// The core lets a pod or a volume ask for a custom label only if the NodePool mentions its key. A cloud's own provider
// registers the keys of its CSI driver at start-up, but our groups can have any. So the scheduler is shown each pool with
// "KEY Exists" added for the keys that its groups have and that something asks for. We call those keys opened.
//
// That requirement shuts out the groups that lack the key. Say that only group a has the key of the Cinder driver. The
// scheduler then sees the pool twice: first as it is, and then with the key. An ordinary pod takes the first, and
// may get any group. A pod with a Cinder volume fails there, takes the second, and gets group a.

const (
	// openedAnnotation lists the opened keys on the scheduler's copy of a pool. It is never stored.
	openedAnnotation = "scaletx.dev/opened"
	// maxOpenedKeys leaves room in a NodeClaim, which may have 100 requirements.
	maxOpenedKeys = 32
	// maxPoolCopies is how often the scheduler may see one pool.
	maxPoolCopies = 32
)

// openPools returns the pools as the scheduler should see them.
func (p *provider) openPools(ctx context.Context, pools []karpv1.NodePool) ([]karpv1.NodePool, error) {
	asked, err := askedLabels(ctx, p.cached)
	if err != nil {
		return nil, err
	}
	// A key that some pool mentions is how its owner steers pods to that pool, so no other pool takes it up.
	for i := range pools {
		asked = asked.Difference(poolRequirements(&pools[i]).Keys())
	}
	maps.DeleteFunc(asked, func(key string, _ sets.Empty) bool { return !isCustomLabel(key) })
	if len(asked) == 0 {
		return pools, nil
	}
	var shown []karpv1.NodePool
	shapes := p.engine.Shapes()
	for i := range pools {
		pool := &pools[i]
		var offers []offer
		if ref := pool.Spec.Template.Spec.NodeClassRef; ours(ref) && pool.Spec.Replicas == nil {
			// GetInstanceTypes reports a class that is missing or bad.
			if class, err := p.class(ctx, ref); err == nil {
				offers, _ = p.offers(class, shapes)
			}
		}
		shown = append(shown, copiesOf(pool, slices.DeleteFunc(offers, func(o offer) bool { return o.refusal != "" || !o.serves(pool) }), asked)...)
	}
	return shown, nil
}

// copiesOf returns the pool with the asked keys that all of its groups have, and then once for each larger set of them that a group has.
func copiesOf(pool *karpv1.NodePool, offers []offer, asked sets.Set[string]) (copies []karpv1.NodePool) {
	opened := slices.DeleteFunc(sets.List(asked), func(key string) bool {
		return !slices.ContainsFunc(offers, func(o offer) bool { return o.has(key) })
	})
	opened = opened[:min(len(opened), maxOpenedKeys)]
	keysOf := func(groups ...offer) []string {
		return slices.DeleteFunc(slices.Clone(opened), func(key string) bool { return slices.ContainsFunc(groups, func(o offer) bool { return !o.has(key) }) })
	}
	keySets := [][]string{keysOf(offers...)}
	for _, o := range offers {
		keySets = append(keySets, keysOf(o))
	}
	// Fewer keys let in more groups, and so perhaps a cheaper one.
	slices.SortFunc(keySets, func(a, b []string) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) })
	keySets = slices.CompactFunc(keySets, slices.Equal)
	for i, keys := range keySets[:min(len(keySets), maxPoolCopies)] {
		c := pool.DeepCopy()
		// The scheduler tries pools by weight, so that keeps the copies in their order.
		c.Spec.Weight = new(ptr.Deref(pool.Spec.Weight, 0)*maxPoolCopies + maxPoolCopies - int32(i)) //nolint:gosec // It is under maxPoolCopies.
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, openedAnnotation, strings.Join(opened, ","))
		for _, key := range keys {
			c.Spec.Template.Spec.Requirements = append(c.Spec.Template.Spec.Requirements, karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpExists})
		}
		copies = append(copies, *c)
	}
	return copies
}

// asStored undoes [provider.openPools], and returns the keys that were opened.
func asStored(pool *karpv1.NodePool) (*karpv1.NodePool, []string) {
	if pool.Annotations[openedAnnotation] == "" {
		return pool, nil
	}
	opened, stored := strings.Split(pool.Annotations[openedAnnotation], ","), pool.DeepCopy()
	spec := &stored.Spec.Template.Spec
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r karpv1.NodeSelectorRequirementWithMinValues) bool { return slices.Contains(opened, r.Key) })
	return stored, opened
}

// openedKeys returns the custom labels that a claim asks about and that its pool does not mention. Only a group can supply those.
func openedKeys(claim *karpv1.NodeClaim, pool *karpv1.NodePool) (keys []string) {
	if pool.Name == "" {
		return nil // The claim was made by hand.
	}
	mentioned := poolRequirements(pool)
	for _, r := range claim.Spec.Requirements {
		if isCustomLabel(r.Key) && !mentioned.Has(r.Key) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

func isCustomLabel(key string) bool {
	_, old := karpv1.NormalizedLabels[key]
	return !old && !karpv1.WellKnownLabels.Has(key) && !isCoresLabel(key)
}

func poolRequirements(pool *karpv1.NodePool) scheduling.Requirements {
	r := scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...)
	r.Add(scheduling.NewLabelRequirements(pool.Spec.Template.Labels).Values()...)
	return r
}

// poolOf returns a claim's pool, or an empty one if it has none. The result must not be changed.
func (p *provider) poolOf(ctx context.Context, claim *karpv1.NodeClaim) *karpv1.NodePool {
	var pool karpv1.NodePool
	if p.cached.Get(ctx, client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}, &pool, client.UnsafeDisableDeepCopy) != nil {
		return &karpv1.NodePool{}
	}
	return &pool
}

// checkRequirements refuses a pool for which the core could make no claim. It panics when it picks a value for a custom label such as "rack Lt 0".
func checkRequirements(pool *karpv1.NodePool) (err error) {
	var key string
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("NodePool %s has bounds for the label %s within which no value can be picked; keep them from 0 up", pool.Name, key)
		}
	}()
	for _, requirement := range poolRequirements(pool) {
		if key = requirement.Key; isCustomLabel(key) {
			requirement.Any()
		}
	}
	return nil
}
