package platform

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The rig follows the advice for Flux and for a ClusterClass's MachineDeployment. These are the other owners.
func TestHandoverSuitsTheOwnerAndThePlatform(t *testing.T) {
	for name, c := range map[string]struct {
		apiGroup, owner string
		kind            machineapi.Kind
		says, omits     string
	}{
		"a tool on Cluster API": {
			clusterAPIGroup, "argocd-controller", machineapi.MachineDeployment,
			"that argocd-controller applies, first set the annotations cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size to at most 3", ignoreOwnerAnnotation,
		},
		"a ClusterClass's pool": {clusterAPIGroup, topologyManager, machineapi.MachinePool, "the entry mp-0 of spec.topology.workers.machinePools in Cluster ns/c", ignoreOwnerAnnotation},
		// A client-side apply deletes the field, whoever else owns it.
		"a tool on Kubermatic": {kubermaticGroup, "helm", machineapi.MachineDeployment, "leave replicas in", "take replicas out"},
		"a tool on OpenShift":  {openShiftGroup, "argocd-controller", machineapi.MachineSet, "leave replicas in", "take replicas out"},
	} {
		s := &Scalable{
			Meta: Meta{Namespace: "ns", Name: "g"}, Kind: c.kind, Cluster: "c", Replicas: 3, otherWriter: c.owner,
			Labels: map[string]string{"topology.cluster.x-k8s.io/pool-name": "mp-0"},
		}
		if got := (&Client{group: c.apiGroup}).handover(s); !strings.Contains(got, c.says) || strings.Contains(got, c.omits) {
			t.Errorf("%s: got %q; want it with %q, and without %q", name, got, c.says, c.omits)
		}
	}
}
