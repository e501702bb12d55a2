package platform

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// Clusters hold values like these through an upgrade, so they never change: a new format gets new ones.
const (
	storedLearned = `{"version":1,"template":"e4c826bdb06dd2d0","after":"2030-01-01T00:00:00Z","allocatable":{"cpu":"3900m","memory":"15Gi"},` +
		`"labels":{"kubernetes.io/arch":"arm64"},"mixed":["topology.kubernetes.io/zone"]}`
	storedEnrolment = `{"version":1,"uid":"0b1c2d3e","since":{"from":"2030-01-01T00:00:00Z","except":["workers-a"]}}`
)

var storedTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// This holds the fingerprint still too. If that changed, a group at zero would forget its Nodes.
func TestLearnedFormat1IsStillRead(t *testing.T) {
	const gpuType = capacityKey + "gpu-type"
	g := annotated(t, wellknown.LearnedAnnotation, storedLearned, gpuType, "nvidia.com/gpu")
	if got := g.Template(nil, ""); got.Allocatable.Cpu().String() != "3900m" || got.Allocatable.Memory().String() != "15Gi" || got.Labels[corev1.LabelArchStable] != "arm64" {
		t.Errorf("with the fingerprint %s, the template is %+v", g.strictFingerprint, got)
	}
	// It is carried over with no Node in sight, and from then on outlives a change of the annotations.
	record := GroupObjects{Group: g}.Learn(func(*Machine) (Sample, bool) { return Sample{}, false })
	if !strings.HasPrefix(record, strings.TrimSuffix(storedLearned, "}")) {
		t.Errorf("the first release would find something else in %s", record)
	}
	if got := annotated(t, wellknown.LearnedAnnotation, record).Template(nil, ""); got.Allocatable.Cpu().String() != "3900m" || got.Capacity.Cpu().String() != "4" {
		t.Errorf("from %s, the template is %+v", record, got)
	}
}

func TestEnrolmentFormat1IsStillRead(t *testing.T) {
	g := annotated(t, wellknown.EnrolledAnnotation, storedEnrolment)
	state, _ := GroupObjects{Group: g}.State(time.Time{})
	for m, want := range map[*planner.Machine]bool{
		{Name: "older", Created: storedTime.Add(-time.Second)}: false,
		{Name: "workers-a", Created: storedTime}:               false,
		{Name: "workers-b", Created: storedTime}:               true,
	} {
		if got := state.Enrolled && state.SinceEnrolment.Includes(m); got != want {
			t.Errorf("a claim may take %s: %t", m.Name, got)
		}
	}
	if got, err := json.Marshal(g.enrolment); err != nil || string(got) != storedEnrolment {
		t.Errorf("got %s, %v", got, err)
	}
}
