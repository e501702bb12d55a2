package karpenter

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// The core's scheduler knows a new node's taints only from its NodePool, and lets a pod or a volume ask for a custom label
// only if the NodePool mentions the key. A group's Nodes can have more of both. So in place of each pool, the scheduler is
// shown copies of it that add what some of its groups have. It tries the copies in order, and a pod takes the first that suits it.
//
// Say that a pool has three groups. Group a is plain, group b has the zone label of the Cinder driver, and group c's Nodes
// have shown a GPU taint. The first copy admits a and b. The second requires the Cinder label, and serves the pods
// that have such a volume. The third has the taint, and admits only c.
//
// The label keys that are added in this way are called opened. No copy is ever stored.

// The annotations in the template of a copy. The core passes them on to each claim that it makes from that copy.
const (
	// openedAnnotation lists the opened keys. A group that lacks one of those cannot serve a claim that requires it.
	openedAnnotation = "scaletx.dev/opened"
	// poolHashAnnotation has the hash of the real pool, and addedTaintsAnnotation how many taints the copy has added. Neither is stored.
	poolHashAnnotation    = "scaletx.dev/pool-hash"
	addedTaintsAnnotation = "scaletx.dev/added-taints"
)

const (
	// maxOpenedKeys leaves room in a NodeClaim, which may have 100 requirements.
	maxOpenedKeys = 32
	// maxPoolCopies is how often the scheduler may see one pool.
	maxPoolCopies = 64
	// noValue is a value that no label has. "KEY NotIn [noValue]" mentions a key, and rules out no group.
	noValue = "scaletx-no-value"
)

// poolCopies returns the pools as the scheduler should see them.
func (p *provider) poolCopies(ctx context.Context, pools []karpv1.NodePool, asked askedLabels) []karpv1.NodePool {
	// A key that some pool mentions is how its owner steers pods to that pool, so no other pool takes it up.
	asked = maps.Clone(asked)
	for i := range pools {
		for key := range poolRequirements(&pools[i]) {
			delete(asked, key)
		}
	}
	var shown []karpv1.NodePool
	shapes := p.engine.Templates()
	for i := range pools {
		pool := &pools[i]
		var offers []offer
		if ref := pool.Spec.Template.Spec.NodeClassRef; ours(ref) && pool.Spec.Replicas == nil {
			offers, _ = p.offersAmong(ctx, ref, pool, shapes) // GetInstanceTypes reports a class that is missing or bad.
		}
		copies := copiesOf(pool, slices.DeleteFunc(offers, func(o offer) bool { return o.refusal != "" || !o.serves(pool) }), asked)
		for j := range copies {
			// The scheduler tries pools by weight, so that keeps both the pools and their copies in order.
			copies[j].Spec.Weight = new((ptr.Deref(pool.Spec.Weight, 0)+1)*maxPoolCopies - int32(j))
		}
		shown = append(shown, copies...)
	}
	return shown
}

// copiesOf returns one copy for each set of learned taints among the pool's groups, and each set of opened keys among the groups with those taints.
func copiesOf(pool *karpv1.NodePool, offers []offer, asked askedLabels) (copies []karpv1.NodePool) {
	opened := slices.DeleteFunc(asked.keys(), func(key string) bool { return len(having(offers, key)) == 0 })
	opened = opened[:min(len(opened), maxOpenedKeys)]
	byTaints := map[string][]offer{}
	for _, o := range offers {
		byTaints[o.labels[taintsLabel]] = append(byTaints[o.labels[taintsLabel]], o)
	}
	untainted := len(byTaints[""])
	if len(opened) == 0 && untainted == len(offers) {
		return []karpv1.NodePool{*pool}
	}
	for _, taints := range slices.Sorted(maps.Keys(byTaints)) {
		groups := byTaints[taints]
		for _, keys := range keySets(groups, opened, asked) {
			c := pool.DeepCopy()
			t := &c.Spec.Template
			if t.Annotations = merged(t.Annotations, map[string]string{poolHashAnnotation: pool.Hash()}); len(opened) > 0 {
				t.Annotations[openedAnnotation] = strings.Join(opened, ",")
			}
			if len(groups) < len(offers) {
				// The pool as a whole has the variety that its owner asks for, and a part of it may not.
				for i := range t.Spec.Requirements {
					t.Spec.Requirements[i].MinValues = nil
				}
			}
			t.Spec.Requirements = append(t.Spec.Requirements, openingRequirements(groups, opened, keys, asked)...)
			if taints == "" {
				t.Spec.Requirements = append(t.Spec.Requirements, requirement(taintsLabel, corev1.NodeSelectorOpDoesNotExist))
			} else {
				added := groups[0].learnedTaintsBeyond(pool)
				t.Spec.Requirements = append(t.Spec.Requirements, requirement(taintsLabel, corev1.NodeSelectorOpIn, taints))
				t.Spec.Taints, t.Annotations[addedTaintsAnnotation] = append(t.Spec.Taints, added...), strconv.Itoa(len(added))
			}
			copies = append(copies, *c)
		}
	}
	if copies = copies[:min(len(copies), maxPoolCopies-1)]; 0 < untainted && untainted < len(offers) {
		// Where the core needs one pool for a name, it takes the last, so that one has no taint added.
		copies = append(copies, *copies[0].DeepCopy())
	}
	return copies
}

