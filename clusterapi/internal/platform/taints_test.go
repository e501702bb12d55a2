package platform_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestOnlyTaintsThatThePlatformPutsBackAreEnforced(t *testing.T) {
	template := platformtest.Group(t, machineapi.MachineSet, platformtest.Object(t, `
metadata: {annotations: {`+nodetemplate.CapacityPrefix+`taints: "annotated:NoExecute"}}
spec: {template: {spec: {taints: [
  {key: plain, effect: NoExecute}, {key: always, effect: NoExecute, propagation: Always}, {key: once, effect: NoExecute, propagation: OnInitialization}]}}}`)).Template(nil, "")
	want := []corev1.Taint{{Key: "plain", Effect: "NoExecute"}, {Key: "always", Effect: "NoExecute"}}
	if diff := cmp.Diff(want, template.EnforcedTaints); diff != "" || len(template.Taints) != 4 {
		t.Errorf("the taints are %v, and of those enforced (-want +got):\n%s", template.Taints, diff)
	}
}
