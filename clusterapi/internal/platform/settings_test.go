package platform

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

const (
	minKey = clusterAPIGroup + minSizeKey
	maxKey = clusterAPIGroup + maxSizeKey
)

func settingsWith(more map[string]string, template wireTemplate) Settings {
	annotations := map[string]string{minKey: "1", maxKey: "5", capacityKey + "cpu": "4", capacityKey + "memory": "16Gi"}
	maps.Copy(annotations, more)
	return parseSettings(clusterAPIGroup, annotations, template)
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	var template wireTemplate
	template.Spec.FailureDomain = "zone-a"
	template.Metadata.Labels = map[string]string{"node-role.kubernetes.io/worker": "", "x.node.cluster.x-k8s.io/y": "z", "stays-on-the-machine": "1"}
	got := settingsWith(map[string]string{
		maxKey:                     " 5\n",
		capacityKey + "memory":     "16384Mi ",
		capacityKey + "gpu-count":  "1",
		capacityKey + "gpu-type":   "nvidia.com/gpu",
		capacityKey + "labels":     "kubernetes.io/arch = arm64, team=,\r\n",
		capacityKey + "taints":     "a=b:NoSchedule,\n c : NoExecute",
		capacityKey + "price":      "1.5",
		"scaletx.dev/join-timeout": "20M",
		clusterAPIGroup + optionsKey + "scaledownunneededtime": "0s",
	}, template)
	want := Settings{
		Min: 1, Max: 5, HasMin: true, HasMax: true,
		Options: Options{ScaleDownUnneededTime: new(time.Duration(0))},
		Waits:   planner.Policy{JoinTimeout: 20 * time.Minute},
	}
	wantTemplate := Template{
		Capacity: corev1.ResourceList{
			"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110"), "nvidia.com/gpu": resource.MustParse("1"),
		},
		Labels: map[string]string{
			"kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": "zone-a", "team": "",
			"node-role.kubernetes.io/worker": "", "x.node.cluster.x-k8s.io/y": "z",
		},
		Taints:      []corev1.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}, {Key: "c", Effect: "NoExecute"}},
		HourlyPrice: 1.5, Priced: true,
	}
	wantTemplate.Allocatable, wantTemplate.Nominal, wantTemplate.Declared = wantTemplate.Capacity, wantTemplate.Capacity, wantTemplate.Capacity
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Settings{})) + cmp.Diff(wantTemplate, (&Scalable{description: description{Settings: got}}).Template(nil, "")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBadAnnotationIsNamedAndCostsOnlyItsOwnFeature(t *testing.T) {
	const bounds, template, nothing = "bounds", "template", "nothing"
	for _, tc := range []struct{ key, value, fix, loses string }{
		{maxKey, "ten", "whole number", bounds},
		{maxKey, "99999999999", "whole number", bounds},
		{minKey, "-1", "whole number", bounds},
		{minKey, "6", "above the maximum of 5", bounds},
		{capacityKey + "memory", "16GB", `"16Gi"`, template},
		{capacityKey + "memory", "16384", "unit seems to be missing", nothing},
		{capacityKey + "maxpods", "50", "did you mean " + capacityKey + "maxPods?", nothing},
		{capacityKey + "gpus", "1", "correct its spelling", nothing},
		{"cluster.k8s.io" + maxSizeKey, "9", "correct its spelling", nothing},
		{capacityKey + "dra-driver", "gpu.example.com", "also set " + capacityKey + "gpu-count", nothing},
		{capacityKey + "csi-driver", "ebs=25", "SCALETX_PROVIDER", nothing},
		{clusterAPIGroup + optionsKey + "maxnodestartuptime", "20", "with its unit", nothing},
		{capacityKey + "cpu", "-1", "quantity", template},
		{capacityKey + "maxPods", "1.5", "whole number", nothing},
		{capacityKey + "labels", "a=b,oops", "write oops as key=value", nothing},
		{capacityKey + "taints", "a=b:Never", "NoSchedule", nothing},
		{capacityKey + "ephemeral-disk", "50", "unit seems to be missing", nothing},
		{capacityKey + "ephemeral-disk", "", "quantity", nothing},
		{capacityKey + "gpu-count", "2", "also set", nothing},
		{capacityKey + "gpu-count", "<no value>", "whole number", nothing},
		{capacityKey + "gpu-type", "A100", "nvidia.com/gpu", nothing},
		{capacityKey + "dra-driver", "null", "gpu.nvidia.com", nothing},
		{capacityKey + "labels", "${LABELS}", "key=value", nothing},
		{minKey, "", "no minimum", nothing},
		{capacityKey + "price", "NaN", "plain number", nothing},
		{clusterAPIGroup + optionsKey + "scaledownutilizationthreshold", "50%", "from 0 to 1", nothing},
		{"scaletx.dev/join-timeout", "15", "with its unit", nothing},
	} {
		s := settingsWith(map[string]string{tc.key: tc.value}, wireTemplate{})
		if len(s.Problems) != 1 || !strings.Contains(s.Problems[0], fmt.Sprintf("%s is %q", tc.key, tc.value)) || !strings.Contains(s.Problems[0], tc.fix) {
			t.Errorf("%s=%s: got %q", tc.key, tc.value, s.Problems)
		}
		if (s.BadBounds.Holds()) != (tc.loses == bounds) || ((&Scalable{description: description{Settings: s}}).Template(nil, "").Capacity == nil) != (tc.loses == template) {
			t.Errorf("%s=%s should lose %s: got %+v", tc.key, tc.value, tc.loses, s)
		}
	}
}