func having(offers []offer, key string) []offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !o.has(key) })
}

// keySets returns the sets of keys that a copy should require, of those that pods or volumes ask for.
// The smallest come first, as they admit the most groups, and so perhaps a cheaper one.
func keySets(groups []offer, opened []string, asked askedLabels) [][]string {
	shared := func(groups []offer) []string {
		return slices.DeleteFunc(slices.Clone(opened), func(key string) bool {
			return !asked[key].byPod || len(groups) == 0 || len(having(groups, key)) < len(groups)
		})
	}
	sets := [][]string{shared(groups)}
	for _, key := range opened {
		if some := having(groups, key); len(some) > 0 {
			sets = append(sets, shared(some))
		}
	}
	for i := range groups {
		sets = append(sets, shared(groups[i:i+1]))
	}
	slices.SortFunc(sets, func(a, b []string) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) })
	return slices.CompactFunc(sets, slices.Equal)
}

// openingRequirements requires of each of keys a value that one of the groups has.
//
// It also mentions the other keys that DaemonSets select, so that the core sets their share aside on the instance types that have
// those labels. That is not safe for a key that a pod only requires to exist: the core would then take a group without it to suit that pod.
func openingRequirements(groups []offer, opened, keys []string, asked askedLabels) (requirements []karpv1.NodeSelectorRequirementWithMinValues) {
	for _, key := range opened {
		var values []string
		for _, o := range having(groups, key) {
			values = append(values, o.labels[key])
		}
		if slices.Contains(keys, key) {
			requirements = append(requirements, requirement(key, corev1.NodeSelectorOpIn, values...))
		} else if asked[key].byDaemonSet && !asked[key].anyValue {
			unknown := slices.DeleteFunc(slices.Clone(asked[key].values), func(value string) bool { return slices.Contains(values, value) })
			requirements = append(requirements, requirement(key, corev1.NodeSelectorOpNotIn, append(unknown, noValue)...))
		}
	}
	return requirements
}

func requirement(key string, operator corev1.NodeSelectorOperator, values ...string) karpv1.NodeSelectorRequirementWithMinValues {
	return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: operator, Values: values}
}

// openedKeys reads the annotations of a copy's template, or of a claim.
func openedKeys(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[openedAnnotation], func(r rune) bool { return r == ',' })
}

func withoutAddedTaints(taints []corev1.Taint, annotations map[string]string) []corev1.Taint {
	added, _ := strconv.Atoi(annotations[addedTaintsAnnotation]) // Without the annotation, none was.
	return taints[:len(taints)-max(0, min(added, len(taints)))]
}

// originalOf returns the pool of which this may be a copy, and the opened keys. The core keeps one list of instance types for all copies.
func originalOf(pool *karpv1.NodePool) (*karpv1.NodePool, []string) {
	annotations := pool.Spec.Template.Annotations
	if annotations[poolHashAnnotation] == "" {
		return pool, nil
	}
	original, opened := pool.DeepCopy(), openedKeys(annotations)
	spec := &original.Spec.Template.Spec
	spec.Taints = withoutAddedTaints(spec.Taints, annotations)
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r karpv1.NodeSelectorRequirementWithMinValues) bool {
		return r.Key == taintsLabel || slices.Contains(opened, r.Key)
	})
	return original, opened
}

// restoreClaim makes a claim that was made from a copy one of the real pool. With the copy's hash it would be replaced
// as drifted. With the added taints, the core would put back on the Node one that an agent had taken off.
func restoreClaim(claim *karpv1.NodeClaim) {
	if claim.Annotations[poolHashAnnotation] == "" {
		return
	}
	claim.Spec.Taints = withoutAddedTaints(claim.Spec.Taints, claim.Annotations)
	opened := openedKeys(claim.Annotations)
	claim.Annotations = withAnnotations(claim, map[string]string{
		karpv1.NodePoolHashAnnotationKey: claim.Annotations[poolHashAnnotation], poolHashAnnotation: "", addedTaintsAnnotation: "",
	}).Annotations
	// The core has picked or made up a value for each opened key, and would write it over the Node's own.
	claim.Labels = maps.Clone(claim.Labels)
	maps.DeleteFunc(claim.Labels, func(key, _ string) bool { return slices.Contains(opened, key) })
	claim.Spec.Requirements = slices.DeleteFunc(claim.Spec.Requirements, func(r karpv1.NodeSelectorRequirementWithMinValues) bool {
		return slices.Equal(r.Values, []string{noValue})
	})
}
