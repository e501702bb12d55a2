package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/autoscalerstatus"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

const (
	typeLabel = corev1.LabelInstanceTypeStable
	zoneLabel = corev1.LabelTopologyZone
)

func init() { RegisterLabels() }

func newCatalog() *Catalog {
	return &Catalog{Autoscaler: &autoscalerstatus.Watcher{}, Scheduler: host.Real(clock.RealClock{})}
}

func typesOf(t *testing.T, claims []karpv1.NodeClaim, groups ...engine.Group) []*cloudprovider.InstanceType {
	t.Helper()
	c := newCatalog()
	selected, err := c.SelectedBy(&v1alpha1.ClusterAPINodeClass{}, groups)
	if err != nil {
		t.Fatal(err)
	}
	return typeBuilder{pool: &karpv1.NodePool{}, available: c.Available}.build(selected, claims)
}

func offerings(types []*cloudprovider.InstanceType) (lines []string) {
	for _, t := range types {
		for _, o := range t.Offerings {
			lines = append(lines, fmt.Sprintf("%s|%s|%s|%g|%t", t.Name, o.Zone(), o.CapacityType(), o.Price, o.Available))
		}
	}
	return lines
}

func TestGroupsOfOneShapeAreOfferingsOfOneType(t *testing.T) {
	full, paused, failing := fixture.Group("full", "8", 0.3, typeLabel, "large", zoneLabel, "a"), fixture.Group("paused", "7", 0.2, typeLabel, "large", zoneLabel, "b"), fixture.Group("failing", "2", 0.1, zoneLabel, "a")
	full.Size, paused.Paused, failing.Backoff = 10, cause.New("it is paused"), planner.Backoff{Attempts: 1}
	paused.Template.Allocatable[corev1.ResourceCPU] = resource.MustParse("6500m")
	types := typesOf(t, nil, full, paused, failing, fixture.Group("spot", "2", 0.05, zoneLabel, "a", karpv1.CapacityTypeLabelKey, "spot"))
	fixture.Equal(t, "offerings", offerings(types), []string{
		"large|b|on-demand|0.2|false", "large|a|on-demand|0.3|false", "shape-2cpu-16gib|a|spot|0.05|true", "shape-2cpu-16gib|a|on-demand|0.1|false",
	})
	allocatable := types[0].Allocatable()
	fixture.Equal(t, "the least capacity and allocatable", []int64{types[0].Capacity.Cpu().MilliValue(), allocatable.Cpu().MilliValue()}, []int64{7000, 6500})
}

func TestTypeNamesAreValidAndUnique(t *testing.T) {
	gpu := fixture.Group("gpu", "4", 1, corev1.LabelArchStable, "arm64")
	gpu.Template.Capacity["nvidia.com/gpu"] = resource.MustParse("2")
	var names []string
	for _, it := range typesOf(t, nil, fixture.Group(strings.Repeat("long", 60), "4", 0.1), fixture.Group("twin", "4", 0.2, typeLabel, ""), gpu) {
		if names = append(names, it.Name); it.Name == "" || len(validation.IsValidLabelValue(it.Name)) > 0 || len(it.Offerings) != 1 {
			t.Errorf("%q has %d offerings, or is not a label value", it.Name, len(it.Offerings))
		}
	}
	if len(names) != 3 || !slices.Contains(names, "shape-4cpu-16gib-2gpu-arm64") {
		t.Errorf("got %q", names)
	}
}

func TestOnlyOneGroupOfATypeHasAGPU(t *testing.T) {
	gpu := fixture.Group("gpu", "4", 1, typeLabel, "n1")
	gpu.Template.Capacity["nvidia.com/gpu"], gpu.Template.Allocatable["nvidia.com/gpu"] = resource.MustParse("2"), resource.MustParse("2")
	gpus := map[float64]int64{}
	for _, class := range typesOf(t, nil, gpu, fixture.Group("plain", "4", 0.1, typeLabel, "n1"))[0].AllocatableOfferingsList() {
		gpus[class.Offerings[0].Price] = class.Allocatable.Name("nvidia.com/gpu", resource.DecimalSI).Value()
	}
	fixture.Equal(t, "GPUs by price", gpus, map[float64]int64{0.1: 0, 1: 2})
}

