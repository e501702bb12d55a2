package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// profileVariable names a file for a CPU profile of scaletx-karpenter in the burst of pods.
const profileVariable = "SCALETX_BENCH_PROFILE"

func profiling() []string {
	return []string{fmt.Sprint("--enable-profiling=", os.Getenv(profileVariable) != "")}
}

var (
	requestTotal = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(\w+)".*subresource="(\w*)",verb="(\w+)".*\} (\S+)$`)
	cpuTotal     = regexp.MustCompile(`(?m)^process_(cpu_seconds)()_(total) (\S+)$`)
)

// work returns an API server's processor time, and its requests by resource and verb.
func work(b testing.TB, plane *rig.Plane) map[string]float64 {
	text, err := kubernetes.NewForConfigOrDie(plane.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	check(b, err)
	totals := map[string]float64{}
	for _, m := range append(requestTotal.FindAllStringSubmatch(string(text), -1), cpuTotal.FindStringSubmatch(string(text))) {
		n, _ := strconv.ParseFloat(m[4], 64)
		totals[strings.TrimSuffix(m[1]+"/"+m[2], "/")+" "+m[3]] += n
	}
	return totals
}

// profile logs what both API servers do until stop is called. It also profiles k, unless that is nil, for the first 30 s.
func profile(b testing.TB, c *rig.Cluster, k *rig.Autoscaler) (stop func()) {
	path, done := os.Getenv(profileVariable), make(chan error, 1)
	if path == "" {
		return func() {}
	}
	planes := []*rig.Plane{c.Management, c.Workload}
	before := []map[string]float64{work(b, c.Management), work(b, c.Workload)}
	began, cpu := time.Now(), rig.CPUByProgram()
	go func() {
		defer close(done)
		if k != nil {
			text, err := rig.Fetch(b.Context(), strings.TrimSuffix(k.Metrics, "metrics")+"debug/pprof/profile?seconds=30")
			done <- cmp.Or(err, os.WriteFile(path, []byte(text), 0o600))
		}
	}()
	return func() {
		logCPU(b, cpu)
		for i, plane := range planes {
			totals, line := work(b, plane), []string{"management", "workload"}[i]
			for _, key := range slices.Sorted(maps.Keys(totals)) {
				if n := totals[key] - before[i][key]; n >= 10 {
					line += fmt.Sprintf(", %s %.0f", key, n)
				}
			}
			b.Log(line)
		}
		logMilestones(b, c, began)
		check(b, <-done)
	}
}

// logCPU logs each program's processor time since before.
func logCPU(b testing.TB, before map[string]time.Duration) {
	after, line := rig.CPUByProgram(), "processor time"
	var total time.Duration
	for _, name := range slices.Sorted(maps.Keys(after)) {
		spent := after[name] - before[name]
		if total += spent; spent > 200*time.Millisecond {
			line += ", " + name + " " + seconds(spent)
		}
	}
	b.Log(line + ", in all " + seconds(total))
}

// logMilestones logs when the first, the middle and the last object reached each stage, by their own timestamps.
func logMilestones(b testing.TB, c *rig.Cluster, began time.Time) {
	var pods corev1.PodList
	var nodes corev1.NodeList
	var claims karpv1.NodeClaimList
	machines := metav1.PartialObjectMetadataList{}
	machines.SetGroupVersionKind(c.Object("Machine", "").GetObjectKind().GroupVersionKind())
	check(b, errors.Join(c.Workload.Client.List(b.Context(), &pods), c.Workload.Client.List(b.Context(), &nodes), c.Management.Client.List(b.Context(), &machines)))
	if err := c.Workload.Client.List(b.Context(), &claims); !meta.IsNoMatchError(err) {
		check(b, err)
	}
	stages := map[string][]float64{}
	reached := func(stage string, at metav1.Time) { stages[stage] = append(stages[stage], at.Sub(began).Seconds()+0.5) }
	for _, pod := range pods.Items {
		reached("pod made", pod.CreationTimestamp)
		if started := pod.Status.StartTime; started != nil { // No pod starts on a light Node.
			reached("pod started", *started)
		}
	}
	for _, claim := range claims.Items {
		reached("claim made", claim.CreationTimestamp)
		for _, stage := range []string{karpv1.ConditionTypeLaunched, karpv1.ConditionTypeRegistered} {
			if condition := claim.StatusConditions().Get(stage); condition.IsTrue() {
				reached("claim "+strings.ToLower(stage), condition.LastTransitionTime)
			}
		}
	}
	for _, m := range machines.Items {
		reached("Machine made", m.CreationTimestamp)
	}
	for _, n := range nodes.Items {
		reached("Node made", n.CreationTimestamp)
	}
	line := "seconds to the first, middle and last"
	for _, stage := range []string{"pod made", "claim made", "Machine made", "Node made", "claim launched", "claim registered", "pod started"} {
		if times := slices.Sorted(slices.Values(stages[stage])); len(times) > 0 {
			line += fmt.Sprintf(", %s %.0f/%.0f/%.0f", stage, times[0], times[len(times)/2], times[len(times)-1])
		}
	}
	b.Log(line)
}
