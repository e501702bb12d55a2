package e2e

import (
	"errors"
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Every group has a working Machine that the operation must leave alone.

// newGroup makes one of Rancher's pools if the cluster has Rancher.
func (r *trial) newGroup(c *rig.Cluster, spec rig.GroupSpec) *group {
	if c.Rancher != nil {
		return rancherPool(r.t, c, spec)
	}
	return newGroup(r.t, c, spec)
}

// dropped reports whether a call has failed before its commit point, which is the write of the new count.
// If so, it checks that the group ends as it began. onClusterAPI and onRancher are the names of that write.
func (r *trial) dropped(err error, onClusterAPI, onRancher string) bool {
	r.t.Helper()
	r.answered(err)
	if recorded := r.recorded(); err == nil || slices.Contains(recorded, onClusterAPI) || slices.Contains(recorded, onRancher) {
		return false
	}
	r.finish(restsBare(len(r.g.first)))
	r.g.went(r.g.history.Values()[0])
	r.left(0, r.g.first...)
	return true
}

// underLauncher arms the trial on a launcher. The core that it returns follows a restart.
func (r *trial) underLauncher(g *group) *core {
	first := launch(r.t, g.Cluster)
	ca := first.core
	ca.loop()
	until(r.t, "what the Nodes show to be stored", func() bool {
		o := g.Object()
		check(r.t, g.Cluster.Management.Client.Get(r.t.Context(), client.ObjectKeyFromObject(o), o))
		return o.GetAnnotations()[wellknown.LearnedAnnotation] != ""
	})
	r.arm(g, first.Process, func() {
		ca = launch(r.t, g.Cluster).core
		ca.loop()
	}, tap{proxy: first.proxy, name: writeName})
	return &ca
}

func scaleUpTrial(r *trial, c *rig.Cluster) {
	g := r.newGroup(c, rig.GroupSpec{Replicas: 1})
	if r.dropped(r.underLauncher(g).increase(g, 1), "replicas=2,grow", "scale=2") {
		return
	}
	r.finish(restsBare(2))
	g.went(1, 2)
	r.left(1, slices.Concat(g.first, g.history.Made())...)
}

func rollbackTrial(r *trial, c *rig.Cluster) {
	// The backoff outlasts the run, or its end would be a write that comes at no fixed place.
	annotations := waits("shortage-wait", "1s", "hold-grace", "1h", "backoff-initial", "1h", "backoff-max", "1h")
	g := r.newGroup(c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}, Annotations: annotations})
	ca := r.underLauncher(g)
	if r.dropped(ca.increase(g, 1), "replicas=2,grow", "scale=2") {
		return
	}
	r.finish(func(s rig.State) error {
		r.answered(ca.deleteFailed(g))
		return s.AtRest(1)
	})
	g.went(1, 2, 1)
	r.left(1, g.first...)
	backoff := g.state().Ledger.Backoff
	equal(r.t, "the failures held against the group", []any{backoff.Attempts, backoff.Failure.Class}, []any{1, txn.Quota})
}

// deleteFailed is the part of the core's loop that starts a rollback. Unlike loop, it outlives its provider.
func (c core) deleteFailed(g *group) error {
	ctx := c.t.Context()
	_, refreshErr := c.Refresh(ctx, &pb.RefreshRequest{})
	nodes, err := c.NodeGroupNodes(ctx, &pb.NodeGroupNodesRequest{Id: g.ID.String()})
	failed := seen{instances: seen{instances: nodes.GetInstances()}.failed()}.in(pb.InstanceStatus_instanceCreating)
	if len(failed) > 0 {
		err = c.delete(ctx, g, failed...)
	}
	return errors.Join(refreshErr, err)
}

func scaleDownTrial(r *trial, c *rig.Cluster) {
	g := r.newGroup(c, rig.GroupSpec{Replicas: 2})
	// Unmarked, the MachineSet would take the first.
	if r.dropped(r.underLauncher(g).delete(r.t.Context(), g, realNode(g.first[1])), "replicas=1,lowered", "scale=1") {
		return
	}
	r.finish(restsBare(1))
	g.went(2, 1)
	r.left(0, g.first[0])
}

func replacementTrial(r *trial, c *rig.Cluster) {
	// Recovery is off until the quota is raised and the fault is set.
	g := short(r.t, c, rig.Cloud{Quota: new(1)}, 1, quickRecovery("recovery", "off", "backoff-initial", "1s", "backoff-max", "1h"))
	g.until("the failure", func(s rig.State) bool { return outOfQuota(s) == 1 })
	g.SetCloud(rig.Cloud{})
	start := func() (*rig.Process, *rig.Proxy) {
		p, proxy := startRecover(r.t, c, nil, "--leader-elect=false")
		until(r.t, "recovery to start", func() bool { return says(p.Log(), "Recovering") == nil })
		return p, proxy
	}
	first, proxy := start()
	r.arm(g, first, func() { start() }, tap{proxy: proxy, name: writeName})
	check(r.t, g.Patch(r.t.Context(), `{"metadata":{"annotations":{"scaletx.dev/recovery":"on"}}}`))
	r.finish(restsBare(2))
	g.went(1, 2)
	made := g.history.Made()
	r.left(2, g.first[0], made[len(made)-1])
}

// bindingTrials has one group for all cells, since Karpenter needs a control plane of its own.
// Each gets a new process, which does not remember that the group has failed.
func bindingTrials(t *testing.T) func(*trial) {
	c := karpenterCluster(t)
	workers := newGroup(t, c, rig.GroupSpec{Replicas: 1, Karpenter: true, Annotations: waits("backoff-initial", "1s", "backoff-max", "1s")})
	check(t, workers.AddNodePool(t.Context(), 1))
	return func(r *trial) {
		t, g := r.t, &group{Group: workers.Group, t: r.t, first: workers.first}
		management, workload := newProxy(t, c.Management, ""), newProxy(t, c.Workload, "")
		first := startKarpenter(t, c, rig.Access{Management: management.Kubeconfig, Workload: workload.Kubeconfig})
		g.enrolled()
		for _, old := range nodeClaims(t, c) {
			check(t, c.Workload.Client.Delete(t.Context(), &old))
			claimGoes(t, c, &old)
		}
		g.await(restsBare(1))
		var err error
		g.history, err = g.Record(t.Context())
		check(t, err)

		r.arm(g, first.Process, func() { startKarpenter(t, c, c.Direct()) }, tap{proxy: management, name: writeName}, tap{proxy: workload, name: claimWriteName})
		newClaim(t, g)
		// A claim that cannot be annotated is given up. Any other mishap must leave it bound.
		claims, replicas := 1, []int32{1, 2}
		switch r.cell {
		case cell{"claim,group,revision", refused}:
			claims, replicas = 0, []int32{1}
		case cell{"claim,machine", refused}:
			claims, replicas = 0, []int32{1, 2, 1}
		}
		r.finish(func(s rig.State) error {
			_, err := g.agreement(s, claims)
			if err == nil && len(nodeClaims(t, c)) != claims {
				err = errors.New("a claim that names no group is still there")
			}
			return errors.Join(err, restsBare(1+claims)(s))
		})
		g.went(replicas...)
		equal(t, "Machines made", len(g.history.Made()), int(slices.Max(replicas))-1)
		equal(t, "the working Machine is there", slices.Contains(g.state().Joined(), g.first[0]), true)
	}
}
