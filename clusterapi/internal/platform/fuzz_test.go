package platform

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// annotated returns a group that has good settings, but for these annotations.
func annotated(t *testing.T, pairs ...string) *Scalable {
	t.Helper()
	annotations := map[string]string{minKey: "1", maxKey: "5", capacityKey + "cpu": "4", capacityKey + "memory": "16Gi"}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[pair[0]] = pair[1]
	}
	u := object(t, "metadata: {namespace: ns, name: workers, uid: 0b1c2d3e}\nspec: {template: {spec: {version: v1.36.0}}}")
	u.SetAnnotations(annotations)
	return testClient(t).parseScalable(machineapi.MachineSet, u)
}

func FuzzAnnotations(f *testing.F) {
	r := &annotationReader{}
	parseDescription(r, wireTemplate{})
	keys := slices.Concat(r.known, []string{
		minKey, maxKey, wellknown.RecoveryAnnotation, wellknown.LedgerAnnotation, scaleDownAnnotation, ignoreOwnerAnnotation, wellknown.Prefix + "join-timeout",
		clusterAPIGroup + optionsKey + "scaledownutilizationthreshold", clusterAPIGroup + optionsKey + "maxnodeprovisiontime",
	})
	for i := range keys {
		for _, value := range []string{"", " 3\n", "-1", "NaN", "2147483648", "16Gi", "1e400", "1e-999999999", "10m", "a=b,c=", "a=b:NoSchedule"} {
			f.Add(uint8(i), value)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		key := keys[int(which)%len(keys)]
		g := annotated(t, capacityKey+"gpu-type", "nvidia.com/gpu", capacityKey+"gpu-count", "1", key, value)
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
		if g.unusable != "" && key != wellknown.LedgerAnnotation {
			t.Errorf("open transactions cannot finish: %s", g.unusable)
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

func wantValidNode(t *testing.T, node Template) {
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

// Whatever is stored, one write takes in a Node, and none follows.
func FuzzLearned(f *testing.F) {
	for _, seed := range []string{"", "{", "null", storedLearned, `{"version":2}`, strings.Replace(storedLearned, `"version":1`, `"version":0`, 1)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := annotated(t, wellknown.LearnedAnnotation, text)
		if g.unusable != "" || len(g.Settings.Problems) > 0 {
			t.Fatalf("the record harms the group: %+v", g)
		}
		record := learnFromOneNode(g)
		if record == "" {
			return
		}
		if parseLearned(text).Version > learnedVersion {
			t.Fatalf("a newer record is overwritten with %s", record)
		}
		g = annotated(t, wellknown.LearnedAnnotation, record)
		if again := learnFromOneNode(g); again != "" || parseLearned(record).Source != g.fingerprint {
			t.Fatalf("%s is followed by %q", record, again)
		}
	})
}

func learnFromOneNode(g *Scalable) string {
	return GroupObjects{Group: g, Machines: []*Machine{{State: planner.Machine{Created: storedTime.AddDate(0, 0, 1)}}}}.Learn(func(*Machine) (Sample, bool) {
		n := &corev1.Node{}
		n.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("3900m"), "memory": resource.MustParse("15Gi")}
		n.Labels = map[string]string{corev1.LabelArchStable: "arm64", corev1.LabelTopologyZone: "a"}
		return Sample{NodeTraits: TraitsOf(n)}, true
	})
}

func FuzzEnrolment(f *testing.F) {
	for _, seed := range []string{"", "{", "null", storedEnrolment, `{"version":2,"uid":"0b1c2d3e"}`, `{"version":1,"uid":"0b1c2d3e","since":7}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		state, _ := GroupObjects{Group: annotated(t, wellknown.EnrolledAnnotation, text)}.State(time.Time{})
		// A record that is read in part would have no line, and hand older Machines to claims.
		var whole enrolment
		own := json.Unmarshal([]byte(text), &whole) == nil && whole.Version == 1 && whole.UID == "0b1c2d3e"
		if state.Enrolled != own || own && !cmp.Equal(state.SinceEnrolment, whole.Since) || state.Unusable.Holds() {
			t.Fatalf("got %+v", state)
		}
	})
}

func FuzzClasses(f *testing.F) {
	for _, seed := range []string{
		"", "[~]", "- {class: quota, any: [Out  OF cores]}", "- {class: Error, all: [a, b]}\n---\n- {class: Waiting, any: [c]}",
		"- {class: Quota, any: ['']}", "- &a {class: Quota, any: [x]}\n- *a", "- {class: Timeout, any: [x]}", "class: Quota",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		classes, err := ParseClasses([]byte(text))
		if err != nil && len(classes.rules) > 0 {
			t.Fatalf("the refusal %q comes with rules", err)
		}
		for i, rule := range classes.rules {
			if !slices.Contains(ruleClasses, rule.Class) || rule.matches("") {
				t.Fatalf("the rule %+v has no class, or matches everything", rule)
			}
			message := strings.Join(slices.Concat(rule.Any, rule.All), "\n")
			if got := classes.classify([]cloudError{{message: message}}); got.rank > i && len(message) < 32<<10 {
				t.Fatalf("the rule %+v misses its own text: %+v", rule, got)
			}
		}
	})
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"", "MachineDeployment/ns/a", "MachinePool/ns/a.b", "MachineSet//a", "MachineSet/ns/a/b", "Machine/ns/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := machineapi.ParseID(text)
		if err == nil && (id.String() != text || id.Namespace == "" || id.Name == "" || !slices.Contains([]machineapi.Kind{machineapi.MachineDeployment, machineapi.MachineSet, machineapi.MachinePool}, id.Kind)) {
			t.Fatalf("got %+v", id)
		}
		if err != nil && (id != machineapi.ID{} || len(err.Error()) > 1<<10) {
			t.Fatalf("the refusal %q comes with %+v", err, id)
		}
		if want := (machineapi.ID{Kind: machineapi.MachineSet, Namespace: "ns", Name: text}); len(validation.IsDNS1123Subdomain(text)) == 0 {
			if got, err := machineapi.ParseID(want.String()); got != want {
				t.Fatalf("%s is read as %+v, %v", want, got, err)
			}
		}
	})
}

func FuzzProviderKey(f *testing.F) {
	for _, seed := range []string{"", "aws:///us-east-1a/i-0ab", "azure:///subscriptions/S/virtualMachines/0", "openstack:///0b1c ", "metal3://ns/host/m", "\xff/İ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		upper := strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return unicode.ToUpper(r)
		}, id)
		for _, same := range []string{upper, strings.ReplaceAll(id, "/", "//"), " " + id + "\n"} {
			if ProviderKey(same) != ProviderKey(id) {
				t.Errorf("%q has another key", same)
			}
		}
		for _, other := range [][2]string{{"a/" + id, "b/" + id}, {id + "/0", id + "/1"}, {id + "a/b", id + "ab"}} {
			if ProviderKey(other[0]) == ProviderKey(other[1]) {
				t.Errorf("%q share a key", other)
			}
		}
	})
}
