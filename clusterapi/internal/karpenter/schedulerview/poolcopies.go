package schedulerview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// The core's scheduler knows a new node's taints only from its NodePool, and lets a pod or a volume select a custom label
// only if the NodePool mentions the key. A group's Nodes can have more of both. So in place of each NodePool, the scheduler is
// shown copies of it that add what some of its groups have. It tries the copies in order, and a pod takes the first that suits it.
//
// Say that a NodePool has three groups. Group a is plain, group b has the zone label of the Cinder driver, and group c's Nodes
// have shown a GPU taint. The first copy admits a and b. The second requires the Cinder label, and serves the pods
// that have such a volume. The third has the taint, and admits only c.
//
// The label keys that are added in this way are the opened keys, as the annotation scaletx.dev/opened calls them. No copy is ever stored.

const (
	// maxOpenedKeys leaves room in a NodeClaim, which may have 100 requirements.
	maxOpenedKeys = 32
	// maxPoolCopies is how often the scheduler may see one NodePool.
	maxPoolCopies = 64
	// noValue is a value that no label has. "KEY NotIn [noValue]" mentions a key, and rules out no group.
	noValue = "scaletx-no-value"
)

// poolCopies returns the NodePools as the scheduler should see them.
func (c *Client) poolCopies(ctx context.Context, pools []karpv1.NodePool, references labelReferences) []karpv1.NodePool {
	// A key that some NodePool mentions is how its owner steers pods to that NodePool, so it is opened in no other.
	references = maps.Clone(references)
	for i := range pools {
		for key := range catalog.PoolRequirements(&pools[i]) {
			delete(references, key)
		}
	}
	var shown []karpv1.NodePool
	templates := c.Engine.Templates()
	for i := range pools {
		pool := &pools[i]
		var groups []catalog.Group
		isStatic := pool.Spec.Replicas != nil
		if ref := pool.Spec.Template.Spec.NodeClassRef; catalog.IsOurNodeClass(ref) && !isStatic {
			groups, _ = c.Catalog.ForPoolAmong(ctx, ref, pool, templates) // GetInstanceTypes reports a NodeClass that is missing or bad.
		}
		groups = slices.DeleteFunc(groups, func(g catalog.Group) bool { return g.Excluded.Holds() || !g.Suits(pool) })
		copies := newCopier(pool, groups, references).copies()
		for j := range copies {
			// The scheduler tries NodePools by weight, so this keeps both the NodePools and their copies in order.
			copies[j].Spec.Weight = new((ptr.Deref(pool.Spec.Weight, 0)+1)*maxPoolCopies - int32(j))
		}
		shown = append(shown, copies...)
	}
	return shown
}

// copier makes the copies of one NodePool.
type copier struct {
	pool *karpv1.NodePool
	// groups are all those that the NodePool can use.
	groups     []catalog.Group
	references labelReferences
	// openedKeys are the referenced labels that one of the groups has.
	openedKeys []string
}

func newCopier(pool *karpv1.NodePool, groups []catalog.Group, references labelReferences) copier {
	keys := slices.DeleteFunc(references.keys(), func(key string) bool { return len(withLabel(groups, key)) == 0 })
	return copier{pool: pool, groups: groups, references: references, openedKeys: keys[:min(len(keys), maxOpenedKeys)]}
}

// copies returns one copy for each set of learned taints among the groups, and each set of opened keys among the groups with those taints.
func (c copier) copies() []karpv1.NodePool {
	byTaints := map[string][]catalog.Group{}
	for _, g := range c.groups {
		hash := g.NodeLabels[catalog.LearnedTaintsLabel]
		byTaints[hash] = append(byTaints[hash], g)
	}
	untainted := len(byTaints[""])
	if len(c.openedKeys) == 0 && untainted == len(c.groups) {
		return []karpv1.NodePool{*c.pool}
	}
	var copies []karpv1.NodePool
	for _, hash := range slices.Sorted(maps.Keys(byTaints)) {
		for _, required := range c.requiredKeySets(byTaints[hash]) {
			copies = append(copies, *c.copyFor(byTaints[hash], required))
		}
	}
	copies = copies[:min(len(copies), maxPoolCopies-1)]
	if 0 < untainted && untainted < len(c.groups) {
		// Where the core needs one NodePool for a name, it takes the last. That must be one with no taint added, as the first is.
		copies = append(copies, *copies[0].DeepCopy())
	}
	return copies
}

