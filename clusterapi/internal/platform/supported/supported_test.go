package supported

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

func TestEachPlatformHasItsRequiredFacts(t *testing.T) {
	groups, fallbacks := map[string]bool{}, 0
	for _, p := range Platforms() {
		facts := p.Facts()
		if facts.Name == "" || facts.APIGroup == "" || len(facts.MarkKeys) == 0 || groups[facts.APIGroup] {
			t.Errorf("these facts lack a required one, or repeat an API group: %+v", facts)
		}
		groups[facts.APIGroup] = true
		if _, ok := p.(platform.Fallback); ok {
			fallbacks++
		}
	}
	if fallbacks != 1 {
		t.Errorf("%d platforms are the fallback", fallbacks)
	}
}

func TestNodeNamesItsMachineAndCluster(t *testing.T) {
	n := &corev1.Node{}
	n.Annotations = map[string]string{}
	// Each row adds an annotation to those before it.
	for _, tc := range []struct{ key, value, machine, cluster string }{
		{"cluster.k8s.io/machine", "no-namespace", "/", ""},
		{"cluster.x-k8s.io/cluster-namespace", "ns", "ns/", ""},
		{"cluster.x-k8s.io/machine", "a", "ns/a", ""},
		{"cluster.x-k8s.io/cluster-name", "c", "ns/a", "ns/c"},
		{"machine.openshift.io/machine", "openshift/b", "openshift/b", "ns/c"},
		{"cluster.k8s.io/machine", "kubermatic/c", "kubermatic/c", "ns/c"},
	} {
		n.Annotations[tc.key] = tc.value
		if machine, cluster := MachineOf(n).String(), ClusterOf(n); machine != tc.machine || cluster != tc.cluster {
			t.Errorf("%v: got the Machine %q and the Cluster %q", n.Annotations, machine, cluster)
		}
	}
}
