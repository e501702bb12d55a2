package machineapi

import (
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/txn"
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
	g := annotated(t, LearnedAnnotation, storedLearned)
	if got := g.Template(nil, ""); got.Allocatable.Cpu().String() != "3900m" || got.Allocatable.Memory().String() != "15Gi" || got.Labels[corev1.LabelArchStable] != "arm64" {
		t.Errorf("with the fingerprint %s, the template is %+v", g.fingerprint, got)
	}
	if record := learnFromOneNode(g); record != "" {
		t.Errorf("a Node that shows nothing new rewrites it as %s", record)
	}
}

func TestEnrolmentFormat1IsStillRead(t *testing.T) {
	g := annotated(t, EnrolledAnnotation, storedEnrolment)
	state, _ := Family{Group: g}.State(time.Time{})
	for m, want := range map[*txn.Machine]bool{
		{Name: "older", Created: storedTime.Add(-time.Second)}: false,
		{Name: "workers-a", Created: storedTime}:               false,
		{Name: "workers-b", Created: storedTime}:               true,
	} {
		if got := state.Enrolled && state.Since.Includes(m); got != want {
			t.Errorf("a claim may take %s: %t", m.Name, got)
		}
	}
	if got, err := json.Marshal(g.enrolment); err != nil || string(got) != storedEnrolment {
		t.Errorf("got %s, %v", got, err)
	}
}
