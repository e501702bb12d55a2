package karpenter

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// askedLabels returns the keys of the node labels that the cluster's pods, DaemonSets and volumes depend on.
func askedLabels(ctx context.Context, cache client.Reader) (sets.Set[string], error) {
	var pods corev1.PodList
	var daemonSets appsv1.DaemonSetList
	var volumes corev1.PersistentVolumeList
	var classes storagev1.StorageClassList
	for _, list := range []client.ObjectList{&pods, &daemonSets, &volumes, &classes} {
		if err := cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("finding the node labels that pods ask for: %w", err)
		}
	}
	keys := sets.New[string]()
	for i := range pods.Items {
		addPodKeys(keys, &pods.Items[i].Spec)
	}
	for i := range daemonSets.Items {
		addPodKeys(keys, &daemonSets.Items[i].Spec.Template.Spec)
	}
	for i := range volumes.Items {
		if affinity := volumes.Items[i].Spec.NodeAffinity; affinity != nil {
			addSelectorKeys(keys, affinity.Required)
		}
	}
	for i := range classes.Items {
		for _, topology := range classes.Items[i].AllowedTopologies {
			for _, requirement := range topology.MatchLabelExpressions {
				keys.Insert(requirement.Key)
			}
		}
	}
	return keys, nil
}

func addPodKeys(keys sets.Set[string], pod *corev1.PodSpec) {
	for key := range pod.NodeSelector {
		keys.Insert(key)
	}
	for i := range pod.TopologySpreadConstraints {
		keys.Insert(pod.TopologySpreadConstraints[i].TopologyKey)
	}
	if pod.Affinity == nil {
		return
	}
	if a := pod.Affinity.NodeAffinity; a != nil {
		addSelectorKeys(keys, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Affinity.PodAffinity; a != nil {
		addTermKeys(keys, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Affinity.PodAntiAffinity; a != nil {
		addTermKeys(keys, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
}

func addTermKeys(keys sets.Set[string], terms []corev1.PodAffinityTerm) {
	for i := range terms {
		keys.Insert(terms[i].TopologyKey)
	}
}

func addSelectorKeys(keys sets.Set[string], selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	for _, term := range selector.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			keys.Insert(requirement.Key)
		}
	}
}
