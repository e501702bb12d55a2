package kubermatic_test

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/kubermatic"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func machine(t *testing.T, manifest string) *platform.Machine {
	t.Helper()
	return platformtest.Machine(t, kubermatic.APIGroup, manifest)
}

func TestFailureOfEachProvider(t *testing.T) { platformtest.CheckFixtures(t, kubermatic.New()) }

func TestMarksAndPauses(t *testing.T) {
	for _, tc := range []struct {
		manifest       string
		marked, paused bool
	}{
		{`metadata: {annotations: {cluster.k8s.io/delete-machine: ""}}`, false, false},
		{`metadata: {annotations: {machine-controller.kubermatic.io/initializers: x}}`, false, true},
	} {
		if m := machine(t, tc.manifest).State; m.HasDeleteMark != tc.marked || m.Paused != tc.paused {
			t.Errorf("%s: got %+v", tc.manifest, m)
		}
	}
}

func TestWhatExemptsAMachineFromRecovery(t *testing.T) {
	for _, tc := range []struct{ manifest, want string }{
		{"status: {}", ""},
		{"metadata: {annotations: {scaletx.dev/recovery: 'no thanks'}}", wellknown.RecoveryAnnotation},
	} {
		if got := machine(t, tc.manifest).State.Exempt.String(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.manifest, got, tc.want)
		}
	}
}

// The rig follows the advice for Flux. Another tool may apply on the client side, which deletes the field whoever else owns it.
func TestHandoverFromAnotherToolLeavesReplicasIn(t *testing.T) {
	const says, omits = "leave replicas in", "take replicas out"
	g := handover.Group{ID: machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: "ns", Name: "g"}, Replicas: 3, Manager: "helm"}
	if got := kubermatic.New().HandoverAdvice(g); !strings.Contains(got, says) || strings.Contains(got, omits) {
		t.Errorf("got %q; want it with %q, and without %q", got, says, omits)
	}
}
