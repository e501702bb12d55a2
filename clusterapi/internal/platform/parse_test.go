package platform

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func testClient(t *testing.T) *Client {
	t.Helper()
	classes, err := ParseClasses(builtinClasses)
	if err != nil {
		t.Fatal(err)
	}
	return &Client{platform: platformOf(clusterAPIGroup), group: clusterAPIGroup, version: "v1beta2", classes: classes}
}

func object(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("kind: Any\n"+manifest), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestCloudErrorsAreClassified(t *testing.T) {
	rules := testClient(t).classes
	for message, want := range map[string]txn.Class{
		"api error VcpuLimitExceeded: You have requested more vCPU capacity":          txn.Quota,
		"VolumeSizeExceedsAvailableQuota: Requested volume exceeds allowed gigabytes": txn.Quota,
		"OperationNotAllowed: it results in exceeding approved Total Regional Cores":  txn.Quota,
		"Quota 'N2_CPUS' exceeded. Limit: 24.0":                                       txn.Quota,
		"We currently do not have sufficient m5.large capacity":                       txn.Capacity,
		"No valid host was found. There are not enough hosts available.":              txn.Capacity,
		"ZonalAllocationFailed":                 txn.Capacity,
		"InstanceTerminated":                    txn.Vanished,
		"RequestLimitExceeded: slow down":       "",
		"OperationNotAllowed: the VM is locked": "",
		"1 of 2 completed":                      "",
	} {
		if got := rules.classify([]cloudError{{message: message}}).Failure; got != (txn.Failure{Class: want, Message: message}) {
			t.Errorf("%s: got %+v, want the class %q", message, got, want)
		}
	}
	if got := rules.classify([]cloudError{{reason: "Insufficient resources", terminal: true}, {message: "no available host found"}}); got.Class != "" {
		t.Errorf("a wait for a host is %v", got)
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
		if got := testClient(t).parseMachine(object(t, "status: "+status)).State.Fault; got != want {
			t.Errorf("%s: got %+v, want %+v", status, got, want)
		}
	}
}

func TestMalformedObjectsAreLeftAlone(t *testing.T) {
	c := testClient(t)
	if m := c.parseMachine(object(t, "status: {conditions: 7}")).State; !m.Joined || !m.Paused {
		t.Errorf("got %+v", m)
	}
	if g, _ := (GroupObjects{Group: c.parseScalable(machineapi.MachineSet, object(t, "spec: {replicas: many}"))}).State(time.Time{}); !strings.Contains(g.Unusable.String(), "malformed") {
		t.Errorf("got %+v", g)
	}
}

func TestLedgerCopiedFromAnotherObjectIsNotOurs(t *testing.T) {
	const ledger = `'{"version":1,"owner":"MachineDeployment/ns/a","shrink":{"id":"x"}}'`
	u := object(t, "metadata: {namespace: ns, name: a, annotations: {scaletx.dev/ledger: "+ledger+"}}")
	for kind, want := range map[machineapi.Kind]bool{machineapi.MachineDeployment: true, machineapi.MachineSet: false} {
		if got := testClient(t).parseScalable(kind, u).Ledger().Busy(); got != want {
			t.Errorf("%s: busy is %t", kind, got)
		}
	}
}

func TestRolloutAndLagAreTold(t *testing.T) {
	set := func(name string, revision int64, replicas int32) *Scalable {
		return &Scalable{Meta: Meta{Name: name, UID: types.UID(name)}, revision: revision, Replicas: replicas}
	}
	for name, tc := range map[string]struct {
		sets     []*Scalable
		machines []*Machine
		want     [2]bool
	}{
		"at rest":                    {sets: []*Scalable{set("old", 9, 0), set("new", 10, 2)}},
		"old set has replicas":       {sets: []*Scalable{set("old", 1, 1), set("new", 2, 2)}, want: [2]bool{true, false}},
		"new set is still empty":     {sets: []*Scalable{set("old", 1, 2), set("new", 2, 0)}, want: [2]bool{true, false}},
		"new set has yet to shrink":  {sets: []*Scalable{set("old", 1, 2), set("new", 2, 3)}, want: [2]bool{true, true}},
		"set has yet to be resized":  {sets: []*Scalable{set("new", 1, 3)}, want: [2]bool{false, true}},
		"old set has a Machine left": {sets: []*Scalable{set("old", 1, 0), set("new", 2, 2)}, machines: []*Machine{{Set: Owner{Name: "old", UID: "old"}}}, want: [2]bool{true, false}},
		"and that one is deleting": {
			sets:     []*Scalable{set("old", 1, 0), set("new", 2, 2)},
			machines: []*Machine{{Set: Owner{Name: "old", UID: "old"}, State: planner.Machine{Deleted: time.Now()}}},
		},
	} {
		state, _ := GroupObjects{Group: &Scalable{Replicas: 2}, Sets: tc.sets, Machines: tc.machines}.State(time.Time{})
		if diff := cmp.Diff(tc.want, [2]bool{state.Rollout.Holds(), state.Lagging.Holds()}); diff != "" {
			t.Errorf("%s: rollout and lagging (-want +got):\n%s", name, diff)
		}
	}
}

func TestProviderKey(t *testing.T) {
	if a, b := ProviderKey("aws:///us-east-1a/i-0AB"), ProviderKey("AWS:////us-east-1a/i-0ab"); a != b {
		t.Errorf("%q and %q differ", a, b)
	}
	if a, b := ProviderKey("azure:///scaleSets/a/virtualMachines/0"), ProviderKey("azure:///scaleSets/b/virtualMachines/0"); a == b {
		t.Errorf("both are %q", a)
	}
}
