package coreflags

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const loopbackKubeconfig = `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]}`

func TestEachProviderChoosesItsGroups(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(loopbackKubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CAPI_GROUP", "cluster.x-k8s.io")
	t.Setenv("CAPI_VERSION", "v1beta2")
	const discovery = " --node-group-auto-discovery=clusterapi:namespace=openshift-cluster-api"
	clusterAPI, machineAPI := machineapi.Choice{Group: "cluster.x-k8s.io", Version: "v1beta2"}, machineapi.Choice{Group: "machine.openshift.io"}
	for name, tc := range map[string]struct {
		args, disable   string
		api             machineapi.Choice
		namespace, logs string
	}{
		"in-tree":                       {"--cloud-provider=clusterapi" + discovery, "", clusterAPI, "openshift-cluster-api", ""},
		"a sidecar with no such flag":   {discovery, "true", clusterAPI, "openshift-cluster-api", ""},
		"OpenShift without Cluster API": {"--cloud-provider=openshift", "true", machineAPI, "openshift-machine-api", ""},
		"OpenShift with Cluster API":    {"--cloud-provider=openshift" + discovery, "", machineAPI, "openshift-machine-api", "does not scale Cluster API's groups"},
		"OpenShift with neither":        {"--cloud-provider=openshift", "", machineAPI, "openshift-machine-api", "does not scale Cluster API's groups"},
		"OpenShift with both":           {"--cloud-provider=openshift" + discovery, "true", machineAPI, "openshift-machine-api", "--node-group-auto-discovery is ignored"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OPENSHIFT_CLUSTERAPI_DISABLE", tc.disable)
			s, err := Parse(append(strings.Fields(tc.args), "--kubeconfig="+path)).Settings()
			if err != nil {
				t.Fatal(err)
			}
			var log string
			config, err := s.EngineConfig(funcr.New(func(_, line string) { log += line }, funcr.Options{}))
			if err != nil {
				t.Fatal(err)
			}
			if config.API != tc.api || len(config.Selectors) != 1 || config.Selectors[0].Namespace != tc.namespace {
				t.Errorf("got %+v and %+v, want %+v in %s", config.API, config.Selectors, tc.api, tc.namespace)
			}
			if !strings.Contains(log, tc.logs) || tc.logs == "" && log != "" {
				t.Errorf("the log has %q, want %q", log, tc.logs)
			}
		})
	}
}
