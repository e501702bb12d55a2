package coreflags

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestArgumentsAreSplitAsTheStockParserWould(t *testing.T) {
	line := Parse(strings.Fields(`--v=4 --cloud-provider aws --cloud_provider=clusterapi --kubeconfig /w --cloud-config=/m
		--clusterapi-cloud-config-authoritative --namespace kube-system --kube-client-qps=7.5 --max-node-provision-time 20m
		--node-group-auto-discovery clusterapi:namespace=a,clusterName=c,team=x --node-group-auto-discovery=clusterapi: -- --cloud-config=kept`))
	want := "--v=4 --namespace kube-system --kube-client-qps=7.5 --max-node-provision-time 20m -- --cloud-config=kept"
	if diff := cmp.Diff(strings.Fields(want), line.Passed); diff != "" {
		t.Errorf("passed on (-want +got):\n%s", diff)
	}
	if provider, _ := line.Last(CloudProvider); provider != "clusterapi" {
		t.Errorf("the provider is %q", provider)
	}
	s, err := line.Settings()
	if err != nil {
		t.Fatal(err)
	}
	if s.clusters.kubeconfig != "/w" || s.clusters.cloudConfig != "/m" || !s.clusters.authoritative || s.clusters.qps != 7.5 || s.provisionTime != 20*time.Minute || len(s.selectors) != 2 {
		t.Fatalf("got %+v", s)
	}
	if first := s.selectors[0]; first.Namespace != "a" || first.Cluster != "c" || first.Labels.String() != "team=x" || !s.selectors[1].Labels.Empty() {
		t.Errorf("got %+v", s.selectors)
	}
}

func TestBadFlagIsNamedWithItsValue(t *testing.T) {
	for arg, want := range map[string]string{
		"--kubeconfig":                                            "--kubeconfig has no value",
		"--cloud-provider=externalgrpc":                           `is "externalgrpc": write clusterapi or openshift`,
		"--kube-client-qps=fast":                                  `--kube-client-qps is "fast": write a number`,
		"--kube-client-burst=-1":                                  `--kube-client-burst is "-1"`,
		"--max-node-provision-time=15":                            `is "15": write a positive duration`,
		"--clusterapi-cloud-config-authoritative=yes":             `is "yes": write true or false`,
		"--node-group-auto-discovery=namespace=a":                 `does not start with "clusterapi:"`,
		"--node-group-auto-discovery=clusterapi:namespace":        `the term "namespace" has no value`,
		"--node-group-auto-discovery=clusterapi:namespace=Not_OK": "not the name of a namespace",
		"--node-group-auto-discovery=clusterapi:a b=c":            "a label is not valid",
	} {
		if _, err := Parse([]string{arg}).Settings(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestWaitAfterAStallOutlastsTheCoresLeaderElection(t *testing.T) {
	// The second pair is what OpenShift's operator passes.
	for args, want := range map[string]time.Duration{"": 15 * time.Second, "--leader-elect-renew-deadline=107s --leader-elect-retry-period 26s": 136 * time.Second} {
		line := Parse(strings.Fields(args))
		if s, err := line.Settings(); err != nil || s.resignTime() != want || strings.Join(line.Passed, " ") != args {
			t.Errorf("%q: got %s and %v, and the core gets %q; want %s", args, s.resignTime(), err, line.Passed, want)
		}
	}
}

func TestProvisioningRequestsFlagIsReadAndPassedOn(t *testing.T) {
	for args, want := range map[string]bool{"": false, "--enable-provisioning-requests": true, "--enable-provisioning-requests=false": false} {
		line := Parse(strings.Fields(args))
		if s, err := line.Settings(); err != nil || s.IgnoresPodsOfRequests != want || strings.Join(line.Passed, " ") != args {
			t.Errorf("%q: got %t and %v, and the core gets %q; want %t", args, s.IgnoresPodsOfRequests, err, line.Passed, want)
		}
	}
}

func TestTheChartsFiveArrangements(t *testing.T) {
	for mode, tc := range map[string]struct{ args, workload, management string }{
		"incluster-incluster":   {"", "", ""},
		"incluster-kubeconfig":  {"--cloud-config=/m", "", "/m"},
		"kubeconfig-incluster":  {"--kubeconfig=/w --clusterapi-cloud-config-authoritative", "/w", ""},
		"kubeconfig-kubeconfig": {"--kubeconfig=/w --cloud-config=/m", "/w", "/m"},
		"single-kubeconfig":     {"--kubeconfig=/w", "/w", "/w"},
	} {
		s, err := Parse(strings.Fields(tc.args)).Settings()
		if _, management := s.clusters.managementPath(); err != nil || s.clusters.kubeconfig != tc.workload || management != tc.management {
			t.Errorf("%s: got %q and %q, %v", mode, s.clusters.kubeconfig, management, err)
		}
	}
}
