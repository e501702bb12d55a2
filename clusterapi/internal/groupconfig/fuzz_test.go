package groupconfig_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/util/annotation"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func FuzzAnnotations(f *testing.F) {
	var conventions []nodetemplate.Conventions
	for _, p := range supported.Platforms() {
		conventions = append(conventions, p.Facts().Conventions.NodeTemplate)
	}
	r := annotation.NewReader(nil)
	nodetemplate.ReadDeclaration(r, nodetemplate.MachineTemplate{}, conventions)
	keys := slices.Concat(r.Asked(), []string{
		minKey, maxKey, wellknown.RecoveryAnnotation, wellknown.LedgerAnnotation, groupconfig.ScaleDownAnnotation, groupconfig.IgnoreOwnerAnnotation, wellknown.Prefix + "join-timeout",
		clusterapi.APIGroup + groupconfig.OptionsInfix + "scaledownutilizationthreshold", clusterapi.APIGroup + groupconfig.OptionsInfix + "maxnodeprovisiontime",
	})
	for i := range keys {
		for _, value := range []string{"", " 3\n", "-1", "NaN", "2147483648", "16Gi", "1e400", "1e-999999999", "10m", "a=b,c=", "a=b:NoSchedule"} {
			f.Add(uint8(i), value)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		key := keys[int(which)%len(keys)]
		g := platformtest.Annotated(t, capacityKey+"gpu-type", "nvidia.com/gpu", capacityKey+"gpu-count", "1", key, value)
		if required := key == capacityKey+"cpu" || key == capacityKey+"memory"; !required && g.Template(nil, "").Capacity == nil {
			t.Errorf("an optional value has cost the group its template")
		}
		s := g.Settings
		for _, problem := range s.Problems {
			if !strings.Contains(problem, key) || len(problem) > 1<<10 {
				t.Errorf("this does not name %s, or is too long for an Event: %s", key, problem)
			}
		}
		if s.Min < 0 || !s.BadBounds.Holds() && s.Min > s.Max || s.BadBounds.Holds() && key != minKey && key != maxKey {
			t.Errorf("the bounds are %d to %d, with the problem %q", s.Min, s.Max, s.BadBounds.String())
		}
		if state, _ := (platform.GroupObjects{Group: g}).State(time.Time{}); state.Unusable.Holds() && key != wellknown.LedgerAnnotation {
			t.Errorf("open transactions cannot finish: %s", state.Unusable)
		}
		if wait := s.Waits.JoinTimeout; wait != 0 && wait < planner.MinWait {
			t.Errorf("the time to join is %s", wait)
		}
		if p := s.Options.ScaleDownUtilizationThreshold; p != nil && math.IsNaN(*p) {
			t.Errorf("the threshold is %v", *p)
		}
		if key == wellknown.RecoveryAnnotation && len(s.Problems) > 0 && s.Recovery != txn.Off {
			t.Error("recovery is on, against an annotation that cannot be read")
		}
		wantValidNode(t, g.Template(nil, ""))
	})
}

func wantValidNode(t *testing.T, node nodetemplate.Template) {
	t.Helper()
	if math.IsNaN(node.HourlyPrice) || math.IsInf(node.HourlyPrice, 0) || node.HourlyPrice < 0 {
		t.Errorf("the price is %v", node.HourlyPrice)
	}
	for name, quantity := range node.Capacity {
		// The scheduler counts in an int64, and CPUs in thousandths.
		if len(validation.IsQualifiedName(string(name))) > 0 || quantity.Sign() <= 0 || quantity.AsApproximateFloat64() > math.MaxInt64/1000 {
			t.Errorf("it has %s of %q", &quantity, name)
		}
	}
	for key, value := range node.Labels {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			t.Errorf("it has the label %q=%q", key, value)
		}
	}
	for i, taint := range node.Taints {
		if len(validation.IsQualifiedName(taint.Key)) > 0 || taint.Effect == "" || slices.ContainsFunc(node.Taints[:i], func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			t.Errorf("it has the taints %v", node.Taints)
		}
	}
}
