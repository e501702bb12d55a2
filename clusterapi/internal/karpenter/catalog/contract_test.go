package catalog

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	karpv1alpha1 "sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
)

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// randomGroup has a price that no other index has, and labels both usual and odd.
func randomGroup(r *rand.Rand, index int) engine.Group {
	g := fixture.Group(fmt.Sprint("g", index), pick(r, "2", "4"), float64(index+1))
	t := &g.Template
	for _, label := range [][]string{
		{typeLabel, "large", ""}, {corev1.LabelInstanceType, "old"}, {zoneLabel, "a", "b"}, {corev1.LabelFailureDomainBetaZone, "c"},
		{karpv1.CapacityTypeLabelKey, "spot", "reserved", "ON_DEMAND", "preemptible", ""}, {corev1.LabelArchStable, "amd64", "a-b-c-d-e-f"},
		{corev1.LabelHostname, "h"}, {karpv1.NodePoolLabelKey, "other"}, {reservationLabel, "mine"}, {"tier", "web", "db"},
	} {
		if r.IntN(2) == 0 {
			t.Labels[label[0]] = pick(r, label[1:]...)
		}
	}
	t.Capacity = maps.Clone(t.Capacity)
	t.Allocatable[corev1.ResourceMemory] = *resource.NewQuantity(8<<30+r.Int64N(4<<30), resource.BinarySI)
	for _, extra := range []string{"hugepages-2Mi=2Gi", "hugepages-1Gi=1Gi", "nvidia.com/gpu=2"} {
		if name, amount, _ := strings.Cut(extra, "="); r.IntN(2) == 0 {
			t.Capacity[corev1.ResourceName(name)], t.Allocatable[corev1.ResourceName(name)] = resource.MustParse(amount), resource.MustParse(amount)
		}
	}
	return g
}

// The checks are the core's own functions, called as it calls them.
func TestCoreSeesEachGroupAsItIs(t *testing.T) {
	pool := &karpv1.NodePool{}
	pool.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: "tier", Operator: corev1.NodeSelectorOpIn, Values: []string{"web", "db"}}}
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		var groups []Group
		for i := range 1 + r.IntN(5) {
			groups = append(groups, groupOf(randomGroup(r, i)))
		}
		disambiguateInstanceTypes(groups)
		types := typeBuilder{pool: pool, available: func(Group) bool { return true }}.build(groups, nil)
		reservations := provisioning.NewReservationManager(map[string][]*cloudprovider.InstanceType{"pool": types})
		for _, it := range types {
			if len(validation.IsValidLabelValue(it.Name)) > 0 || it.Requirements.Has(corev1.LabelHostname) || it.Requirements.Has(karpv1.NodePoolLabelKey) {
				t.Fatalf("seed %d: the type %q has %s", seed, it.Name, it.Requirements)
			}
			if zoned := slices.ContainsFunc(groups, func(g Group) bool { return g.NodeLabels[zoneLabel] != "" }); zoned && it.Requirements.Has(zoneLabel) && it.Requirements.Get(zoneLabel).Has("") {
				t.Fatalf("seed %d: pods could spread to the empty zone of %s", seed, it.Name)
			}
			if price := it.Offerings.Available().WorstLaunchPrice(PoolRequirements(pool)); price == math.MaxFloat64 {
				t.Fatalf("seed %d: %s has no price", seed, it.Name)
			}
			for _, sized := range it.AllocatableOfferingsList() {
				for _, offering := range sized.Offerings {
					i := int(offering.Price) - 1
					if offering.CapacityType() == karpv1.CapacityTypeReserved {
						i = slices.IndexFunc(groups, func(g Group) bool { return g.NodeLabels[reservationLabel] == offering.ReservationID() })
					}
					g := groups[i]
					fixture.Equal(t, fmt.Sprint("seed ", seed, ": the allocatable"), sized.Allocatable, g.Template.Allocatable)
					fixture.Equal(t, fmt.Sprint("seed ", seed, ": the place"), [2]string{offering.Zone(), offering.CapacityType()}, [2]string{g.NodeLabels[zoneLabel], g.NodeLabels[karpv1.CapacityTypeLabelKey]})
					for _, tier := range []string{"web", "db"} {
						fits := scheduling.NewLabelRequirements(map[string]string{"tier": tier}).IsCompatible(offering.Requirements, scheduling.AllowUndefinedWellKnownLabels)
						fixture.Equal(t, fmt.Sprint("seed ", seed, ": it has the tier ", tier), fits, !g.HasLabel("tier") || g.NodeLabels["tier"] == tier)
					}
					if g.isReserved() {
						fixture.Equal(t, fmt.Sprint("seed ", seed, ": the reserved nodes"), reservations.RemainingCapacity(offering), 10)
					}
				}
			}
		}
	}
}

