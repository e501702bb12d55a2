package e2e

import (
	"context"
	"os"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// scaleToThree starts "scaletx scale --atomic".
func (g *group) scaleToThree(access rig.Access) *rig.Process {
	g.t.Helper()
	p, err := rig.Run("scale-"+g.Cluster.Name, nil, rig.Binary("scaletx"), "scale", g.ID.Name, "--atomic", "--replicas=3",
		"--kubeconfig="+access.Management, "--workload-kubeconfig="+access.Workload, "-n", g.Cluster.Name)
	check(g.t, err)
	logOnFailure(g.t, p)
	return p
}

func printsLine(t *testing.T, p *rig.Process, line string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, p.Await(ctx, func(context.Context) error { return says(p.Log(), line) }))
}

func TestAllOrNothingFromTheCommandLine(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue()})

	t.Log("the quota has room for one of two")
	scale := g.scaleToThree(c.Direct())
	printsLine(t, scale, "1 of 2 joined")
	g.holds(1)
	g.cueFailure()
	equal(t, "the exit status", exitStatus(t, scale), 1)
	check(t, says(scale.Log(), "has 1 replica, and not 3", "Quota exceeded for volumes"))
	g.gotNothing()
	g.roseAndFell(1, 3, 1)
	t.Log(scale.Log())

	t.Log("it has room for both")
	g.annotate(map[string]any{"scaletx.dev/shortage-wait": "1h"})
	succeeds(t, command(t, c, "retry", g.ID.Name))
	g.SetCloud(rig.Cloud{NoHosts: true})
	scale = g.scaleToThree(c.Direct())
	printsLine(t, scale, "0 of 2 joined")
	g.SetCloud(rig.Cloud{})
	equal(t, "the exit status", exitStatus(t, scale), 0)
	equal(t, "Nodes that are open to pods when the command has ended", len(g.readyNewNodes(isBooked)), 2)
	check(t, says(scale.Log(), "now 3 replicas"))
	g.gotAll(2)
	t.Log(scale.Log())
}

func TestAllOrNothingIsRolledBackByCtrlC(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue()})
	scale := g.scaleToThree(c.Direct())
	printsLine(t, scale, "1 of 2 joined")
	scale.Signal(os.Interrupt)
	equal(t, "the exit status", exitStatus(t, scale), 130)
	equal(t, "the replicas when the command has ended", g.state().Replicas, 1)
	g.gotNothing()
}

func TestAllOrNothingWithoutTheRightToUpdateNodes(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1})
	name := metav1.ObjectMeta{Name: c.Name}
	check(t, c.Workload.Create(t.Context(),
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes", "pods"}, Verbs: []string{"get", "list", "watch"}}}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: c.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: c.Name}}}))
	until(t, "the role to take effect", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: c.Name, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "nodes"},
		}}
		check(t, c.Workload.Create(t.Context(), review))
		return review.Status.Allowed
	})

	management, workload := newProxy(t, c.Management, ""), newProxy(t, c.Workload, c.Name)
	scale := g.scaleToThree(rig.Access{Management: management.Kubeconfig, Workload: workload.Kubeconfig})
	equal(t, "the exit status", exitStatus(t, scale), 1)
	check(t, says(scale.Log(), "takes get and update on nodes", `cannot update resource "nodes"`))
	equal(t, "writes to the group and its Machines", len(management.Requests(g.anyWrite)), 0)
	g.went(1)
}
