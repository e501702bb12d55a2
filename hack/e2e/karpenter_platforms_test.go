package e2e

import (
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// privateCluster has a control plane of its own, so that its pods and NodePools meet no other test's.
func privateCluster(t *testing.T, platform rig.Platform) *rig.Cluster {
	t.Helper()
	c, err := shared.NewPrivateCluster(t.Context(), shortName(t), platform)
	check(t, err)
	t.Cleanup(c.Close)
	return c.Cluster
}

func TestKarpenterOnKubermatic(t *testing.T) {
	soakOnly(t)
	karpenterScalesOn(t, rig.Kubermatic)
}

func TestKarpenterOnOpenShift(t *testing.T) {
	soakOnly(t)
	karpenterScalesOn(t, rig.OpenShift)
}

func karpenterScalesOn(t *testing.T, platform rig.Platform) {
	t.Helper()
	t.Parallel()
	c := privateCluster(t, platform)
	f := karpenterFallback(t, c)

	t.Log("a pod gets a Node, though the preferred group is out of quota")
	f.run(t)
	older := podsRun(t, c, 1)

	t.Log("a second pod gets another")
	f.preferred.patchPool(`{"spec":{"limits":{"cpu":"0"}}}`)
	second := rig.App{Cluster: c, Name: "second"}
	run(t, second, 1)
	f.free.rests(2)

	t.Log("the newer Machine is left empty and goes, though the MachineSet would rather take the older")
	sets := c.List("MachineSet")
	check(t, c.Management.Client.List(t.Context(), sets))
	for i := range sets.Items {
		check(t, c.Management.Patch(t.Context(), &sets.Items[i], `{"spec":{"deletePolicy":"Oldest"}}`))
	}
	check(t, second.SetPods(t.Context(), 0))
	equal(t, "the Machine that is left", f.free.rests(1).Joined(), older)
	until(t, "the other's claim to go", func() bool { return len(nodeClaims(t, c)) == 1 })
	claim := nodeClaims(t, c)[0]
	equal(t, "the claim that is left", []string{claim.Annotations["scaletx.dev/machine"], claim.Status.ProviderID, claim.Status.NodeName},
		[]string{c.Name + "/" + older[0], f.free.node(older[0]).Spec.ProviderID, older[0]})
	equal(t, "the first pod's node", podsRun(t, c, 1), older)
	f.free.went(0, 1, 2, 1)
	equal(t, "Machines made", len(f.free.history.Made()), 2)
	f.preferred.restsWith()
	f.preferred.went(0, 1, 0)

	t.Log("a group is left out if the platform would put back the taint that Karpenter takes off a new Node")
	check(t, f.preferred.Patch(t.Context(), `{"spec":{"template":{"spec":{"taints":[{"key":"karpenter.sh/unregistered","effect":"NoExecute"}]}}}}`))
	f.preferred.classIs("False NoUsableGroup", "spec.taints", "have the kubelet register with it")
}
