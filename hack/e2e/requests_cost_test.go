package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

func TestRequestForAHundredNodesWritesTheGroupFourTimesAtMost(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const nodes = 100
	c := requestCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Max: nodes, Light: true})
	keepNodesReady(t, c)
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

// keepNodesReady renews each Node's Lease, as its kubelet would if it had one.
func keepNodesReady(t *testing.T, c *rig.Cluster) {
	api := c.Workload.Client
	var renewing sync.WaitGroup
	t.Cleanup(renewing.Wait)
	renewing.Go(func() {
		// A renewal that fails is made up for by the next.
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			var nodes corev1.NodeList
			_ = api.List(ctx, &nodes)
			for _, node := range nodes.Items {
				lease := &coordinationv1.Lease{
					ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node.Name},
					Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
				}
				if api.Create(ctx, lease) != nil {
					_ = c.Workload.Patch(ctx, lease, `{"spec":{"renewTime":"`+lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro)+`"}}`)
				}
			}
		}, 15*time.Second)
	})
}
