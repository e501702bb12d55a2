package platform_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestMalformedObjectsAreLeftAlone(t *testing.T) {
	if m := platformtest.Machine(t, clusterapi.APIGroup, "status: {conditions: 7}").State; !m.Joined || !m.Paused {
		t.Errorf("got %+v", m)
	}
	if g, _ := (platform.GroupObjects{Group: platformtest.Group(t, machineapi.MachineSet, platformtest.Object(t, "spec: {replicas: many}"))}).State(time.Time{}); !strings.Contains(g.Unusable.String(), "malformed") {
		t.Errorf("got %+v", g)
	}
}

func TestLedgerCopiedFromAnotherObjectIsNotOurs(t *testing.T) {
	const ledger = `'{"version":1,"owner":"MachineDeployment/ns/a","shrink":{"id":"x"}}'`
	u := platformtest.Object(t, "metadata: {namespace: ns, name: a, annotations: {scaletx.dev/ledger: "+ledger+"}}")
	for kind, want := range map[machineapi.Kind]bool{machineapi.MachineDeployment: true, machineapi.MachineSet: false} {
		if got := platformtest.Group(t, kind, u).Ledger().Busy(); got != want {
			t.Errorf("%s: busy is %t", kind, got)
		}
	}
}

func TestConventionsHoldOnEveryPlatform(t *testing.T) {
	for _, p := range supported.Platforms() {
		apiGroup := p.Facts().APIGroup
		u := platformtest.Object(t, `metadata: {annotations: {cluster.x-k8s.io/paused: "", cluster.x-k8s.io/skip-remediation: "", machine.openshift.io/vCPU: "4"}}`)
		parser := platformtest.Parser(t, apiGroup)
		if m := parser.Machine(u).State; !m.Paused || !strings.Contains(m.Exempt.String(), "skip-remediation") {
			t.Errorf("%s: the Machine is %+v", apiGroup, m)
		}
		g := parser.Scalable(machineapi.MachineSet, u, nil)
		state, _ := platform.GroupObjects{Group: g}.State(time.Time{})
		if cpu := g.Template(nil, "").Declared[corev1.ResourceCPU]; !state.Paused.Holds() || cpu.Value() != 4 {
			t.Errorf("%s: the group has %s CPUs, and is %+v", apiGroup, &cpu, state)
		}
	}
}
