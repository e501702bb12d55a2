package clusterapi_test

import (
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// falseCondition returns a status that has one.
func falseCondition(kind, reason, message string) string {
	return `{conditions: [{type: ` + kind + `, status: "False", reason: ` + reason + `, message: "` + message + `"}]}`
}

// Each case is where a provider puts its error, in the shape that its source gives.
func TestFailureOfEachProvider(t *testing.T) {
	terse := falseCondition("InfrastructureReady", "NotReady", "0 of 2 completed")
	for name, tc := range map[string]struct {
		machine, infra string
		want           txn.Class
	}{
		"AWS quota":          {terse, falseCondition("InstanceReady", "InstanceProvisionFailed", "api error VcpuLimitExceeded"), txn.Quota},
		"AWS throttling":     {terse, falseCondition("InstanceReady", "InstanceProvisionFailed", "RequestLimitExceeded"), ""},
		"AWS terminated":     {`{deprecated: {v1beta1: {failureReason: UpdateError}}}`, falseCondition("InstanceReady", "InstanceTerminated", ""), txn.Vanished},
		"OpenStack refused":  {falseCondition("InfrastructureReady", "InstanceStateError", "Quota exceeded for cores"), "{}", txn.Quota},
		"OpenStack in ERROR": {falseCondition("InfrastructureReady", "InstanceStateError", "instance state ERROR"), "{}", txn.Error},
		"Azure":              {terse, falseCondition("VMRunning", "Failed", "Code=ZonalAllocationFailed"), txn.Capacity},
		"GCP":                {terse, `{failureReason: UpdateError, failureMessage: state is unexpected}`, txn.Error},
		"vSphere":            {terse, `{deprecated: {v1beta1: ` + falseCondition("VMProvisioned", "TaskFailure", "Insufficient disk space on datastore") + `}}`, txn.Capacity},
		"Metal3":             {terse, falseCondition("AssociateBareMetalHost", "AssociateBareMetalHostFailed", "insufficient resources"), ""},
		"Hetzner limit":      {terse, falseCondition("ServerCreateSucceeded", "ServerCreateFailedReason", "resource_limit_exceeded"), txn.Quota},
		"Hetzner stock-out":  {terse, falseCondition("ServerCreated", "CreationFailedIrrecoverably", "resource_unavailable"), txn.Capacity},
		"Hetzner bad input":  {terse, falseCondition("ServerCreated", "CreationFailedIrrecoverably", "invalid_input"), txn.Error},
		"KubeKey 3":          {terse, falseCondition("InstanceReady", "InstanceBootstrapFailed", "unassigned instance not found"), ""},
		"KubeKey 4":          {terse, `{failureReason: add node failed}`, txn.Error},
	} {
		infra := platformtest.Parser(t, clusterapi.APIGroup).InfraMachine(platformtest.Object(t, "status: "+tc.infra))
		if got, _ := machine(t, "status: "+tc.machine).FaultWith(infra); got.Class != tc.want {
			t.Errorf("%s: got %+v, want the class %q", name, got, tc.want)
		}
	}
}

func TestMarksAndPauses(t *testing.T) {
	for _, tc := range []struct {
		manifest       string
		marked, paused bool
	}{
		{`metadata: {annotations: {cluster.x-k8s.io/delete-machine: ""}}`, true, false},
	} {
		if m := machine(t, tc.manifest).State; m.HasDeleteMark != tc.marked || m.Paused != tc.paused {
			t.Errorf("%s: got %+v", tc.manifest, m)
		}
	}
}

func TestWhatExemptsAMachineFromRecovery(t *testing.T) {
	const provisioning = "status: {phase: Provisioning}\n"
	for _, tc := range []struct{ manifest, want string }{
		{provisioning, ""},
		{"status: {}", "no status yet"},
		{provisioning + "metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ''}}", "being moved"},
		{`status: {conditions: [{type: OwnerRemediated, status: "False"}]}`, "is remediating"},
		{`status: {conditions: [{type: HealthCheckSucceeded, status: "False"}]}`, ""}, // The check has declined to act.
	} {
		if got := machine(t, tc.manifest).State.Exempt.String(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.manifest, got, tc.want)
		}
	}
}

