package e2e

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

const csiZone = "topology.ebs.csi.aws.com/zone"

func (c core) templateUntil(g *group, holds func(corev1.Node) bool) (node corev1.Node) {
	c.t.Helper()
	eventually(c.t, func(ctx context.Context) error {
		c.loop()
		info, err := c.NodeGroupTemplateNodeInfo(ctx, &pb.NodeGroupTemplateNodeInfoRequest{Id: g.ID.String()})
		if node = (corev1.Node{}); err == nil {
			err = node.Unmarshal(info.GetNodeBytes())
		}
		if err == nil && !holds(node) {
			err = fmt.Errorf("the template has %v and %v", node.Labels, node.Status.Allocatable)
		}
		return err
	})
	return node
}

func TestTemplateComesFromTheInfrastructureAndThenFromRealNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Undescribed: true})
	ca, e := serve(t, c, "")
	ca.loop()
	g.reports("BadConfiguration", "cannot scale from zero")
	check(t, g.DescribeInfrastructure(t.Context(), `{"capacity":{"cpu":8,"memory":"16Gi","odd":[1]},"nodeInfo":{"architecture":"s390x"}}`))
	guessed := func(n corev1.Node) bool {
		return n.Status.Allocatable.Cpu().Value() == 8 && n.Labels[corev1.LabelArchStable] == "s390x" && n.Labels[corev1.LabelOSStable] == "linux" && n.Labels[csiZone] == ""
	}
	ca.templateUntil(g, guessed)

	check(t, ca.increase(g, 1))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.rests(1).Joined()[0]}}
	check(t, c.Workload.Patch(t.Context(), node, fmt.Sprintf(`{"metadata":{"labels":{%q:"zone-a"}}}`, csiZone)))
	ca.templateUntil(g, func(n corev1.Node) bool { return n.Labels[csiZone] == "zone-a" })
	check(t, c.Workload.Client.Get(t.Context(), client.ObjectKeyFromObject(node), node))
	check(t, ca.delete(t.Context(), g, realNode(node.Name)))
	g.restsWith()

	// At zero and after a restart, the template is the node that would arrive.
	e.stop()
	ca, _ = serve(t, c, "")
	template := ca.templateUntil(g, func(corev1.Node) bool { return true })
	for name, want := range node.Status.Allocatable {
		if got := template.Status.Allocatable[name]; got.Cmp(want) != 0 {
			t.Errorf("%s is %s, and the real node had %s", name, &got, &want)
		}
	}
	for _, key := range []string{csiZone, corev1.LabelArchStable} {
		equal(t, key, template.Labels[key], node.Labels[key])
	}

	check(t, g.StartRollout(t.Context()))
	equal(t, "the zone of the new template", ca.templateUntil(g, guessed).Labels[corev1.LabelTopologyZone], "elsewhere")
}
