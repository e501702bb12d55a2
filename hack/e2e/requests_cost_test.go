package e2e

import (
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

func TestRequestForAHundredNodesWritesTheGroupFourTimesAtMost(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const nodes = 100
	c := newCluster(t, rig.SeparateAndLight)
	check(t, c.InstallProvisioningRequests(t.Context()))
	g := newGroup(t, c, rig.GroupSpec{Max: nodes, Light: true})
	ca, workload := launchBehindProxies(t, c)
	ca.knows(g)

	request := ask(t, g.ownApp(), nodes)
	request.isProvisioned(g, nodes)
	elapsed := request.age()
	g.gotAll(nodes)
	g.settled()
	g.went(0, nodes)

	var writes []string
	for _, r := range ca.proxy.Requests(applied(g.write)) {
		writes = append(writes, writeName(r))
	}
	inWorkload := func(resource string) int {
		return len(workload.Requests(applied(func(r rig.Request) bool { return r.IsWrite() && !r.DryRun && r.Resource == resource })))
	}
	t.Logf("Provisioned after %s, with the writes %q to the group (%d sent), %d to Nodes and %d to the request",
		elapsed, writes, len(ca.proxy.Requests(g.write)), inWorkload("nodes"), inWorkload("provisioningrequests"))
	equal(t, "at most 4 writes to the group", len(writes) <= 4, true)
	equal(t, "writes to Machines", len(ca.proxy.Requests(g.machineWrite)), 0)
}
