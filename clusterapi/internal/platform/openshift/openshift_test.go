package openshift_test

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/openshift"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func machine(t *testing.T, manifest string) *platform.Machine {
	t.Helper()
	return platformtest.Machine(t, openshift.APIGroup, manifest)
}

func TestFailureOfEachProvider(t *testing.T) { platformtest.CheckFixtures(t, openshift.New()) }

func TestMarksAndPauses(t *testing.T) {
	for _, tc := range []struct {
		manifest       string
		marked, paused bool
	}{
		{`metadata: {annotations: {machine.openshift.io/cluster-api-delete-machine: x}}`, true, false},
		{`status: {authoritativeAPI: Migrating}`, false, true},
	} {
		if m := machine(t, tc.manifest).State; m.HasDeleteMark != tc.marked || m.Paused != tc.paused {
			t.Errorf("%s: got %+v", tc.manifest, m)
		}
	}
}

func TestWhatExemptsAMachineFromRecovery(t *testing.T) {
	for _, tc := range []struct{ manifest, want string }{
		{"metadata: {labels: {machine.openshift.io/cluster-api-machine-role: master}}", "control plane"},
	} {
		if got := machine(t, tc.manifest).State.Exempt.String(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.manifest, got, tc.want)
		}
	}
}

// The rig follows the advice for Flux. Another tool may apply on the client side, which deletes the field whoever else owns it.
func TestHandoverFromAnotherToolLeavesReplicasIn(t *testing.T) {
	const says, omits = "leave replicas in", "take replicas out"
	g := handover.Group{ID: machineapi.ID{Kind: machineapi.MachineSet, Namespace: "ns", Name: "g"}, Replicas: 3, Manager: "argocd-controller"}
	if got := openshift.New().HandoverAdvice(g); !strings.Contains(got, says) || strings.Contains(got, omits) {
		t.Errorf("got %q; want it with %q, and without %q", got, says, omits)
	}
}

func TestOpenShiftsOwnCapacityKeys(t *testing.T) {
	s := platformtest.Parser(t, openshift.APIGroup).Scalable(machineapi.MachineSet, platformtest.Object(t, `
metadata: {annotations: {machine.openshift.io/vCPU: "4", machine.openshift.io/memoryMb: "16384", machine.openshift.io/GPU: "0",
  machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "3"}}
spec: {template: {spec: {metadata: {labels: {team: a}}, taints: [{key: k, effect: NoSchedule}]}}}`), nil)
	template := s.Template(nil, "")
	if c := template.Capacity; c.Cpu().String() != "4" || c.Memory().String() != "16Gi" || len(c) != 3 || s.Settings.Max != 3 || template.Labels["team"] != "a" || len(template.Taints) != 1 {
		t.Errorf("got %+v", s)
	}
}
