package platform

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func clientOf(t *testing.T, group string) *Client {
	t.Helper()
	c := testClient(t)
	c.group, c.platform = group, platformOf(group)
	return c
}

func TestAPIIsDetectedOrChosen(t *testing.T) {
	serve := func(name string, versions ...string) metav1.APIGroup {
		g := metav1.APIGroup{Name: name, PreferredVersion: metav1.GroupVersionForDiscovery{Version: versions[0]}}
		for _, v := range versions {
			g.Versions = append(g.Versions, metav1.GroupVersionForDiscovery{Version: v})
		}
		return g
	}
	capi, openShift := serve(clusterAPIGroup, "v1beta2", "v1beta1"), serve(openShiftGroup, "v1", "v1beta1")
	for _, tc := range []struct {
		served []metav1.APIGroup
		choice Choice
		want   string
	}{
		{[]metav1.APIGroup{serve("apps", "v1"), serve(kubermaticGroup, "v1alpha1")}, Choice{}, "cluster.k8s.io/v1alpha1"},
		{[]metav1.APIGroup{openShift}, Choice{}, "machine.openshift.io/v1beta1"},
		{[]metav1.APIGroup{capi, openShift}, Choice{}, "set CAPI_GROUP to one of cluster.x-k8s.io, machine.openshift.io"},
		{[]metav1.APIGroup{capi, openShift}, Choice{Group: clusterAPIGroup, Version: "v1beta1"}, "cluster.x-k8s.io/v1beta1"},
		{[]metav1.APIGroup{capi}, Choice{Group: "typo"}, `does not serve the API group "typo"`},
		{nil, Choice{}, "serves none of the machine APIs"},
	} {
		group, version, err := choose(tc.served, tc.choice)
		got := group + "/" + version
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

// Each case is where a provider puts its error, in the shape that its source gives.
func TestFailureOfEachProvider(t *testing.T) {
	cond := func(kind, reason, message string) string {
		return `{conditions: [{type: ` + kind + `, status: "False", reason: ` + reason + `, message: "` + message + `"}]}`
	}
	terse := cond("InfrastructureReady", "NotReady", "0 of 2 completed")
	for name, tc := range map[string]struct {
		group, machine, infra string
		want                  txn.Class
	}{
		"AWS quota":          {clusterAPIGroup, terse, cond("InstanceReady", "InstanceProvisionFailed", "api error VcpuLimitExceeded"), txn.Quota},
		"AWS throttling":     {clusterAPIGroup, terse, cond("InstanceReady", "InstanceProvisionFailed", "RequestLimitExceeded"), ""},
		"AWS terminated":     {clusterAPIGroup, `{deprecated: {v1beta1: {failureReason: UpdateError}}}`, cond("InstanceReady", "InstanceTerminated", ""), txn.Vanished},
		"OpenStack refused":  {clusterAPIGroup, cond("InfrastructureReady", "InstanceStateError", "Quota exceeded for cores"), "{}", txn.Quota},
		"OpenStack in ERROR": {clusterAPIGroup, cond("InfrastructureReady", "InstanceStateError", "instance state ERROR"), "{}", txn.Error},
		"Azure":              {clusterAPIGroup, terse, cond("VMRunning", "Failed", "Code=ZonalAllocationFailed"), txn.Capacity},
		"GCP":                {clusterAPIGroup, terse, `{failureReason: UpdateError, failureMessage: state is unexpected}`, txn.Error},
		"vSphere":            {clusterAPIGroup, terse, `{deprecated: {v1beta1: ` + cond("VMProvisioned", "TaskFailure", "Insufficient disk space on datastore") + `}}`, txn.Capacity},
		"Metal3":             {clusterAPIGroup, terse, cond("AssociateBareMetalHost", "AssociateBareMetalHostFailed", "insufficient resources"), ""},
		"Hetzner limit":      {clusterAPIGroup, terse, cond("ServerCreateSucceeded", "ServerCreateFailedReason", "resource_limit_exceeded"), txn.Quota},
		"Hetzner stock-out":  {clusterAPIGroup, terse, cond("ServerCreated", "CreationFailedIrrecoverably", "resource_unavailable"), txn.Capacity},
		"Hetzner bad input":  {clusterAPIGroup, terse, cond("ServerCreated", "CreationFailedIrrecoverably", "invalid_input"), txn.Error},
		"KubeKey 3":          {clusterAPIGroup, terse, cond("InstanceReady", "InstanceBootstrapFailed", "unassigned instance not found"), ""},
		"KubeKey 4":          {clusterAPIGroup, terse, `{failureReason: add node failed}`, txn.Error},
		"Kubermatic quota":   {kubermaticGroup, `{errorReason: CreateError, errorMessage: "entered ERROR state: VolumeSizeExceedsAvailableQuota"}`, "{}", txn.Quota},
		"Kubermatic other":   {kubermaticGroup, `{errorReason: CreateError, errorMessage: no such image}`, "{}", txn.Error},
		"OpenShift 4xx":      {openShiftGroup, `{phase: Failed, errorReason: InvalidConfiguration, errorMessage: "more vCPU capacity than your current vCPU limit"}`, "{}", txn.Quota},
		"OpenShift 5xx":      {openShiftGroup, `{providerStatus: ` + cond("MachineCreation", "MachineCreationFailed", "InsufficientInstanceCapacity") + `}`, "{}", txn.Capacity},
		"OpenShift new":      {openShiftGroup, cond("InstanceExists", "InstanceNotCreated", ""), "{}", ""},
		"OpenShift awaited":  {openShiftGroup, `{providerStatus: {instanceId: i-1}, conditions: [{type: InstanceExists, status: Unknown, message: "requeue in: 20s"}]}`, "{}", txn.Vanished},
		"OpenShift outage":   {openShiftGroup, `{providerStatus: {instanceId: i-1}, conditions: [{type: InstanceExists, status: Unknown, message: "503"}]}`, "{}", ""},
		"OpenShift pending":  {openShiftGroup, `{providerStatus: {instanceId: i-1}, addresses: [{address: 192.0.2.1}], conditions: [{type: InstanceExists, status: "False"}]}`, "{}", ""},
		"OpenShift ended":    {openShiftGroup, `{phase: Failed, errorMessage: Instance i-1 is in a terminated state}`, "{}", txn.Vanished},
		"Kubermatic lost":    {kubermaticGroup, `{errorMessage: Quota exceeded, conditions: [{type: Ready, status: "True"}]}`, "{}", txn.Vanished},
		"OpenShift metal":    {openShiftGroup, `{phase: Provisioning, errorReason: InsufficientResources}`, "{}", ""},
	} {
		c := clientOf(t, tc.group)
		got, _ := c.parseMachine(object(t, "status: "+tc.machine)).FaultWith(c.parseInfraMachine(object(t, "status: "+tc.infra)))
		if got.Class != tc.want {
			t.Errorf("%s: got %+v, want the class %q", name, got, tc.want)
		}
	}
}

func TestBadRulesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"- {class: Qouta, any: [x]}":                            `rule 1: the class is "Qouta"`,
		"- {class: Quota, any: [x]}\n- {class: Quota}":          "rule 2: it has no text",
		`- {class: Quota, any: [" "]}`:                          "would match every error",
		"- {class: Quota, contains: [x]}":                       "field contains not found",
		"class: Quota":                                          "write a YAML list",
		"- {class: Quota, any: [x]}\n---\n- {class: Timeout}\n": `rule 2: the class is "Timeout"`,
	} {
		if _, err := ParseClasses([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestMarksAndPausesOfEachPlatform(t *testing.T) {
	for _, tc := range []struct {
		group, manifest string
		marked, paused  bool
	}{
		{clusterAPIGroup, `metadata: {annotations: {cluster.x-k8s.io/delete-machine: ""}}`, true, false},
		{kubermaticGroup, `metadata: {annotations: {cluster.k8s.io/delete-machine: ""}}`, false, false},
		{kubermaticGroup, `metadata: {annotations: {machine-controller.kubermatic.io/initializers: x}}`, false, true},
		{openShiftGroup, `metadata: {annotations: {machine.openshift.io/cluster-api-delete-machine: x}}`, true, false},
		{openShiftGroup, `status: {authoritativeAPI: Migrating}`, false, true},
	} {
		if m := clientOf(t, tc.group).parseMachine(object(t, tc.manifest)).State; m.Marked != tc.marked || m.Paused != tc.paused {
			t.Errorf("%s: got %+v", tc.manifest, m)
		}
	}
}

func TestOpenShiftsOwnCapacityKeys(t *testing.T) {
	s := clientOf(t, openShiftGroup).parseScalable(machineapi.MachineSet, object(t, `
metadata: {annotations: {machine.openshift.io/vCPU: "4", machine.openshift.io/memoryMb: "16384", machine.openshift.io/GPU: "0",
  machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "3"}}
spec: {template: {spec: {metadata: {labels: {team: a}}, taints: [{key: k, effect: NoSchedule}]}}}`))
	template := s.Template(nil, "")
	if c := template.Capacity; c.Cpu().String() != "4" || c.Memory().String() != "16Gi" || len(c) != 3 || s.Settings.Max != 3 || template.Labels["team"] != "a" || len(template.Taints) != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestWhatExemptsAMachineFromRecovery(t *testing.T) {
	const provisioning = "status: {phase: Provisioning}\n"
	for _, tc := range []struct{ group, manifest, want string }{
		{clusterAPIGroup, provisioning, ""},
		{clusterAPIGroup, "status: {}", "no status yet"},
		{clusterAPIGroup, provisioning + "metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ''}}", "being moved"},
		{clusterAPIGroup, `status: {conditions: [{type: OwnerRemediated, status: "False"}]}`, "is remediating"},
		{clusterAPIGroup, `status: {conditions: [{type: HealthCheckSucceeded, status: "False"}]}`, ""}, // The check has declined to act.
		{kubermaticGroup, "status: {}", ""},
		{kubermaticGroup, "metadata: {annotations: {scaletx.dev/recovery: 'no thanks'}}", wellknown.RecoveryAnnotation},
		{openShiftGroup, "metadata: {labels: {machine.openshift.io/cluster-api-machine-role: master}}", "control plane"},
	} {
		if got := clientOf(t, tc.group).parseMachine(object(t, tc.manifest)).State.Exempt.String(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.manifest, got, tc.want)
		}
	}
}

func TestHealthCheckCountsFromWhenTheInstanceWasReady(t *testing.T) {
	m := clientOf(t, clusterAPIGroup).parseMachine(object(t, `status: {conditions: [{type: InfrastructureReady, status: "True", lastTransitionTime: "2030-01-01T00:40:00Z"}]}`))
	check := parseHealthCheck(object(t, "spec: {checks: {nodeStartupTimeoutSeconds: 3600}}"))
	set := &Scalable{Replicas: 1}
	f := GroupObjects{Group: set, Sets: []*Scalable{set}, Machines: []*Machine{m}, HealthChecks: []*HealthCheck{check}}
	if _, machines := f.State(time.Time{}); !machines[0].AllowedUntil.Equal(time.Date(2030, 1, 1, 1, 40, 0, 0, time.UTC)) {
		t.Errorf("the Machine is allowed until %s, want an hour after its instance was ready", machines[0].AllowedUntil)
	}
	set.Settings.Waits.JoinTimeout = time.Minute
	if _, machines := f.State(time.Time{}); !machines[0].AllowedUntil.IsZero() {
		t.Errorf("the Machine is allowed until %s, although the group has its own join timeout", machines[0].AllowedUntil)
	}
}

func TestOnlyAMachineThatWouldBeMadeAgainMayBeReplaced(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(f *GroupObjects)
		want   [2]string
	}{
		"a rolling update": {func(*GroupObjects) {}, [2]string{"old MachineSet", ""}},
		"OnDelete":         {func(f *GroupObjects) { f.Group.onDelete = true }, [2]string{"", ""}},
		"a surplus":        {func(f *GroupObjects) { f.Sets[1].Replicas = 0 }, [2]string{"old MachineSet", "more Machines than replicas"}},
		"a paused old set": {func(f *GroupObjects) { f.Sets[0].paused, f.Group.onDelete = "paused", true }, [2]string{"is paused", ""}},
		"no creation":      {func(f *GroupObjects) { f.Sets[1].createsNothing = true }, [2]string{"old MachineSet", "create no Machines"}},
	} {
		f := GroupObjects{Group: &Scalable{Replicas: 2}}
		for i, set := range []string{"old", "new"} {
			f.Sets = append(f.Sets, &Scalable{Meta: Meta{Name: set, UID: types.UID(set)}, revision: int64(i), Replicas: 1})
			f.Machines = append(f.Machines, &Machine{Set: f.Sets[i].owner()})
		}
		tc.change(&f)
		_, machines := f.State(time.Time{})
		for i, m := range machines {
			if !strings.Contains(m.Exempt.String(), tc.want[i]) || (!m.Exempt.Holds()) != (tc.want[i] == "") || m.InShrinkingSet != (i == 0 && name == "OnDelete") {
				t.Errorf("%s: Machine %d is %+v, want it exempt as %q", name, i, m, tc.want[i])
			}
		}
	}
}

func TestPlatformsOwnLossOfSightIsTold(t *testing.T) {
	set := &Scalable{}
	cutOff := testClient(t).parseMachine(object(t, `status: {conditions: [{type: NodeReady, status: Unknown, reason: ConnectionDown}]}`))
	unreachable := parseCluster(object(t, `status: {conditions: [{type: RemoteConnectionProbe, status: "False"}]}`))
	for i, f := range []GroupObjects{{}, {Machines: []*Machine{cutOff}}, {Cluster: unreachable}} {
		f.Group, f.Sets = set, []*Scalable{set}
		if state, _ := f.State(time.Time{}); (state.NodesUnreachable.Holds()) != (i > 0) {
			t.Errorf("case %d: got %q", i, state.NodesUnreachable.String())
		}
	}
}

func TestPoolsVacancyIsTrustedOnlyWhileNothingSaysOtherwise(t *testing.T) {
	for name, tc := range map[string]struct {
		family   GroupObjects
		replicas int32
		notReady bool
		want     bool
	}{
		"all listed":      {replicas: 1},
		"not ready":       {replicas: 1, notReady: true, want: true},
		"more in status":  {replicas: 2, want: true},
		"more Machines":   {family: GroupObjects{Machines: []*Machine{{}, {}}}, want: true},
		"list gone stale": {family: GroupObjects{Cluster: &Cluster{disconnected: true}}, want: true},
	} {
		pool := &Scalable{Kind: machineapi.MachinePool, providerIDs: []string{"a"}, statusReplicas: tc.replicas, provisioned: !tc.notReady, description: description{Settings: Settings{removal: removeNone}}}
		tc.family.Group, tc.family.Sets = pool, []*Scalable{pool}
		if state, _ := tc.family.WithInstances().State(time.Time{}); (state.Unlisted.Holds()) != tc.want {
			t.Errorf("%s: got %q", name, state.Unlisted.String())
		}
	}
}
