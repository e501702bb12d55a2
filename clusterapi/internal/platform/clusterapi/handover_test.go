package clusterapi_test

import (
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The rig follows the advice for Flux and for a ClusterClass's MachineDeployment. These are the other owners.
func TestHandoverSuitsTheOwner(t *testing.T) {
	for name, c := range map[string]struct {
		owner       string
		kind        machineapi.Kind
		says, omits string
	}{
		"a tool on Cluster API": {
			"argocd-controller", machineapi.MachineDeployment,
			"that argocd-controller applies, first set the annotations cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size to at most 3", groupconfig.IgnoreOwnerAnnotation,
		},
		"a ClusterClass's pool": {"capi-topology", machineapi.MachinePool, "the entry mp-0 of spec.topology.workers.machinePools in Cluster ns/c", groupconfig.IgnoreOwnerAnnotation},
	} {
		g := handover.Group{
			ID: machineapi.ID{Kind: c.kind, Namespace: "ns", Name: "g"}, API: clusterv1.GroupVersion, Cluster: "c", Replicas: 3, Manager: c.owner,
			Labels: map[string]string{"topology.cluster.x-k8s.io/pool-name": "mp-0"},
		}
		if got := clusterapi.New().HandoverAdvice(g); !strings.Contains(got, c.says) || strings.Contains(got, c.omits) {
			t.Errorf("%s: got %q; want it with %q, and without %q", name, got, c.says, c.omits)
		}
	}
}
