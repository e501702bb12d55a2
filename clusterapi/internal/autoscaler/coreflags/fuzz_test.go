package coreflags

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The input has one argument on each line.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		"", "--kubeconfig", "--v=4 --cloud-provider aws --cloud_provider=clusterapi --kubeconfig /w -- --cloud-config=kept",
		"--clusterapi-cloud-config-authoritative --cloud-config --kubeconfig --kube-client-burst 7 --max-node-provision-time=20m",
		"--node-group-auto-discovery clusterapi:namespace=a --kubeconfig -- --cloud-config=/m",
		"--kube-client-qps=7.5", "--kube-client-qps=-1", "--kube-client-qps=NaN",
	} {
		f.Add(strings.ReplaceAll(seed, " ", "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		args := strings.Split(text, "\n")
		line := Parse(args)
		rest := args
		for _, arg := range line.Passed {
			i := slices.Index(rest, arg)
			if i < 0 {
				t.Fatalf("%q is made up, or out of order, in %q", arg, line.Passed)
			}
			rest = rest[i+1:]
		}
		stock, consumed := Parse(line.Passed), 0
		for _, name := range consumedFlags {
			if consumed += len(line.values[name]); len(stock.values[name]) > 0 {
				t.Fatalf("the stock binary still gets --%s in %q", name, line.Passed)
			}
		}
		if dropped := len(args) - len(line.Passed); dropped < consumed || dropped > 2*consumed {
			t.Fatalf("%d arguments are dropped for %d flags of ours", dropped, consumed)
		}
		for _, name := range sharedFlags {
			if !slices.Equal(stock.values[name], line.values[name]) {
				t.Fatalf("--%s is %q for us and %q for the stock binary", name, line.values[name], stock.values[name])
			}
		}
		s, err := line.Settings()
		if err != nil {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(line.values)), func(name string) bool { return strings.HasPrefix(err.Error(), "--"+name+" ") }) {
				t.Fatalf("the refusal names no flag that was given: %v", err)
			}
		} else if s.provisionTime <= 0 || s.clusters.burst < 0 || math.IsNaN(float64(s.clusters.qps)) || len(s.selectors) != len(line.values[flagDiscovery]) {
			t.Fatalf("got %+v", s)
		}
	})
}

func FuzzDiscovery(f *testing.F) {
	for _, seed := range []string{
		"", "clusterapi:", "clusterapi:namespace=a,clusterName=c,team=x", " clusterapi : example.com/a = b ,, c=", "clusterapi:a=b,a=c", "clusterapi:a!=b", "asg:tag=a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseDiscovery(text)
		if err != nil {
			return
		}
		if got.Namespace != "" && len(validation.IsDNS1123Label(got.Namespace)) > 0 {
			t.Fatalf("the namespace is %q", got.Namespace)
		}
		// A term that is lost would select the groups of other people.
		want := labels.Set{}
		_, terms, _ := strings.Cut(text, ":")
		for term := range strings.SplitSeq(terms, ",") {
			if key, value, _ := strings.Cut(term, "="); strings.TrimSpace(term) != "" {
				want[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
		}
		if got.Namespace != want["namespace"] || got.Cluster != want["clusterName"] {
			t.Fatalf("got %+v", got)
		}
		delete(want, "namespace")
		delete(want, "clusterName")
		if !got.Labels.Matches(want) {
			t.Fatalf("%s does not match %v", got.Labels, want)
		}
		for key := range want {
			without := maps.Clone(want)
			if delete(without, key); got.Labels.Matches(without) {
				t.Fatalf("%s does not ask for %q", got.Labels, key)
			}
		}
	})
}
