package platform

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestLearningSettlesAndKeepsToItsTemplate(t *testing.T) {
	const zone, host = "topology.disk.csi.azure.com/zone", "topology.topolvm.io/node"
	record, image := "", "a"
	group := func() *Scalable {
		return testClient(t).parseScalable(machineapi.MachineSet, object(t, fmt.Sprintf("metadata: {annotations: {%s: %q}}\nspec: {template: {spec: {version: %s}}}", wellknown.LearnedAnnotation, record, image)))
	}
	// see shows the group one Node, and reports whether that caused a write.
	see := func(day int, cpu, inZone string) bool {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{zone: inZone, host: "n", corev1.LabelHostname: "n"}}}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("1Gi")}
		f := GroupObjects{Group: group(), Machines: []*Machine{{State: planner.Machine{Created: time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC)}}}}
		next := f.Learn(func(*Machine) (Sample, bool) { return Sample{NodeTraits: TraitsOf(node)}, true })
		if next != "" {
			record = next
		}
		return next != ""
	}
	want := func(when string, wrote, wantWrote bool, cpu, inZone string) {
		t.Helper()
		got := group().Template(nil, "arm64")
		if wrote != wantWrote || got.Allocatable.Cpu().String() != cpu || got.Labels[zone] != inZone || got.Labels[host] != "" || got.Labels[corev1.LabelArchStable] != "arm64" {
			t.Errorf("%s: wrote %t, and the template is %+v", when, wrote, got)
		}
	}
	want("the first Node", see(1, "3900m", "a"), true, "3900m", "a")
	want("the same again", see(1, "3900m", "a"), false, "3900m", "a")
	want("a smaller one in another zone", see(2, "3800m", "b"), true, "3800m", "")
	want("the first again", see(1, "3900m", "a"), false, "3800m", "")
	image = "b"
	want("an old Node after the template has changed", see(2, "3800m", "b"), true, "0", "")
	want("a new Node", see(3, "8", "c"), true, "8", "c")
}

func TestBrokenDeviceDoesNotShrinkTheTemplate(t *testing.T) {
	var l learned
	for _, n := range []string{"0", "8", "7"} {
		l.addAmounts([]Sample{{NodeTraits: TraitsOf(&corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(n), "a,nvidia.com/gpu": resource.MustParse("9")}}})}})
	}
	if got := l.Allocatable["nvidia.com/gpu"]; got.Value() != 8 {
		t.Errorf("got %s", &got)
	}
}

func TestMachineSetThatChangesAtZeroLearnsFromItsNextNode(t *testing.T) {
	record := learnFromOneNode(annotated(t))
	changed := func() *Scalable {
		return testClient(t).parseScalable(machineapi.MachineSet, object(t, fmt.Sprintf("metadata: {annotations: {%s: %q}}\nspec: {template: {spec: {version: next}}}", wellknown.LearnedAnnotation, record)))
	}
	record = cmp.Or(GroupObjects{Group: changed()}.Learn(nil), record)
	if record = learnFromOneNode(changed()); changed().Template(nil, "").Capacity == nil {
		t.Errorf("got %s", record)
	}
}
