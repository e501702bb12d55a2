package nodetemplate_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// Clusters hold values like this through an upgrade, so it never changes: a new format gets a new one.
const storedLearned = `{"version":1,"template":"e4c826bdb06dd2d0","after":"2030-01-01T00:00:00Z","allocatable":{"cpu":"3900m","memory":"15Gi"},` +
	`"labels":{"kubernetes.io/arch":"arm64"},"mixed":["topology.kubernetes.io/zone"]}`

var storedTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// This holds the fingerprint still too. If that changed, a group at zero would forget its Nodes.
func TestLearnedFormat1IsStillRead(t *testing.T) {
	const gpuType = capacityKey + "gpu-type"
	g := platformtest.Annotated(t, wellknown.LearnedAnnotation, storedLearned, gpuType, "nvidia.com/gpu")
	if got := g.Template(nil, ""); got.Allocatable.Cpu().String() != "3900m" || got.Allocatable.Memory().String() != "15Gi" || got.Labels[corev1.LabelArchStable] != "arm64" {
		t.Errorf("with the fingerprint %s, the template is %+v", g.NextNode.StrictFingerprint(), got)
	}
	// It is carried over with no Node to learn from, and from then on outlives a change of the annotations.
	record := platform.GroupObjects{Group: g}.Learn(func(*platform.Machine) (nodetemplate.Sample, bool) { return nodetemplate.Sample{}, false })
	if !strings.HasPrefix(record, strings.TrimSuffix(storedLearned, "}")) {
		t.Errorf("the first release would find something else in %s", record)
	}
	if got := platformtest.Annotated(t, wellknown.LearnedAnnotation, record).Template(nil, ""); got.Allocatable.Cpu().String() != "3900m" || got.Capacity.Cpu().String() != "4" {
		t.Errorf("from %s, the template is %+v", record, got)
	}
}

// A change of this value would have Karpenter replace every node of a MachineSet.
func TestRevisionNeverChanges(t *testing.T) {
	const stored = "61c15ae2a27b1054"
	for spec, same := range map[string]bool{
		"{version: v1.36.0, infrastructureRef: {apiGroup: g, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b}}}":                                        true,
		"{version: v1.36.0, infrastructureRef: {apiVersion: g/v1, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b, namespace: x}}, minReadySeconds: 5}": true,
		"{version: v1.36.1, infrastructureRef: {apiGroup: g, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b}}}":                                        false,
		"{version: v1.36.0, infrastructureRef: {apiGroup: g, kind: K, name: c}, bootstrap: {configRef: {kind: B, name: b}}}":                                        false,
	} {
		if got := nodetemplate.NewGroup(platformtest.Object(t, "spec: {template: {spec: "+spec+"}}"), nodetemplate.Declaration{}, nil).Revision(); (got == stored) != same {
			t.Errorf("%s: got %s", spec, got)
		}
	}
}

func TestNewerRecordOfAnotherShapeIsKept(t *testing.T) {
	g := platformtest.Annotated(t, wellknown.LearnedAnnotation, `{"version":2,"allocatable":[]}`)
	if record := learnFromOneNode(g); record != "" {
		t.Errorf("it would write %q", record)
	}
}

// Whatever is stored, one write takes in a Node, and none follows.
func FuzzLearned(f *testing.F) {
	for _, seed := range []string{"", "{", "null", storedLearned, `{"version":2}`, strings.Replace(storedLearned, `"version":1`, `"version":0`, 1)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := platformtest.Annotated(t, wellknown.LearnedAnnotation, text)
		if state, _ := (platform.GroupObjects{Group: g}).State(time.Time{}); state.Unusable.Holds() || len(g.Settings.Problems) > 0 {
			t.Fatalf("the record harms the group: %+v", g)
		}
		record := learnFromOneNode(g)
		if record == "" {
			return
		}
		if nodetemplate.ParseRecord(text).Version > nodetemplate.RecordVersion {
			t.Fatalf("a newer record is overwritten with %s", record)
		}
		g = platformtest.Annotated(t, wellknown.LearnedAnnotation, record)
		if again := learnFromOneNode(g); again != "" || nodetemplate.ParseRecord(record).Source != g.NextNode.Fingerprint() {
			t.Fatalf("%s is followed by %q", record, again)
		}
	})
}