func TestMachineFaultIsFoundInEitherVersion(t *testing.T) {
	const quota = `[{type: InfrastructureReady, status: "False", reason: Failed, message: Quota exceeded}]`
	for status, want := range map[string]txn.Failure{
		`{conditions: ` + quota + `}`:                                                     {Class: txn.Quota, Message: "Failed: Quota exceeded"},
		`{v1beta2: {conditions: ` + quota + `}}`:                                          {Class: txn.Quota, Message: "Failed: Quota exceeded"},
		`{deprecated: {v1beta1: {conditions: ` + quota + `}}}`:                            {Class: txn.Quota, Message: "Failed: Quota exceeded"},
		`{failureReason: CreateError, failureMessage: bad image}`:                         {Class: txn.Error, Message: "CreateError: bad image"},
		`{deprecated: {v1beta1: {failureMessage: bad image}}}`:                            {Class: txn.Error, Message: "bad image"},
		`{conditions: [{type: InfrastructureReady, status: "True", message: overLimit}]}`: {},
	} {
		if got := machine(t, "status: "+status).State.Fault; got != want {
			t.Errorf("%s: got %+v, want %+v", status, got, want)
		}
	}
}

func TestHealthCheckCountsFromWhenTheInstanceWasReady(t *testing.T) {
	m := machine(t, `status: {conditions: [{type: InfrastructureReady, status: "True", lastTransitionTime: "2030-01-01T00:40:00Z"}]}`)
	check := healthCheck(t, "spec: {checks: {nodeStartupTimeoutSeconds: 3600}}")
	set := &platform.Scalable{Replicas: 1}
	f := platform.GroupObjects{Group: set, Sets: []*platform.Scalable{set}, Machines: []*platform.Machine{m}, HealthChecks: []*platform.HealthCheck{check}}
	if _, machines := f.State(time.Time{}); !machines[0].AllowedUntil.Equal(time.Date(2030, 1, 1, 1, 40, 0, 0, time.UTC)) {
		t.Errorf("the Machine is allowed until %s, want an hour after its instance was ready", machines[0].AllowedUntil)
	}
	set.Settings.Waits.JoinTimeout = time.Minute
	if _, machines := f.State(time.Time{}); !machines[0].AllowedUntil.IsZero() {
		t.Errorf("the Machine is allowed until %s, although the group has its own join timeout", machines[0].AllowedUntil)
	}
}

func TestUnreachableWorkloadClusterIsTold(t *testing.T) {
	set := &platform.Scalable{}
	cutOff := machine(t, `status: {conditions: [{type: NodeReady, status: Unknown, reason: ConnectionDown}]}`)
	unreachable := cluster(t, `status: {conditions: [{type: RemoteConnectionProbe, status: "False"}]}`)
	for i, f := range []platform.GroupObjects{{}, {Machines: []*platform.Machine{cutOff}}, {Cluster: unreachable}} {
		f.Group, f.Sets = set, []*platform.Scalable{set}
		if state, _ := f.State(time.Time{}); state.NodesUnreachable.Holds() != (i > 0) {
			t.Errorf("case %d: got %q", i, state.NodesUnreachable.String())
		}
	}
}

func TestUnknownAPIGroupIsClusterAPIUnderAnotherName(t *testing.T) {
	for key, marked := range map[string]bool{"cluster.example.com/delete-machine": true, clusterv1.DeleteMachineAnnotation: false} {
		m := platformtest.Machine(t, "cluster.example.com", "metadata: {annotations: {"+key+": ''}}\nstatus: {conditions: [{type: NodeReady, status: 'True'}]}").State
		if m.HasDeleteMark != marked || !m.Ready {
			t.Errorf("%s: got %+v", key, m)
		}
	}
}
