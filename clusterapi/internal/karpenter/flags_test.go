package karpenter

import (
	"errors"
	"flag"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/karpenter/pkg/apis"
)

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
