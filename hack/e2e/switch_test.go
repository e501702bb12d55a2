package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// chartRights gives the user of leastRights what the official chart grants in the workload cluster.
func chartRights(t *testing.T, c *rig.Cluster) rig.Access {
	t.Helper()
	rule := func(groups, resources, verbs string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: strings.Split(groups, ","), Resources: strings.Fields(resources), Verbs: strings.Fields(verbs), ResourceNames: names}
	}
	const read = "get list watch"
	meta := metav1.ObjectMeta{Name: "cluster-autoscaler"}
	check(t, c.Workload.Create(t.Context(),
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			rule("", "nodes", read+" update"),
			rule("", "namespaces pods services replicationcontrollers persistentvolumeclaims persistentvolumes configmaps", read),
			rule("", "events", "create patch"), rule("", "pods/eviction configmaps", "create"), rule("", "pods/status", "update"),
			rule("", "configmaps", "update delete", "cluster-autoscaler-status"),
			rule("apps", "daemonsets replicasets statefulsets", read), rule("batch", "jobs cronjobs", read), rule("policy", "poddisruptionbudgets", "list watch"),
			rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", read),
			rule("resource.k8s.io", "resourceslices deviceclasses resourceclaims", read),
			rule("coordination.k8s.io", "leases", "create"), rule("coordination.k8s.io", "leases", "get update", meta.Name),
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: c.Name}},
		}))
	user := leastRights(t, c, "machinepools")
	return rig.Access{Management: newProxy(t, c.Management, user).Kubeconfig, Workload: newProxy(t, c.Workload, user).Kubeconfig}
}

func TestStockScalesWithTheChartsRightsAndPicksByPrice(t *testing.T) {
	c := stockCluster(t)
	dear := newGroup(t, c, rig.GroupSpec{Name: "dear", Annotations: map[string]string{"cluster.x-k8s.io/machine-current-price": "9"}})
	cheap := newGroup(t, c, rig.GroupSpec{Name: "cheap", Annotations: map[string]string{"capacity.cluster-autoscaler.kubernetes.io/price": "0.1"}})
	a, err := c.Launch(stockBinary(t), chartRights(t, c), append(rig.QuickScaleDown(), "--scan-interval=2s", "--expander=price", "--v=5")...)
	check(t, err)
	logOnFailure(t, a.Process)
	check(t, c.SetPods(t.Context(), 1))
	equal(t, "the pod's node", podsRun(t, c, 1), cheap.rests(1).Joined())
	check(t, says(a.Log(), "Price expander for "+dear.ID.String(), "Price expander for "+cheap.ID.String()))
	check(t, c.SetPods(t.Context(), 0))
	cheap.restsWith()
	dear.went(0)
	for _, resource := range []string{"clusters", "machinehealthchecks", "hollowmachines", "hollowmachinetemplates"} {
		equal(t, "times that the right to "+resource+" was named", strings.Count(a.Log(), "grant get, list and watch on "+resource+"."), 1)
	}
}

func TestStockDrainsNothingInARollout(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Name: "rolling", Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	check(t, g.StartRollout(t.Context()))
	g.until("the rollout's new Machine", func(s rig.State) bool { return len(s.Machines) == 2 })
	control := newGroup(t, c, rig.GroupSpec{Name: "control", Replicas: 1})
	workload := newProxy(t, c.Workload, "")
	a, err := c.Launch(stockBinary(t), rig.Access{Management: c.Management.Kubeconfig, Workload: workload.Kubeconfig}, append(rig.QuickScaleDown(), "--scan-interval=2s")...)
	check(t, err)
	logOnFailure(t, a.Process)

	// Both nodes are idle from the start.
	control.restsWith()
	equal(t, "writes to the rolling group's Node", len(workload.Requests(func(r rig.Request) bool { return r.IsWrite() && r.Name == g.first[0] })), 0)
	g.SetCloud(rig.Cloud{})
	g.restsWith()
	g.went(1, 0)
}

func TestStockSwitchFromTheInTreeProviderAndBack(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1})
	// The command line is the same throughout.
	run := func(provider string) *rig.Autoscaler {
		access := c.Direct()
		access.Env = []string{"SCALETX_PROVIDER=" + provider}
		a, err := c.Launch(stockBinary(t), access, append(rig.QuickScaleDown(), "--scan-interval=2s", "--kube-client-qps=100", "--kube-client-burst=200", "--leader-elect=false")...)
		check(t, err)
		logOnFailure(t, a.Process)
		return a
	}
	check(t, c.SetPods(t.Context(), 2))
	a := run("in-tree")
	nodes := podsRun(t, c, 2)
	equal(t, "scaletx ran", strings.Contains(a.Log(), `logger="scaletx"`), false)
	a.Kill()

	check(t, c.SetPods(t.Context(), 3))
	a = run("")
	podsRun(t, c, 3)
	g.reports("ScaleUpCommitted")
	equal(t, "a node was replaced", slices.ContainsFunc(nodes, func(n string) bool { return !slices.Contains(g.rests(3).Joined(), n) }), false)
	a.Kill()

	check(t, c.SetPods(t.Context(), 2))
	run("in-tree")
	g.restsWith(slices.Sorted(slices.Values(podsRun(t, c, 2)))...)
	g.went(1, 2, 3, 2)
}

func TestStockUnchangedBesideServeScalesFromZero(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Undescribed: true, Annotations: map[string]string{"cluster.x-k8s.io/autoscaling-options-scaledownunneededtime": "5s"}})
	check(t, g.DescribeInfrastructure(t.Context(), `{"capacity":{"cpu":"4","memory":"16Gi"}}`))
	id, address := newIdentity(t), "127.0.0.1:"+rig.Port()
	startServe(t, c, "--address="+address, "--tls-cert="+id.Cert, "--tls-key="+id.Key, "--tls-client-ca="+id.Cert)
	config := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "{address: %q, cert: %q, key: %q, cacert: %[2]q, grpc_timeout: 60s}", address, id.Cert, id.Key), 0o600))
	// With the default of 10 minutes, only the group's own option lets the node go in time.
	stock, err := rig.Run(c.Name+"-stock", nil, stockBinary(t), "--cloud-provider=externalgrpc", "--cloud-config="+config, "--kubeconfig="+c.Workload.Kubeconfig,
		"--address=127.0.0.1:"+rig.Port(), "--scan-interval=2s", "--scale-down-delay-after-add=0s", "--unremovable-node-recheck-timeout=5s")
	check(t, err)
	logOnFailure(t, stock)
	check(t, c.SetPods(t.Context(), 1))
	podsRun(t, c, 1)
	check(t, c.SetPods(t.Context(), 0))
	g.restsWith()
	g.went(0, 1, 0)
}
