package karpenter

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	typeLabel = corev1.LabelInstanceTypeStable
	zoneLabel = corev1.LabelTopologyZone
)

func init() { registerLabels() }

// testGroup has labels given as pairs of key and value.
func testGroup(name, cpu string, price float64, labels ...string) engine.Group {
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse("16Gi")}
	g := engine.Group{
		ID: machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: "ns", Name: name}, Settings: platform.Settings{Karpenter: true, Max: 10},
		Template: platform.Template{Capacity: capacity, Allocatable: maps.Clone(capacity), Nominal: capacity, Labels: map[string]string{}, HourlyPrice: price, Priced: true},
	}
	for pair := range slices.Chunk(labels, 2) {
		g.Template.Labels[pair[0]] = pair[1]
	}
	return g
}

func typesOf(t *testing.T, claims []karpv1.NodeClaim, groups ...engine.Group) []*cloudprovider.InstanceType {
	t.Helper()
	p := &provider{host: host.Real(clock.RealClock{})}
	offers, err := p.offers(&v1alpha1.ClusterAPINodeClass{}, groups)
	if err != nil {
		t.Fatal(err)
	}
	return catalog{pool: &karpv1.NodePool{}, available: p.available}.instanceTypes(offers, claims)
}

func offerings(types []*cloudprovider.InstanceType) (lines []string) {
	for _, t := range types {
		for _, o := range t.Offerings {
			lines = append(lines, fmt.Sprintf("%s|%s|%s|%g|%t", t.Name, o.Zone(), o.CapacityType(), o.Price, o.Available))
		}
	}
	return lines
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestGroupsOfOneShapeAreOfferingsOfOneType(t *testing.T) {
	full, paused, failing := testGroup("full", "8", 0.3, typeLabel, "large", zoneLabel, "a"), testGroup("paused", "7", 0.2, typeLabel, "large", zoneLabel, "b"), testGroup("failing", "2", 0.1, zoneLabel, "a")
	full.Size, paused.Paused, failing.Backoff = 10, cause.TODO("it is paused"), planner.Backoff{Attempts: 1}
	paused.Template.Allocatable[corev1.ResourceCPU] = resource.MustParse("6500m")
	types := typesOf(t, nil, full, paused, failing, testGroup("spot", "2", 0.05, zoneLabel, "a", karpv1.CapacityTypeLabelKey, "spot"))
	same(t, "offerings", offerings(types), []string{
		"large|b|on-demand|0.2|false", "large|a|on-demand|0.3|false", "shape-2cpu-16gib|a|spot|0.05|true", "shape-2cpu-16gib|a|on-demand|0.1|false",
	})
	allocatable := types[0].Allocatable()
	same(t, "the least capacity and allocatable", []int64{types[0].Capacity.Cpu().MilliValue(), allocatable.Cpu().MilliValue()}, []int64{7000, 6500})
}

func TestTypeNamesAreValidAndUnique(t *testing.T) {
	gpu := testGroup("gpu", "4", 1, corev1.LabelArchStable, "arm64")
	gpu.Template.Capacity["nvidia.com/gpu"] = resource.MustParse("2")
	var names []string
	for _, it := range typesOf(t, nil, testGroup(strings.Repeat("long", 60), "4", 0.1), testGroup("twin", "4", 0.2, typeLabel, ""), gpu) {
		if names = append(names, it.Name); it.Name == "" || len(validation.IsValidLabelValue(it.Name)) > 0 || len(it.Offerings) != 1 {
			t.Errorf("%q has %d offerings, or is not a label value", it.Name, len(it.Offerings))
		}
	}
	if len(names) != 3 || !slices.Contains(names, "shape-4cpu-16gib-2gpu-arm64") {
		t.Errorf("got %q", names)
	}
}

func TestOnlyOneGroupOfATypeHasAGPU(t *testing.T) {
	gpu := testGroup("gpu", "4", 1, typeLabel, "n1")
	gpu.Template.Capacity["nvidia.com/gpu"], gpu.Template.Allocatable["nvidia.com/gpu"] = resource.MustParse("2"), resource.MustParse("2")
	gpus := map[float64]int64{}
	for _, class := range typesOf(t, nil, gpu, testGroup("plain", "4", 0.1, typeLabel, "n1"))[0].AllocatableOfferingsList() {
		gpus[class.Offerings[0].Price] = class.Allocatable.Name("nvidia.com/gpu", resource.DecimalSI).Value()
	}
	same(t, "GPUs by price", gpus, map[float64]int64{0.1: 0, 1: 2})
}

func TestAClaimsTypeNeverGoesMissing(t *testing.T) {
	mistyped, moved := testGroup("mistyped", "4", 0.4, typeLabel, "a"), testGroup("moved", "4", 0.5, typeLabel, "b", zoneLabel, "new")
	mistyped.Template.Capacity = nil
	claim := func(g engine.Group, labels map[string]string) karpv1.NodeClaim {
		return karpv1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{groupAnnotation: g.ID.String()}},
			Status:     karpv1.NodeClaimStatus{ProviderID: "id"},
		}
	}
	claims := []karpv1.NodeClaim{claim(mistyped, map[string]string{typeLabel: "a", zoneLabel: ""}), claim(moved, map[string]string{typeLabel: "b", zoneLabel: "old"}), claim(moved, nil)}
	same(t, "offerings", offerings(typesOf(t, claims, mistyped, moved)), []string{
		"||on-demand|0.5|false", "||on-demand|0.5|false", "a||on-demand|0.4|false", "a||on-demand|0.4|false",
		"b|old|on-demand|0.5|false", "b|new|on-demand|0.5|true", "b|old|on-demand|0.5|false",
	})
}

