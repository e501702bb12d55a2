package platform_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/kubermatic"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/openshift"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestAPIIsDetectedOrChosen(t *testing.T) {
	serve := func(name string, versions ...string) metav1.APIGroup {
		g := metav1.APIGroup{Name: name, PreferredVersion: metav1.GroupVersionForDiscovery{Version: versions[0]}}
		for _, v := range versions {
			g.Versions = append(g.Versions, metav1.GroupVersionForDiscovery{Version: v})
		}
		return g
	}
	capi, openShift := serve(clusterapi.APIGroup, "v1beta2", "v1beta1"), serve(openshift.APIGroup, "v1", "v1beta1")
	for _, tc := range []struct {
		served []metav1.APIGroup
		choice machineapi.Choice
		want   string
	}{
		{[]metav1.APIGroup{serve("apps", "v1"), serve(kubermatic.APIGroup, "v1alpha1")}, machineapi.Choice{}, "cluster.k8s.io/v1alpha1"},
		{[]metav1.APIGroup{openShift}, machineapi.Choice{}, "machine.openshift.io/v1beta1"},
		{[]metav1.APIGroup{capi, openShift}, machineapi.Choice{}, "set CAPI_GROUP to one of cluster.x-k8s.io, machine.openshift.io"},
		{[]metav1.APIGroup{capi, openShift}, machineapi.Choice{Group: clusterapi.APIGroup, Version: "v1beta1"}, "cluster.x-k8s.io/v1beta1"},
		{[]metav1.APIGroup{capi}, machineapi.Choice{Group: "typo"}, `does not serve the API group "typo"`},
		{nil, machineapi.Choice{}, "serves none of the machine APIs"},
	} {
		api, err := platform.CompleteChoice(tc.choice, supported.Platforms(), tc.served)
		got := api.Group + "/" + api.Version
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