// copyFor returns the copy for some groups that have the same learned taints. It admits those that have each of the required keys.
func (c copier) copyFor(groups []catalog.Group, requiredKeys []string) *karpv1.NodePool {
	pool := c.pool.DeepCopy()
	template := &pool.Spec.Template
	template.Annotations = labels.Merge(template.Annotations, map[string]string{poolHashAnnotation: c.pool.Hash()})
	if len(c.openedKeys) > 0 {
		template.Annotations[nodeclaim.OpenedKeysAnnotation] = strings.Join(c.openedKeys, ",")
	}
	spec := &template.Spec
	if len(groups) < len(c.groups) {
		// The NodePool as a whole has the variety that its owner asks for, and a part of it may not.
		for i := range spec.Requirements {
			spec.Requirements[i].MinValues = nil
		}
	}
	spec.Requirements = append(spec.Requirements, c.openedKeyRequirements(groups, requiredKeys)...)

	hash := groups[0].NodeLabels[catalog.LearnedTaintsLabel]
	if hash == "" {
		spec.Requirements = append(spec.Requirements, requirement(catalog.LearnedTaintsLabel, corev1.NodeSelectorOpDoesNotExist))
		return pool
	}
	spec.Requirements = append(spec.Requirements, requirement(catalog.LearnedTaintsLabel, corev1.NodeSelectorOpIn, hash))
	added := groups[0].LearnedTaintsNotIn(spec.Taints, spec.StartupTaints)
	spec.Taints = append(spec.Taints, added...)
	template.Annotations[addedTaintsAnnotation] = strconv.Itoa(len(added))
	return pool
}

// requiredKeySets returns the sets of keys that a copy should require, of those that pods or volumes refer to.
// The smallest come first, as they admit the most groups, and so perhaps a cheaper one.
func (c copier) requiredKeySets(groups []catalog.Group) [][]string {
	sets := [][]string{c.keysSharedBy(groups)}
	for _, key := range c.openedKeys {
		if some := withLabel(groups, key); len(some) > 0 {
			sets = append(sets, c.keysSharedBy(some))
		}
	}
	for i := range groups {
		sets = append(sets, c.keysSharedBy(groups[i:i+1]))
	}
	slices.SortFunc(sets, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) })
	return slices.CompactFunc(sets, slices.Equal)
}

// keysSharedBy returns the opened keys that pods or volumes refer to, and that each of the groups has. There must be at least one group.
func (c copier) keysSharedBy(groups []catalog.Group) []string {
	return slices.DeleteFunc(slices.Clone(c.openedKeys), func(key string) bool {
		return !c.references[key].byPod || len(withLabel(groups, key)) < len(groups)
	})
}

// openedKeyRequirements requires, for each of the required keys, a value that one of the groups has.
//
// It also mentions the other keys that DaemonSets select, so that the core sets their share aside on the instance types that have
// those labels. That is not safe for a key that a pod only requires to exist: the core would then take a group without it to suit that pod.
func (c copier) openedKeyRequirements(groups []catalog.Group, requiredKeys []string) []karpv1.NodeSelectorRequirementWithMinValues {
	var requirements []karpv1.NodeSelectorRequirementWithMinValues
	for _, key := range c.openedKeys {
		var values []string
		for _, g := range withLabel(groups, key) {
			values = append(values, g.NodeLabels[key])
		}
		switch reference := c.references[key]; {
		case slices.Contains(requiredKeys, key):
			requirements = append(requirements, requirement(key, corev1.NodeSelectorOpIn, values...))
		case reference.byDaemonSet && !reference.anyValue:
			inNoGroup := slices.DeleteFunc(slices.Clone(reference.values), func(value string) bool { return slices.Contains(values, value) })
			requirements = append(requirements, requirement(key, corev1.NodeSelectorOpNotIn, append(inNoGroup, noValue)...))
		}
	}
	return requirements
}

func withLabel(groups []catalog.Group, key string) []catalog.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g catalog.Group) bool { return !g.HasLabel(key) })
}

func requirement(key string, operator corev1.NodeSelectorOperator, values ...string) karpv1.NodeSelectorRequirementWithMinValues {
	return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: operator, Values: values}
}
