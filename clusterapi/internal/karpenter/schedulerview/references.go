package schedulerview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
)

// labelReferences holds, by key, the custom node labels that the cluster's pods, DaemonSets and volumes depend on.
type labelReferences map[string]reference

// reference says who depends on a label, and how.
type reference struct {
	// byPod is also set for a volume, since a pod inherits what its volumes require.
	byPod, byVolume, byDaemonSet bool
	// anyValue is set if a pod needs the label and names no value, as with Exists or a topology spread.
	anyValue bool
	// values are those that pods and volumes name.
	values []string
}

// referenceCache spares consolidation, which simulates many times in a row, a walk through all pods each time.
type referenceCache struct {
	mu         sync.Mutex
	references labelReferences
	readAt     time.Time
}

// get returns an answer that is at most maxAge old. It must not be changed.
func (c *referenceCache) get(ctx context.Context, cluster client.Reader, now time.Time, maxAge time.Duration) (labelReferences, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if maxAge == 0 || now.Sub(c.readAt) >= maxAge {
		references, err := readReferences(ctx, cluster)
		if err != nil {
			return nil, err
		}
		c.references = references
		c.readAt = now
	}
	return c.references, nil
}

func readReferences(ctx context.Context, cluster client.Reader) (labelReferences, error) {
	var pods corev1.PodList
	var daemonSets appsv1.DaemonSetList
	var volumes corev1.PersistentVolumeList
	var storageClasses storagev1.StorageClassList
	for _, list := range []client.ObjectList{&pods, &daemonSets, &volumes, &storageClasses} {
		if err := cluster.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("finding the node labels that pods ask for: %w", err)
		}
	}
	references := labelReferences{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; !podutils.IsOwnedByDaemonSet(pod) {
			references.addPod(&pod.Spec, reference{byPod: true})
		}
	}
	for i := range daemonSets.Items {
		references.addPod(&daemonSets.Items[i].Spec.Template.Spec, reference{byDaemonSet: true})
	}
	byVolume := reference{byPod: true, byVolume: true}
	for i := range volumes.Items {
		if affinity := volumes.Items[i].Spec.NodeAffinity; affinity != nil {
			references.addSelector(affinity.Required, byVolume)
		}
	}
	for i := range storageClasses.Items {
		for _, topology := range storageClasses.Items[i].AllowedTopologies {
			for _, requirement := range topology.MatchLabelExpressions {
				references.add(requirement.Key, byVolume, requirement.Values...)
			}
		}
	}
	return references, nil
}

// keys puts those of volumes first, and then those of pods, in case not all can be opened.
func (r labelReferences) keys() []string {
	rank := func(key string) int {
		switch {
		case r[key].byVolume:
			return 0
		case r[key].byPod:
			return 1
		}
		return 2
	}
	return slices.SortedFunc(maps.Keys(r), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

func (r labelReferences) add(key string, from reference, values ...string) {
	// A NodeClaim may not have a requirement in Karpenter's own domain.
	if !catalog.IsCustomLabel(key) || strings.HasSuffix(karpv1.GetLabelDomain(key), "karpenter.sh") {
		return
	}
	known := r[key]
	known.byPod = known.byPod || from.byPod
	known.byVolume = known.byVolume || from.byVolume
	known.byDaemonSet = known.byDaemonSet || from.byDaemonSet
	known.anyValue = known.anyValue || from.anyValue
	for _, value := range values {
		if from.byPod && !slices.Contains(known.values, value) {
			known.values = append(known.values, value)
		}
	}
	r[key] = known
}

func (r labelReferences) addPod(pod *corev1.PodSpec, from reference) {
	for key, value := range pod.NodeSelector {
		r.add(key, from, value)
	}
	affinity := cmp.Or(pod.Affinity, &corev1.Affinity{})
	if affinity.NodeAffinity != nil {
		r.addSelector(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, from)
	}
	var terms []corev1.PodAffinityTerm
	if affinity.PodAffinity != nil {
		terms = affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if affinity.PodAntiAffinity != nil {
		terms = slices.Concat(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	// A topology key names no value.
	from.anyValue = from.byPod
	for i := range terms {
		r.add(terms[i].TopologyKey, from)
	}
	for i := range pod.TopologySpreadConstraints {
		r.add(pod.TopologySpreadConstraints[i].TopologyKey, from)
	}
}

func (r labelReferences) addSelector(selector *corev1.NodeSelector, from reference) {
	if selector == nil {
		return
	}
	for _, term := range selector.NodeSelectorTerms {
		for _, expression := range term.MatchExpressions {
			from.anyValue = from.byPod && namesNoValue(expression.Operator)
			r.add(expression.Key, from, expression.Values...)
		}
	}
}

func namesNoValue(operator corev1.NodeSelectorOperator) bool {
	return operator == corev1.NodeSelectorOpExists || operator == corev1.NodeSelectorOpGt || operator == corev1.NodeSelectorOpLt
}