func TestAnOldClaimKeepsItsOfferingBesideANewOne(t *testing.T) {
	g := testGroup("g", "4", 0.4, typeLabel, "a")
	now, old := nodeLabels(&g), merged(nodeLabels(&g), map[string]string{memoryLabel: "1"})
	launched := karpv1.NodeClaimStatus{ProviderID: "id"}
	types := typesOf(t, []karpv1.NodeClaim{{ObjectMeta: metav1.ObjectMeta{Labels: now}, Status: launched}, {ObjectMeta: metav1.ObjectMeta{Labels: old}, Status: launched}}, g)
	same(t, "the old claim has an offering", types[0].Offerings.HasCompatible(scheduling.NewLabelRequirements(old)), true)
}

func TestAnAdoptedClaimAsksForNoChoice(t *testing.T) {
	g, pool := testGroup("g", "4", 1, "team", "b"), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{}
	pool.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: "team", Operator: corev1.NodeSelectorOpIn, Values: []string{"a", "b"}, MinValues: new(2)}}
	claim := claimFor(user{pool, offer{Group: &g, labels: nodeLabels(&g)}}, "machine")
	same(t, "the team", claim.Labels["team"], "b")
	same(t, "minValues is set", scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...).HasMinValues(), false)
}

func TestCreateMatchesAsTheSchedulerDoes(t *testing.T) {
	g := testGroup("g", "4", 1, "rack", "7", corev1.LabelArchStable, "amd64")
	o, it := (&provider{host: host.Real(clock.RealClock{})}).offerOf(&g), typesOf(t, nil, g)[0]
	for requirement, want := range map[[3]string]bool{
		{"team", "In", "a"}: true, {"rack", "In", "7"}: true, {"rack", "In", "8"}: false, {"rack", "NotIn", "7"}: false, {"rack", "Gt", "6"}: true,
		{corev1.LabelArchStable, "In", "arm64"}: false, {zoneLabel, "In", "a"}: false, {corev1.LabelTopologyRegion, "NotIn", "a"}: true,
		{corev1.LabelTopologyRegion, "In", "a"}: false, {karpv1.CapacityTypeLabelKey, "In", "spot"}: false, {cpuLabel, "Lt", "4"}: false,
	} {
		wanted := []karpv1.NodeSelectorRequirementWithMinValues{{Key: requirement[0], Operator: corev1.NodeSelectorOperator(requirement[1]), Values: requirement[2:]}}
		r := scheduling.NewNodeSelectorRequirementsWithMinValues(wanted...)
		scheduled := it.Requirements.Intersects(r) == nil && it.Offerings.HasCompatible(r)
		same(t, fmt.Sprint(requirement), []bool{scheduled, fitter(&karpv1.NodeClaim{Spec: karpv1.NodeClaimSpec{Requirements: wanted}}, &karpv1.NodePool{}, nil)(o)}, []bool{want, want})
	}
}

func TestTheMinimumKeepsBusyNodesFirst(t *testing.T) {
	g := testGroup("g", "4", 1)
	var claims []held
	for _, name := range []string{"own", "idle", "kept", "busy", "disrupted"} {
		m := engine.Machine{Name: name, Node: &engine.Node{Name: name}}
		if g.Machines = append(g.Machines, m); name != "own" {
			claims = append(claims, held{m, &karpv1.NodeClaim{}})
		}
	}
	claims[1].claim.Annotations = map[string]string{keptAnnotation: string(keptForMinimum)}
	claims[3].claim.StatusConditions().SetTrue(karpv1.ConditionTypeDisruptionReason)
	kept := func() []string {
		return slices.Sorted(maps.Keys(keep(offer{Group: &g}, claims, func(node string) bool { return node == "busy" || node == "disrupted" })))
	}
	for least, want := range [][]string{nil, nil, {"busy"}, {"busy", "kept"}, {"busy", "idle", "kept"}, {"busy", "idle", "kept"}} {
		g.Settings.Min = int32(least)
		same(t, fmt.Sprint("kept for a minimum of ", least), kept(), want)
	}
	g.Settings.Min, g.Paused = 0, cause.TODO("it is paused")
	same(t, "kept in a pause", kept(), []string{"busy", "disrupted", "idle", "kept"})
}

func TestClusterAutoscalersStatusCountsWhileItIsFresh(t *testing.T) {
	id, updated := testGroup("g", "4", 1).ID, time.Date(2030, 1, 1, 0, 0, 0, 5, time.UTC)
	for _, text := range []string{"nodeGroups:\n- name: MachineDeployment/ns/g\n", "NodeGroups:\n  Name:        MachineDeployment/ns/g\n"} {
		r := &rival{statuses: map[string]rivalGroups{"": parseRivalStatus(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": updated.String()}},
			Data:       map[string]string{"status": text},
		})}}
		same(t, text, []bool{r.scales(id, updated), r.scales(id, updated.Add(rivalMemory)), r.scales(testGroup("g2", "4", 1).ID, updated)}, []bool{true, false, false})
	}
}
