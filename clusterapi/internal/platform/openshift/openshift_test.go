package openshift_test

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/openshift"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func machine(t *testing.T, manifest string) *platform.Machine {
	t.Helper()
	return platformtest.Machine(t, openshift.APIGroup, manifest)
}

// falseCondition returns a status that has one.
func falseCondition(kind, reason, message string) string {
	return `{conditions: [{type: ` + kind + `, status: "False", reason: ` + reason + `, message: "` + message + `"}]}`
}

// Each case is where a provider puts its error, in the shape that its source gives.
func TestFailureOfEachProvider(t *testing.T) {
	for name, tc := range map[string]struct {
		status string
		want   txn.Class
	}{
		"OpenShift 4xx":     {`{phase: Failed, errorReason: InvalidConfiguration, errorMessage: "more vCPU capacity than your current vCPU limit"}`, txn.Quota},
		"OpenShift 5xx":     {`{providerStatus: ` + falseCondition("MachineCreation", "MachineCreationFailed", "InsufficientInstanceCapacity") + `}`, txn.Capacity},
		"OpenShift new":     {falseCondition("InstanceExists", "InstanceNotCreated", ""), ""},
		"OpenShift awaited": {`{providerStatus: {instanceId: i-1}, conditions: [{type: InstanceExists, status: Unknown, message: "requeue in: 20s"}]}`, txn.Vanished},
		"OpenShift outage":  {`{providerStatus: {instanceId: i-1}, conditions: [{type: InstanceExists, status: Unknown, message: "503"}]}`, ""},
		"OpenShift pending": {`{providerStatus: {instanceId: i-1}, addresses: [{address: 192.0.2.1}], conditions: [{type: InstanceExists, status: "False"}]}`, ""},
		"OpenShift ended":   {`{phase: Failed, errorMessage: Instance i-1 is in a terminated state}`, txn.Vanished},
		"OpenShift metal":   {`{phase: Provisioning, errorReason: InsufficientResources}`, ""},
	} {
		if got := machine(t, "status: "+tc.status).State.Fault; got.Class != tc.want {
			t.Errorf("%s: got %+v, want the class %q", name, got, tc.want)
		}
	}
}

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
