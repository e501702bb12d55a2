package e2e

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Of two new replicas, one joins and one is over the quota.
func scaleUpAcrossReleases(s *serveSwitch) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: failsForGood()})
	check(s.t, s.start(s.from).increase(g, 2))
	g.until("the new Machines", func(state rig.State) bool { return len(state.Machines) == 3 })
	s.process.Kill()
	g.SetCloud(rig.Cloud{Quota: new(2)})
	joined := g.until("one to join and one to fail", func(state rig.State) bool { return len(state.Joined()) == 2 && outOfQuota(state) == 1 }).Joined()

	rollsBackTo(s.switchOver(g), g, 2)
	endsWith(g, 2, joined...)
	g.went(1, 3, 2)
}

// The first of two scale-ups has committed. Its Machine must not count for the second, whose own Machine then fails.
func secondScaleUpAcrossReleases(s *serveSwitch) {
	annotations := failsForGood()
	annotations["scaletx.dev/shortage-wait"] = "1h"
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: annotations})
	ca := s.start(s.from)
	check(s.t, ca.increase(g, 1))
	check(s.t, ca.increase(g, 1))
	g.SetCloud(rig.Cloud{Quota: new(2)})
	joined := g.until("the first to commit", func(state rig.State) bool {
		return len(state.Ledger.ScaleUps) == 1 && len(state.Joined()) == 2 && outOfQuota(state) == 1
	}).Joined()
	s.process.Kill()
	check(s.t, g.Patch(s.t.Context(), `{"metadata":{"annotations":{"scaletx.dev/shortage-wait":"1s"}}}`))

	rollsBackTo(s.switchOver(g), g, 2)
	endsWith(g, 2, joined...)
	g.went(1, 2, 3, 2)
}

// The first of two scale-ups has committed, and the platform makes no Machine for the second.
func secondScaleUpWithNoMachineAcrossReleases(s *serveSwitch) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Kind: machineapi.MachineSet, Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: failsForGood()})
	ca := s.start(s.from)
	check(s.t, ca.increase(g, 1))
	g.until("the new Machine", func(state rig.State) bool { return len(state.Machines) == 2 })
	check(s.t, g.Patch(s.t.Context(), `{"metadata":{"annotations":{"cluster.x-k8s.io/disable-machine-create":"true"}}}`))
	check(s.t, ca.increase(g, 1))
	g.SetCloud(rig.Cloud{})
	joined := g.until("the first to commit", func(state rig.State) bool { return len(state.Ledger.ScaleUps) == 1 && len(state.Joined()) == 2 }).Joined()
	s.process.Kill()

	ca = s.switchOver(g)
	g.settled()
	open := len(g.state().Ledger.ScaleUps)
	equal(s.t, "open scale-ups", open, 1)
	// This release gives up a vacancy only once that has failed, so cluster-autoscaler may have to ask several times.
	check(s.t, g.Patch(s.t.Context(), `{"metadata":{"annotations":{"scaletx.dev/error-wait":"1s"}}}`))
	g.await(func(state rig.State) error {
		_, err := ca.NodeGroupDecreaseTargetSize(s.t.Context(), &pb.NodeGroupDecreaseTargetSizeRequest{Id: g.ID.String(), Delta: -1})
		check(s.t, err)
		return state.AtRest(2)
	})
	endsWith(g, 1, joined...)
	g.went(1, 2, 3, 2)
}

// Another writer puts the old count back. The backoff that follows must hold under the next release.
func revertedScaleUpAcrossReleases(s *serveSwitch) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: failsForGood()})
	check(s.t, s.start(s.from).increase(g, 1))
	g.until("the new Machine", func(state rig.State) bool { return len(state.Machines) == 1 })
	s.killAfter("replicas=0,backoff")
	revert := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`))
	check(s.t, s.cluster.Management.Client.Patch(s.t.Context(), g.Object(), revert, client.FieldOwner("argocd-controller")))

	failsWith(s.t, s.switchOver(g).increase(g, 1), nil, "backing off", "argocd-controller set replicas from 1 to 0")
	endsWith(g, 1)
	g.went(0, 1, 0)
}

// failingScaleUp has the first release add a replica that is over the quota.
func (s *serveSwitch) failingScaleUp() (*group, core) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(1)}, Annotations: failsForGood()})
	ca := s.start(s.from)
	check(s.t, ca.increase(g, 1))
	return g, ca
}

// rollBackUntilKilled has cluster-autoscaler delete the failed replica.
func (s *serveSwitch) rollBackUntilKilled(ca core, g *group, write string) {
	s.killAfter(write)
	until(s.t, "the write "+write, func() bool {
		_ = ca.deleteFailed(g) // The kill fails the call.
		return s.killed()
	})
}

func rollbackAcrossReleases(write string) func(*serveSwitch) {
	return func(s *serveSwitch) {
		g, ca := s.failingScaleUp()
		s.rollBackUntilKilled(ca, g, write)

		rollsBackTo(s.switchOver(g), g, 1)
		endsWith(g, 1, g.first...)
		g.went(1, 2, 1)
	}
}

// A person's delete mark on the working Machine blocks the decrement, so the replica is sure to be stored as owed.
func owedRollbackAcrossReleases(s *serveSwitch) {
	g, ca := s.failingScaleUp()
	setDeleteMark := func(value string) {
		check(s.t, s.cluster.Management.Patch(s.t.Context(), g.machine(g.first[0]), `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":`+value+`}}}`))
	}
	setDeleteMark(`"yes"`)
	s.rollBackUntilKilled(ca, g, "replicas=2,owed,backoff")
	setDeleteMark("null")

	// cluster-autoscaler does not ask again: the ledger alone says that a replica is owed.
	s.switchOver(g)
	endsWith(g, 1, g.first...)
	g.went(1, 2, 1)
}

// The platform makes no Machine for the new replica, so the decrement has no victim.
func vacancyRollbackAcrossReleases(s *serveSwitch) {
	annotations := failsForGood()
	annotations["scaletx.dev/join-timeout"] = "3s"
	g := newGroup(s.t, s.cluster, rig.GroupSpec{NoMachines: true, Annotations: annotations})
	ca := s.start(s.from)
	check(s.t, ca.increase(g, 1))
	s.rollBackUntilKilled(ca, g, "replicas=0,lowered,backoff")

	s.switchOver(g)
	g.rests(0)
	g.went(0, 1, 0)
}
