package machineapi

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxLearnedTaints bounds the record.
const maxLearnedTaints = 16

type learnedTaint struct {
	corev1.Taint
	// Given is set while every Node that has shown the taint may have got it from a NodePool or a person. It does not count then.
	Given bool `json:"given,omitempty"`
}

// addTaints keeps the taints that every Node has had for as long as it was watched.
//
// A wrong taint is worse than a missing one. Say that someone taints a group's last Node for repairs, and the autoscaler
// then removes it. If we remembered that taint, no pod would wake the group, so no Node would ever prove us wrong.
// So only the first Node can bring a taint, and any Node can take it away.
//
// The taints of the Machine template are left out: the owner can take those off without a new Node.
func (l *learned) addTaints(samples []Sample, fromTemplate []corev1.Taint) {
	if l.Witness == "" {
		l.Taints = nil
		for _, set := range []labelSet{samples[0].taints, samples[0].givenTaints} {
			for id, value := range set.all {
				key, effect, _ := strings.Cut(id, ":")
				if t := (corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}); validTaint(t) && !isPassingTaint(key) && len(l.Taints) < maxLearnedTaints {
					l.Taints = append(l.Taints, learnedTaint{Taint: t, Given: true})
				}
			}
		}
	}
	var kept []learnedTaint
	for _, t := range l.Taints {
		id, everywhere := TaintID(t.Taint), true
		for _, s := range samples {
			value, has := s.taints.Lookup(id)
			if t.Given = t.Given && !has; !has {
				value, has = s.givenTaints.Lookup(id)
			}
			everywhere = everywhere && has && value == t.Value
		}
		if everywhere && !slices.ContainsFunc(fromTemplate, func(other corev1.Taint) bool { return other.MatchTaint(&t.Taint) }) {
			kept = append(kept, t)
		}
	}
	l.Taints = kept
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
