package karpenter

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

func testGroup(name, cpu string, labels map[string]string) *nodegroup.Group {
	return &nodegroup.Group{ID: nodegroup.ID{Name: name}, Template: machineapi.Template{
		Capacity: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}, Labels: labels,
	}}
}

func TestGroupsOfOneTypeAreItsOfferings(t *testing.T) {
	inZone := func(zone string) map[string]string {
		return map[string]string{corev1.LabelInstanceTypeStable: "large", corev1.LabelTopologyZone: zone}
	}
	types := instanceTypes(
		[]*nodegroup.Group{testGroup("a", "8", inZone("a")), testGroup("b", "7", inZone("b")), testGroup("plain", "2", nil)},
		func(g *nodegroup.Group) bool { return g.ID.Name != "b" })
	if len(types) != 2 || types[0].Name != "large" || types[1].Name != "plain" {
		t.Fatalf("got %v", types)
	}
	large := types[0]
	available := map[string]bool{}
	for _, o := range large.Offerings {
		available[o.Zone()+" "+o.CapacityType()] = o.Available
	}
	if diff := cmp.Diff(map[string]bool{"a on-demand": true, "b on-demand": false}, available); diff != "" {
		t.Errorf("offerings (-want +got):\n%s", diff)
	}
	if zones := slices.Sorted(slices.Values(large.Requirements.Get(corev1.LabelTopologyZone).Values())); !slices.Equal(zones, []string{"a", "b"}) || large.Capacity.Cpu().Value() != 7 {
		t.Errorf("got the zones %v and %s CPUs", zones, large.Capacity.Cpu())
	}
	if types[1].Requirements.Intersects(scheduling.NewLabelRequirements(map[string]string{corev1.LabelTopologyZone: "a"})) == nil {
		t.Error("a group with no zone is offered for a pool that needs one")
	}
}

func TestFlagsFallBackOnVariablesAndHelpHidesTheToken(t *testing.T) {
	t.Setenv("CLUSTER_API_URL", "https://variable.invalid")
	t.Setenv("CLUSTER_API_TOKEN", "hunter2")
	var usage strings.Builder
	f, _, err := parseFlags([]string{"--cluster-api-url=https://flag.invalid", "--launch-timeout=1m"}, &usage)
	if err != nil {
		t.Fatal(err)
	}
	if config, err := f.management(nil); err != nil || config.Host != "https://flag.invalid" || config.BearerToken != "hunter2" || f.launchTimeout != time.Minute {
		t.Errorf("got %+v, %v", f, err)
	}
	if _, _, err = parseFlags([]string{"--help"}, &usage); !errors.Is(err, flag.ErrHelp) || !strings.Contains(usage.String(), "cluster-api-token") || strings.Contains(usage.String(), "hunter2") {
		t.Errorf("got %v and the usage:\n%s", err, &usage)
	}
}

func TestEveryCRDOfTheCoreIsPrinted(t *testing.T) {
	var out strings.Builder
	if err := printCRDs(&out); err != nil {
		t.Fatal(err)
	}
	names := []string{"clusterapinodeclasses.karpenter.cluster.x-k8s.io"}
	for _, crd := range apis.CRDs {
		names = append(names, crd.Name)
	}
	for _, name := range names {
		if !strings.Contains(out.String(), "\n  name: "+name+"\n") {
			t.Errorf("%s is missing", name)
		}
	}
}
