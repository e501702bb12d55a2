package clusterapi_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Clusters still serve this version, and scaletx reads it.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
)

// Each test here has one object as each API version serves it. Both must be read alike.

const (
	v1beta1 = "apiVersion: cluster.x-k8s.io/v1beta1\n"
	v1beta2 = "apiVersion: cluster.x-k8s.io/v1beta2\n"

	olderRef = "infrastructureRef: {apiVersion: infra.example.com/v1, kind: K, name: a}"
	newerRef = "infrastructureRef: {apiGroup: infra.example.com, kind: K, name: a}"
)

var wantRef = platform.InfraRef{Kind: schema.GroupKind{Group: "infra.example.com", Kind: "K"}, Name: "a"}

func stateOf(g *platform.Scalable) planner.Group {
	state, _ := platform.GroupObjects{Group: g, Sets: []*platform.Scalable{g}}.WithInstances().State(time.Time{})
	return state
}

func TestMachineInEitherVersion(t *testing.T) {
	const ready = `conditions: [{type: NodeReady, status: "True"}]`
	for _, manifest := range []string{
		v1beta1 + "spec: {providerID: id, " + olderRef + "}\nstatus: {phase: Running, nodeRef: {name: node}, v1beta2: {" + ready + "}}",
		v1beta2 + "spec: {providerID: id, " + newerRef + "}\nstatus: {phase: Running, nodeRef: {name: node}, " + ready + "}",
	} {
		m := machine(t, manifest)
		if m.State.ProviderID != "id" || m.NodeName != "node" || !m.State.Ready || m.Infrastructure != wantRef || m.State.Exempt.Holds() {
			t.Errorf("%s: got %+v", manifest, m)
		}
	}
}

func TestProofIsAskedForInAFieldThatMachinesHave(t *testing.T) {
	u := fixture[clusterv1beta1.Machine, clusterv1.Machine](t, v1beta2+"metadata: {ownerReferences: [{kind: MachineSet, name: s}]}\nspec: {clusterName: c}")
	before := u.DeepCopy()
	clusterapi.New().(platform.MarkProver).AskForProof(u)
	if err := decodeStrictly[clusterv1.Machine](u); err != nil || cmp.Equal(before, u) {
		t.Errorf("got %v, %v", u, err)
	}
}

func TestMachineDeploymentInEitherVersion(t *testing.T) {
	const paused = `conditions: [{type: Paused, status: "True", message: on hold}]`
	for _, manifest := range []string{
		v1beta1 + "spec: {clusterName: c, replicas: 3, strategy: {type: OnDelete}, template: {spec: {" + olderRef + "}}}\nstatus: {v1beta2: {" + paused + "}}",
		v1beta2 + "spec: {clusterName: c, replicas: 3, rollout: {strategy: {type: OnDelete}}, template: {spec: {" + newerRef + "}}}\nstatus: {" + paused + "}",
	} {
		g := deployment(t, manifest)
		if g.Cluster != "c" || g.Replicas != 3 || g.Rolls() || g.InfraTemplate != wantRef || stateOf(g).Paused.String() != "on hold" {
			t.Errorf("%s: got %+v", manifest, g)
		}
	}
}

func TestMachineSetInEitherVersion(t *testing.T) {
	const refused = `conditions: [{type: MachinesCreated, status: "False", message: refused}]`
	for _, manifest := range []string{
		v1beta1 + "metadata: {generation: 2}\nstatus: {observedGeneration: 2, replicas: 1, " + refused + "}",
		v1beta2 + "metadata: {generation: 2}\nstatus: {observedGeneration: 2, replicas: 1, deprecated: {v1beta1: {" + refused + "}}}",
	} {
		if state := stateOf(machineSet(t, manifest)); state.CreateBlocked != "refused" || state.Lagging.Holds() || !state.Miscounted {
			t.Errorf("%s: got %+v", manifest, state)
		}
	}
}

func TestMachinePoolInEitherVersion(t *testing.T) {
	const spec = "spec: {providerIDList: [id], failureDomains: [zone]}\n"
	for _, manifest := range []string{
		v1beta1 + spec + "status: {replicas: 1, infrastructureReady: true}",
		v1beta2 + spec + "status: {replicas: 1, initialization: {infrastructureProvisioned: true}}",
	} {
		g := pool(t, manifest)
		if len(g.ProviderIDs()) != 1 || stateOf(g).Unlisted.Holds() || g.Template(nil, "").Labels[corev1.LabelTopologyZone] != "zone" {
			t.Errorf("%s: got %+v", manifest, g)
		}
	}
}

func TestClusterInEitherVersion(t *testing.T) {
	const probed = `conditions: [{type: RemoteConnectionProbe, status: "True"}]`
	for _, manifest := range []string{v1beta1 + "spec: {paused: true}\nstatus: {v1beta2: {" + probed + "}}", v1beta2 + "spec: {paused: true}\nstatus: {" + probed + "}"} {
		c := cluster(t, manifest)
		if state, _ := (platform.GroupObjects{Group: &platform.Scalable{}, Cluster: c}).State(time.Time{}); !c.Connected() || !state.Paused.Holds() {
			t.Errorf("%s: got %+v", manifest, c)
		}
	}
}

func TestHealthCheckInEitherVersion(t *testing.T) {
	for _, manifest := range []string{v1beta1 + "spec: {nodeStartupTimeout: 1h}", v1beta2 + "spec: {checks: {nodeStartupTimeoutSeconds: 3600}}"} {
		objects := platform.GroupObjects{Group: &platform.Scalable{}, HealthChecks: []*platform.HealthCheck{healthCheck(t, manifest)}}
		if state, _ := objects.State(time.Time{}); state.JoinTimeout != time.Hour {
			t.Errorf("%s: got %s", manifest, state.JoinTimeout)
		}
	}
}
