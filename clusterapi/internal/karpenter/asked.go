package karpenter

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
)

// askedLabels holds, by key, the custom node labels that the cluster's pods, DaemonSets and volumes depend on.
type askedLabels map[string]askers

// askers says who depends on a label.
type askers struct {
	// byPod is also set for a volume, since a pod inherits what its volumes ask for.
	byPod, byVolume, byDaemonSet bool
	// anyValue is set if a pod needs the label and names no value, as with Exists or a topology spread.
	anyValue bool
	// values are those that pods and volumes name.
	values []string
}

// keys puts those of volumes first, in case not all can be opened.
func (a askedLabels) keys() []string {
	rank := func(key string) int { return slices.Index([]bool{a[key].byVolume, a[key].byPod, true}, true) }
	return slices.SortedFunc(maps.Keys(a), func(x, y string) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x, y)) })
}

func (a askedLabels) add(key string, by askers, values ...string) {
	// A NodeClaim may not have a requirement in Karpenter's own domain.
	if !isCustomLabel(key) || strings.HasSuffix(karpv1.GetLabelDomain(key), "karpenter.sh") {
		return
	}
	known := a[key]
	for _, value := range values {
		if by.byPod && !slices.Contains(known.values, value) {
			known.values = append(known.values, value)
		}
	}
	a[key] = askers{known.byPod || by.byPod, known.byVolume || by.byVolume, known.byDaemonSet || by.byDaemonSet, known.anyValue || by.anyValue, known.values}
}

// askedCache spares consolidation, which simulates many times in a row, a walk through all pods for each time.
type askedCache struct {
	mu     sync.Mutex
	labels askedLabels
	read   time.Time
}

// get returns an answer that is at most maxAge old. It must not be changed.
func (c *askedCache) get(ctx context.Context, cluster client.Reader, now time.Time, maxAge time.Duration) (askedLabels, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if maxAge == 0 || now.Sub(c.read) >= maxAge {
		labels, err := readAskedLabels(ctx, cluster)
		if err != nil {
			return nil, err
		}
		c.labels, c.read = labels, now
	}
	return c.labels, nil
}

func readAskedLabels(ctx context.Context, cluster client.Reader) (askedLabels, error) {
	var pods corev1.PodList
	var daemonSets appsv1.DaemonSetList
	var volumes corev1.PersistentVolumeList
	var classes storagev1.StorageClassList
	for _, list := range []client.ObjectList{&pods, &daemonSets, &volumes, &classes} {
		if err := cluster.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("finding the node labels that pods ask for: %w", err)
		}
	}
	asked, volume := askedLabels{}, askers{byPod: true, byVolume: true}
	for i := range pods.Items {
		if pod := &pods.Items[i]; !podutils.IsOwnedByDaemonSet(pod) {
			asked.addPod(&pod.Spec, askers{byPod: true})
		}
	}
	for i := range daemonSets.Items {
		asked.addPod(&daemonSets.Items[i].Spec.Template.Spec, askers{byDaemonSet: true})
	}
	for i := range volumes.Items {
		if affinity := volumes.Items[i].Spec.NodeAffinity; affinity != nil {
			asked.addSelector(affinity.Required, volume)
		}
	}
	for i := range classes.Items {
		for _, topology := range classes.Items[i].AllowedTopologies {
			for _, requirement := range topology.MatchLabelExpressions {
				asked.add(requirement.Key, volume, requirement.Values...)
			}
		}
	}
	return asked, nil
}

func (a askedLabels) addPod(pod *corev1.PodSpec, by askers) {
	for key, value := range pod.NodeSelector {
		a.add(key, by, value)
	}
	affinity := cmp.Or(pod.Affinity, &corev1.Affinity{})
	if affinity.NodeAffinity != nil {
		a.addSelector(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, by)
	}
	var terms []corev1.PodAffinityTerm
	if affinity.PodAffinity != nil {
		terms = affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if affinity.PodAntiAffinity != nil {
		terms = slices.Concat(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	by.anyValue = by.byPod
	for i := range terms {
		a.add(terms[i].TopologyKey, by)
	}
	for i := range pod.TopologySpreadConstraints {
		a.add(pod.TopologySpreadConstraints[i].TopologyKey, by)
	}
}

func (a askedLabels) addSelector(selector *corev1.NodeSelector, by askers) {
	for _, term := range cmp.Or(selector, &corev1.NodeSelector{}).NodeSelectorTerms {
		for _, r := range term.MatchExpressions {
			by.anyValue = by.byPod && (r.Operator == corev1.NodeSelectorOpExists || r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt)
			a.add(r.Key, by, r.Values...)
		}
	}
}
