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

func TestFailureOfEachProvider(t *testing.T) { platformtest.CheckFixtures(t, clusterapi.New()) }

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
		{provisioning + "metadata: {labels: {rke.cattle.io/etcd-role: 'true'}}", "member of etcd"},
		{provisioning + "metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ''}}", "being moved"},
		{`status: {conditions: [{type: OwnerRemediated, status: "False"}]}`, "is remediating"},
		{`status: {conditions: [{type: HealthCheckSucceeded, status: "False"}]}`, ""}, // The check has declined to act.
		{`status: {conditions: [{type: ExternallyRemediated, status: "False"}, {type: HealthCheckSucceeded, status: "False"}]}`, "is remediating"},
		{`status: {conditions: [{type: ExternallyRemediated, status: "False"}, {type: HealthCheckSucceeded, status: "True"}]}`, ""}, // A reboot has worked.
	} {
		if got := machine(t, tc.manifest).State.Exempt.String(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.manifest, got, tc.want)
		}
	}
}

func TestMachineFaultIsFoundInEitherVersion(t *testing.T) {
	const quota = `[{type: InfrastructureReady, status: "False", reason: Failed, message: VcpuLimitExceeded}]`
	for status, want := range map[string]txn.Failure{
		`{conditions: ` + quota + `}`:                                                             {Class: txn.Quota, Message: "Failed: VcpuLimitExceeded"},
		`{v1beta2: {conditions: ` + quota + `}}`:                                                  {Class: txn.Quota, Message: "Failed: VcpuLimitExceeded"},
		`{deprecated: {v1beta1: {conditions: ` + quota + `}}}`:                                    {Class: txn.Quota, Message: "Failed: VcpuLimitExceeded"},
		`{failureReason: CreateError, failureMessage: bad image}`:                                 {Class: txn.Error, Message: "CreateError: bad image"},
		`{deprecated: {v1beta1: {failureMessage: bad image}}}`:                                    {Class: txn.Error, Message: "bad image"},
		`{conditions: [{type: InfrastructureReady, status: "True", message: VcpuLimitExceeded}]}`: {},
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

func TestBootingMachineTiesWithAMarkedOneBefore19(t *testing.T) {
	const v1beta1, reconciled = "apiVersion: cluster.x-k8s.io/v1beta1\n", "status: {observedGeneration: 1}\n"
	const owned = "metadata: {ownerReferences: [{kind: MachineSet, name: '', uid: ''}]}\n"
	const booting, working = owned, owned + "status: {nodeRef: {name: node}}"
	for name, tc := range map[string]struct {
		set, machine string
		ties         bool
	}{
		"1.8, booting":         {v1beta1 + reconciled, booting, true},
		"1.8, with a failure":  {v1beta1 + reconciled, owned + "status: {nodeRef: {name: node}, failureReason: UpdateError}", true},
		"1.8, working":         {v1beta1 + reconciled, working, false},
		"1.8, Oldest, booting": {v1beta1 + reconciled + "spec: {deletePolicy: Oldest}", booting, false},
		"1.9, booting":         {v1beta1 + `status: {observedGeneration: 1, v1beta2: {conditions: [{type: Paused, status: "False"}]}}`, booting, false},
		"v1beta2, booting":     {"apiVersion: cluster.x-k8s.io/v1beta2\n" + reconciled, booting, false},
	} {
		set := machineSet(t, tc.set)
		objects := platform.GroupObjects{Group: set, Sets: []*platform.Scalable{set}, Machines: []*platform.Machine{machine(t, tc.machine)}}
		if _, machines := objects.State(time.Time{}); machines[0].TiesWithMarked() != tc.ties {
			t.Errorf("%s: got %+v", name, machines[0])
		}
	}
}

func TestOnlyTheServerOfAMachineHasAParent(t *testing.T) {
	const apiVersion = "infrastructure.cluster.x-k8s.io/v1beta1"
	for owner, want := range map[string]bool{"OpenStackMachine": true, "OpenStackCluster": false} {
		u := platformtest.Object(t, "apiVersion: "+apiVersion+"\nmetadata: {ownerReferences: [{apiVersion: "+apiVersion+", kind: "+owner+", name: a}]}")
		u.SetKind("OpenStackServer")
		if got := platformtest.Parser(t, clusterapi.APIGroup).InfraMachine(u).Parent; (got != nil) != want {
			t.Errorf("one of an %s has the parent %v", owner, got)
		}
	}
}

func TestOnlyAStatedStartupTimeoutCounts(t *testing.T) {
	for spec, want := range map[string]time.Duration{
		"{checks: {nodeStartupTimeoutSeconds: 3600}}": time.Hour,
		"{nodeStartupTimeout: 1h}":                    time.Hour,
		"{checks: {nodeStartupTimeoutSeconds: 600}}":  0,
		"{nodeStartupTimeout: 10m0s}":                 0,
		"{checks: {nodeStartupTimeoutSeconds: 0}}":    0,
	} {
		set := &platform.Scalable{}
		objects := platform.GroupObjects{Group: set, Sets: []*platform.Scalable{set}, Machines: []*platform.Machine{machine(t, "status: {}")}}
		objects.HealthChecks = []*platform.HealthCheck{healthCheck(t, "spec: "+spec)}
		if state, _ := objects.State(time.Time{}); state.JoinTimeout != want {
			t.Errorf("%s: got %s, want %s", spec, state.JoinTimeout, want)
		}
	}
}
