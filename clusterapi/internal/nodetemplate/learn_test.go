package nodetemplate_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// These tests go through the parser of a platform, as the product does.

const capacityKey = nodetemplate.CapacityPrefix

func learnFromOneNode(g *platform.Scalable) string {
	return platform.GroupObjects{Group: g, Machines: []*platform.Machine{{State: planner.Machine{Created: storedTime.AddDate(0, 0, 1)}}}}.Learn(func(*platform.Machine) (nodetemplate.Sample, bool) {
		n := &corev1.Node{}
		n.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("3900m"), "memory": resource.MustParse("15Gi")}
		n.Labels = map[string]string{corev1.LabelArchStable: "arm64", corev1.LabelTopologyZone: "a"}
		return nodetemplate.Sample{NodeTraits: nodetemplate.TraitsOf(n)}, true
	})
}

func TestLearningSettlesAndKeepsToItsTemplate(t *testing.T) {
	const zone, host = "topology.disk.csi.azure.com/zone", "topology.topolvm.io/node"
	record, image := "", "a"
	group := func() *platform.Scalable {
		return platformtest.Group(t, machineapi.MachineSet, platformtest.Object(t, fmt.Sprintf("metadata: {annotations: {%s: %q}}\nspec: {template: {spec: {version: %s}}}", wellknown.LearnedAnnotation, record, image)))
	}
	// see shows the group one Node, and reports whether that caused a write.
	see := func(day int, cpu, inZone string) bool {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{zone: inZone, host: "n", corev1.LabelHostname: "n"}}}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("1Gi")}
		f := platform.GroupObjects{Group: group(), Machines: []*platform.Machine{{State: planner.Machine{Created: time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC)}}}}
		next := f.Learn(func(*platform.Machine) (nodetemplate.Sample, bool) {
			return nodetemplate.Sample{NodeTraits: nodetemplate.TraitsOf(node)}, true
		})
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

func TestMachineSetThatChangesAtZeroLearnsFromItsNextNode(t *testing.T) {
	record := learnFromOneNode(platformtest.Annotated(t))
	changed := func() *platform.Scalable {
		return platformtest.Group(t, machineapi.MachineSet, platformtest.Object(t, fmt.Sprintf("metadata: {annotations: {%s: %q}}\nspec: {template: {spec: {version: next}}}", wellknown.LearnedAnnotation, record)))
	}
	record = cmp.Or(platform.GroupObjects{Group: changed()}.Learn(nil), record)
	if record = learnFromOneNode(changed()); changed().Template(nil, "").Capacity == nil {
		t.Errorf("got %s", record)
	}
}
