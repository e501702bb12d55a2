package platform

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// maxLearnedTaints bounds the record.
const maxLearnedTaints = 16

// learnedTaint is a taint that every Node has had. It counts only if neither Declared nor Doubted is set.
type learnedTaint struct {
	corev1.Taint
	// Declared is set while the group's owner declares the taint.
	Declared bool `json:"declared,omitempty"`
	// Doubted is set if the taint may not come with the group's next Node. A Node that is newer than this settles that.
	Doubted *time.Time `json:"doubted,omitempty"`
}

// addTaints keeps the taints that every Node has had for as long as it was watched.
//
// A wrong taint is worse than a missing one. Say that someone taints a group's last Node for repairs, and the autoscaler
// then removes it. If we remembered that taint, no pod would wake the group, so no Node would ever prove us wrong.
// So a taint can only enter with the first Nodes that we see, and any Node can take it away. Even then it is doubted if:
//   - a NodePool or "kubectl taint" may have put it there;
//   - the Nodes were already old when we first saw them;
//   - the owner has declared it, and has since withdrawn it.
func (l *learned) addTaints(samples []Sample, declared []corev1.Taint) {
	newest := slices.MaxFunc(samples, func(a, b Sample) int { return a.Created.Compare(b.Created) }).Created.UTC()
	if l.Witness == "" {
		l.Taints = firstTaints(samples, newest)
	}
	var kept []learnedTaint
	for _, t := range l.Taints {
		if slices.ContainsFunc(samples, func(s Sample) bool { return !s.taints.hasTaint(t.Taint) && !s.givenTaints.hasTaint(t.Taint) }) {
			continue
		}
		switch isDeclared := slices.ContainsFunc(declared, func(other corev1.Taint) bool { return other.MatchTaint(&t.Taint) }); {
		case isDeclared:
			t.Declared, t.Doubted = true, nil
		case t.Declared:
			t.Declared, t.Doubted = false, &newest
		case t.Doubted != nil && slices.ContainsFunc(samples, func(s Sample) bool { return s.Created.After(*t.Doubted) && s.taints.hasTaint(t.Taint) }):
			t.Doubted = nil
		}
		kept = append(kept, t)
	}
	l.Taints = kept
}

// firstTaints returns the lasting taints of the first of the Nodes. newest is when the last of them was created.
func firstTaints(samples []Sample, newest time.Time) (taints []learnedTaint) {
	sawStart := slices.ContainsFunc(samples, func(s Sample) bool { return !s.Settled })
	for _, set := range []labelSet{samples[0].taints, samples[0].givenTaints} {
		for id, value := range set.all {
			key, effect, _ := strings.Cut(id, ":")
			t := learnedTaint{Taint: corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}}
			if !sawStart || !slices.ContainsFunc(samples, func(s Sample) bool { return s.taints.hasTaint(t.Taint) }) {
				t.Doubted = &newest
			}
			if validTaint(t.Taint) && !isPassingTaint(key) && len(taints) < maxLearnedTaints {
				taints = append(taints, t)
			}
		}
	}
	return taints
}

func (s labelSet) hasTaint(t corev1.Taint) bool {
	value, has := s.Lookup(TaintID(t))
	return has && value == t.Value
}

// passingTaints are set while a Node starts, is unwell, is being updated or is about to go.
var passingTaints = []string{
	corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure,
	corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
	"node.cluster.x-k8s.io/outdated-revision", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"NodeWithImpairedVolumes", "UpdateInProgress", "cloud.google.com/impending-node-termination", "weave.works/kured-node-reboot",
}

// passingDomains hold only such taints.
var passingDomains = []string{
	"node.cloudprovider.kubernetes.io", "karpenter.sh", "readiness.k8s.io", "aws-node-termination-handler",
	"startup-taint.cluster-autoscaler.kubernetes.io", "ignore-taint.cluster-autoscaler.kubernetes.io", "status-taint.cluster-autoscaler.kubernetes.io",
}

func isPassingTaint(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	// Network and storage agents name theirs alike, as in node.cilium.io/agent-not-ready.
	letters := strings.ToLower(strings.ReplaceAll(key, "-", ""))
	return slices.Contains(passingTaints, key) || slices.Contains(passingDomains, domain) ||
		strings.Contains(letters, "notready") || strings.Contains(letters, "uninitialized")
}
