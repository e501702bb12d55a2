package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/scaletx/scaletx/hack/rig"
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
func work(b *testing.B, plane *rig.Plane) map[string]float64 {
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
func profile(b *testing.B, c *rig.Cluster, k *rig.Autoscaler) (stop func()) {
	path, done := os.Getenv(profileVariable), make(chan error, 1)
	if path == "" {
		return func() {}
	}
	planes := []*rig.Plane{c.Management, c.Workload}
	before := []map[string]float64{work(b, c.Management), work(b, c.Workload)}
	go func() {
		defer close(done)
		if k != nil {
			text, err := rig.Fetch(b.Context(), strings.TrimSuffix(k.Metrics, "metrics")+"debug/pprof/profile?seconds=30")
			done <- cmp.Or(err, os.WriteFile(path, []byte(text), 0o600))
		}
	}()
	return func() {
		for i, plane := range planes {
			totals, line := work(b, plane), []string{"management", "workload"}[i]
			for _, key := range slices.Sorted(maps.Keys(totals)) {
				if n := totals[key] - before[i][key]; n >= 10 {
					line += fmt.Sprintf(", %s %.0f", key, n)
				}
			}
			b.Log(line)
		}
		check(b, <-done)
	}
}