func TestAClaimsTypeNeverGoesMissing(t *testing.T) {
	mistyped, moved := fixture.Group("mistyped", "4", 0.4, typeLabel, "a"), fixture.Group("moved", "4", 0.5, typeLabel, "b", zoneLabel, "new")
	mistyped.Template.Capacity = nil
	claim := func(g engine.Group, nodeLabels map[string]string) karpv1.NodeClaim {
		return karpv1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Labels: nodeLabels, Annotations: map[string]string{nodeclaim.GroupAnnotation: g.ID.String()}},
			Status:     karpv1.NodeClaimStatus{ProviderID: "id"},
		}
	}
	claims := []karpv1.NodeClaim{claim(mistyped, map[string]string{typeLabel: "a", zoneLabel: ""}), claim(moved, map[string]string{typeLabel: "b", zoneLabel: "old"}), claim(moved, nil)}
	fixture.Equal(t, "offerings", offerings(typesOf(t, claims, mistyped, moved)), []string{
		"||on-demand|0.5|false", "||on-demand|0.5|false", "a||on-demand|0.4|false", "a||on-demand|0.4|false",
		"b|old|on-demand|0.5|false", "b|new|on-demand|0.5|true", "b|old|on-demand|0.5|false",
	})
}

func TestAnOldClaimKeepsItsOfferingBesideANewOne(t *testing.T) {
	g := fixture.Group("g", "4", 0.4, typeLabel, "a")
	now, old := NodeLabels(&g), labels.Merge(NodeLabels(&g), map[string]string{memoryLabel: "1"})
	launched := karpv1.NodeClaimStatus{ProviderID: "id"}
	types := typesOf(t, []karpv1.NodeClaim{{ObjectMeta: metav1.ObjectMeta{Labels: now}, Status: launched}, {ObjectMeta: metav1.ObjectMeta{Labels: old}, Status: launched}}, g)
	fixture.Equal(t, "the old claim has an offering", types[0].Offerings.HasCompatible(scheduling.NewLabelRequirements(old)), true)
}

func TestCreateMatchesAsTheSchedulerDoes(t *testing.T) {
	g := fixture.Group("g", "4", 1, "rack", "7", corev1.LabelArchStable, "amd64")
	group, it := newCatalog().Group(&g), typesOf(t, nil, g)[0]
	for requirement, want := range map[[3]string]bool{
		{"team", "In", "a"}: true, {"rack", "In", "7"}: true, {"rack", "In", "8"}: false, {"rack", "NotIn", "7"}: false, {"rack", "Gt", "6"}: true,
		{corev1.LabelArchStable, "In", "arm64"}: false, {zoneLabel, "In", "a"}: false, {corev1.LabelTopologyRegion, "NotIn", "a"}: true,
		{corev1.LabelTopologyRegion, "In", "a"}: false, {karpv1.CapacityTypeLabelKey, "In", "spot"}: false, {cpuLabel, "Lt", "4"}: false,
	} {
		wanted := []karpv1.NodeSelectorRequirementWithMinValues{{Key: requirement[0], Operator: corev1.NodeSelectorOperator(requirement[1]), Values: requirement[2:]}}
		r := scheduling.NewNodeSelectorRequirementsWithMinValues(wanted...)
		scheduled := it.Requirements.Intersects(r) == nil && it.Offerings.HasCompatible(r)
		fixture.Equal(t, fmt.Sprint(requirement), []bool{scheduled, NewClaimFilter(&karpv1.NodeClaim{Spec: karpv1.NodeClaimSpec{Requirements: wanted}}, &karpv1.NodePool{}, nil).Fits(group)}, []bool{want, want})
	}
}