func launchedIn(g engine.Group) karpv1.NodeClaim {
	return karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Labels: NodeLabels(&g), Annotations: map[string]string{nodeclaim.GroupAnnotation: g.ID.String()}},
		Status:     karpv1.NodeClaimStatus{ProviderID: "id"},
	}
}

func TestOnlyKnownPricesMakeAReplacementCheaper(t *testing.T) {
	group := func(name, cpu, memory string, price float64) engine.Group {
		g := fixture.Group(name, cpu, price, typeLabel, name)
		if g.Template.Nominal[corev1.ResourceMemory] = resource.MustParse(memory); price == 0 {
			g.Template.HourlyPrice, g.Template.Priced = nodetemplate.EstimatePrice(g.Template.Nominal), false
		}
		return g
	}
	for name, tc := range map[string]struct {
		from, to engine.Group
		cheaper  bool
	}{
		"both priced":             {group("a", "8", "32Gi", 1), group("b", "8", "32Gi", 0.9), true},
		"neither":                 {group("a", "64", "256Gi", 0), group("b", "2", "4Gi", 0), false},
		"only the new one":        {group("a", "64", "256Gi", 0), group("b", "2", "4Gi", 0.01), false},
		"only the old one":        {group("a", "8", "32Gi", 9), group("b", "8", "16Gi", 0), false},
		"the old one, far larger": {group("a", "8", "32Gi", 0.01), group("b", "4", "16Gi", 0), true},
	} {
		types := typesOf(t, []karpv1.NodeClaim{launchedIn(tc.from)}, tc.from, tc.to)
		running, _ := types[0].OfferingPrice("", karpv1.CapacityTypeOnDemand)
		fixture.Equal(t, name, types[1].Offerings.Available().WorstLaunchPrice(scheduling.NewRequirements()) < running, tc.cheaper)
	}
}

func TestNodeOfADearerGroupInTheSamePlaceHasItsOwnPrice(t *testing.T) {
	cheap, dear := fixture.Group("cheap", "4", 0.1, typeLabel, "large"), fixture.Group("dear", "4", 1, typeLabel, "large")
	it := typesOf(t, []karpv1.NodeClaim{launchedIn(dear)}, cheap, dear)[0]
	running, _ := it.OfferingPrice("", karpv1.CapacityTypeOnDemand)
	fixture.Equal(t, "the price of the node, of a new one, and in the metrics",
		[]float64{running, it.Offerings.Available().WorstLaunchPrice(scheduling.NewRequirements()), it.Offerings[len(it.Offerings)-1].Price}, []float64{1, 0.1, 1})
}

func TestOverlayWithAnOddNumberIsSkipped(t *testing.T) {
	overlays := []karpv1alpha1.NodeOverlay{{Spec: karpv1alpha1.NodeOverlaySpec{Price: new(strings.Repeat("9", 400))}}, {Spec: karpv1alpha1.NodeOverlaySpec{PriceAdjustment: new("-50%")}}}
	g := groupOf(fixture.Group("g", "4", 1)).withOverlays(overlays, &karpv1.NodePool{})
	fixture.Equal(t, "the price", g.Template.HourlyPrice, 0.5)
}

func groupOf(g engine.Group) Group { return Group{Group: &g, NodeLabels: NodeLabels(&g)} }

func TestNoNodeIsReplacedByItsLike(t *testing.T) {
	free, unpriced := fixture.Group("free", "16", 0), fixture.Group("unpriced", "4", 0.2)
	free.Template.Nominal[corev1.ResourceMemory], unpriced.Template.Priced = resource.MustParse("64Gi"), false
	reserved := fixture.Group("reserved", "4", 5, karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeReserved)
	groups := []Group{groupOf(free), groupOf(unpriced), groupOf(reserved)}
	for _, g := range groups {
		fixture.Equal(t, g.ID.Name+" costs less new than running", g.launchPrice(groups) < g.runningPrice(), false)
	}
	fixture.Equal(t, "what giving up a reserved node saves", groups[2].runningPrice(), 0)
}

func TestEachOfManyRacksStaysAvailable(t *testing.T) {
	pool := &karpv1.NodePool{}
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements, karpv1.NodeSelectorRequirementWithMinValues{Key: "rack", Operator: corev1.NodeSelectorOpIn, Values: strings.Fields("1 2 3 4 5 6 7")})
	groups := []Group{groupOf(fixture.Group("a", "4", 1, typeLabel, "large", "rack", "6")), groupOf(fixture.Group("b", "4", 2, typeLabel, "large", "rack", "7"))}
	fixture.Equal(t, "the offerings", len(typeBuilder{pool: pool, available: func(Group) bool { return true }}.build(groups, nil)[0].Offerings.Available()), 2)
}
