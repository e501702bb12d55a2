package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// One release of "scaletx serve" opens a transaction and is killed. The other release must finish it.
func TestUpgradeOfServe(t *testing.T) {
	inBothDirections(t, func(t *testing.T, from, to programs) {
		for name, test := range map[string]func(*serveSwitch){
			"scale-up":           scaleUpAcrossReleases,
			"scale-up-reverted":  revertedScaleUpAcrossReleases,
			"rollback-marked":    rollbackAcrossReleases("mark"),
			"rollback-owed":      owedRollbackAcrossReleases,
			"rollback-lowered":   rollbackAcrossReleases("replicas=1,lowered,backoff"),
			"scale-down-marked":  markedScaleDownAcrossReleases,
			"scale-down-lowered": loweredScaleDownAcrossReleases,
			"recovery":           recoveryAcrossReleases,
			"learned":            learnedTemplateAcrossReleases,
			"settings":           settingsAcrossReleases,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(&serveSwitch{t: t, name: name, from: from, to: to, cluster: newCluster(t, rig.Shared)})
			})
		}
	})
}

// serveSwitch replaces one release of "scaletx serve" with another. The test makes cluster-autoscaler's calls.
type serveSwitch struct {
	t        *testing.T
	name     string
	from, to programs
	cluster  *rig.Cluster
	// process and proxy are those of the release that was started last.
	process *rig.Process
	proxy   *rig.Proxy
}

// start runs a release, and makes the first call, before which it writes nothing.
func (s *serveSwitch) start(r programs) core {
	s.t.Helper()
	// By default v0.1.0 listens on 127.0.0.1:8086, and later releases on a socket. All take the address of a socket.
	address := "unix://" + filepath.Join(shortDir(s.t), "grpc.sock")
	s.process, s.proxy = startServeFrom(s.t, r.path("scaletx"), s.cluster, "--address="+address)
	ca := dial(s.t, address)
	ca.loop()
	return ca
}

// killAfter kills the running release when the API server has applied a write, and before the release hears of that.
// The write is given in the words of [writeName].
func (s *serveSwitch) killAfter(write string) {
	s.proxy.Inject(rig.Fault{Times: 1, Match: func(r rig.Request) bool { return writeName(r) == write }, BeforeReply: s.process.Kill})
}

func (s *serveSwitch) killed() bool {
	_, exited := s.process.Status()
	return exited
}

// switchOver waits for the first release to be killed, and then starts the second.
func (s *serveSwitch) switchOver(g *group) core {
	s.t.Helper()
	until(s.t, "the first release to be killed", s.killed)
	s.from.record(g, s.name)
	return s.start(s.to)
}

// endsWith checks how many Machines were made in all, and that the group rests with exactly these.
// It looks again when the writes have stopped, so that a release which spoils a finished transaction is seen to.
func endsWith(g *group, made int, machines ...string) rig.State {
	g.t.Helper()
	slices.Sort(machines)
	g.restsWith(machines...)
	g.settled()
	equal(g.t, "Machines made", len(g.history.Made()), made)
	return g.restsWith(machines...)
}

// failsForGood has a quota error count at once. The failure then waits for cluster-autoscaler, and the backoff outlasts the test.
func failsForGood() map[string]string {
	return waits("shortage-wait", "1s", "hold-grace", "1h", "backoff-initial", "1h", "backoff-max", "1h")
}

// rollsBackTo has cluster-autoscaler delete the failed replicas, until the group rests with one quota failure held against it.
func rollsBackTo(ca core, g *group, replicas int) {
	g.t.Helper()
	backoff := g.await(func(state rig.State) error {
		check(g.t, ca.deleteFailed(g))
		return state.AtRest(replicas)
	}).Ledger.Backoff
	equal(g.t, "the failures held against the group", []any{backoff.Attempts, backoff.Failure.Class}, []any{1, txn.Quota})
}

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

// Another writer puts the old count back. The backoff that follows must hold under the next release.
func revertedScaleUpAcrossReleases(s *serveSwitch) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: failsForGood()})
	check(s.t, s.start(s.from).increase(g, 1))
	g.until("the new Machine", func(state rig.State) bool { return len(state.Machines) == 1 })
	s.killAfter("replicas=0,backoff")
	check(s.t, g.Patch(s.t.Context(), `{"spec":{"replicas":0}}`))

	failsWith(s.t, s.switchOver(g).increase(g, 1), nil, "backing off", "set replicas from 1 to 0")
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

// scaleDownUntilKilled has the first release remove the second Machine. Without a mark, the MachineSet would take the first.
func (s *serveSwitch) scaleDownUntilKilled(write string) *group {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Replicas: 2})
	ca := s.start(s.from)
	s.killAfter(write)
	_ = ca.delete(s.t.Context(), g, realNode(g.first[1])) // The kill fails the call.
	return g
}

// Before its decrement, a scale-down ends with its caller, and the victim stays. cluster-autoscaler may then choose another.
func markedScaleDownAcrossReleases(s *serveSwitch) {
	g := s.scaleDownUntilKilled("mark")
	ca := s.switchOver(g)
	state := endsWith(g, 0, g.first...)
	g.went(2)
	_, leaving := state.Machines[1].Labels[wellknown.LeavingLabel]
	// v0.1.0 does not know this label, so after a downgrade it stays on the Machine.
	equal(s.t, "the former victim has the label "+wellknown.LeavingLabel, leaving, s.to.published)

	check(s.t, ca.delete(s.t.Context(), g, realNode(g.first[0])))
	endsWith(g, 0, g.first[1])
	g.went(2, 1)
}

func loweredScaleDownAcrossReleases(s *serveSwitch) {
	g := s.scaleDownUntilKilled("replicas=1,lowered")
	s.switchOver(g)
	endsWith(g, 0, g.first[0])
	g.went(2, 1)
}

// The first release has chosen a failed Machine as its probe, and has not yet deleted it.
func recoveryAcrossReleases(s *serveSwitch) {
	g := short(s.t, s.cluster, rig.Cloud{Quota: new(1)}, 1, quickRecovery("recovery", "off", "backoff-initial", "1s", "backoff-max", "1h"))
	g.until("the failure", func(state rig.State) bool { return outOfQuota(state) == 1 })
	g.SetCloud(rig.Cloud{})
	s.start(s.from)
	s.killAfter("replicas=2,probe,backoff")
	check(s.t, g.Patch(s.t.Context(), `{"metadata":{"annotations":{"scaletx.dev/recovery":"on"}}}`))

	s.switchOver(g)
	g.await(restsBare(2))
	made := g.history.Made()
	endsWith(g, 2, g.first[0], made[len(made)-1])
	g.went(1, 2)
}

// No annotation gives the size of this group's Nodes, and it has none left when the second release starts.
func learnedTemplateAcrossReleases(s *serveSwitch) {
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Replicas: 1, CPUs: 8, Undescribed: true, Secret: []string{corev1.LabelInstanceTypeStable + "=large"}})
	ca := s.start(s.from)
	g.learned()
	check(s.t, ca.delete(s.t.Context(), g, realNode(g.first[0])))
	g.await(restsBare(0))
	s.process.Kill()

	template, err := s.switchOver(g).NodeGroupTemplateNodeInfo(s.t.Context(), &pb.NodeGroupTemplateNodeInfoRequest{Id: g.ID.String()})
	check(s.t, err)
	var node corev1.Node
	check(s.t, node.Unmarshal(template.GetNodeBytes()))
	equal(s.t, "the template's CPUs and type", []string{node.Status.Allocatable.Cpu().String(), node.Labels[corev1.LabelInstanceTypeStable]}, []string{"8", "large"})
}

// The group has every setting of the last release. By default this MachinePool could not be scaled down.
func settingsAcrossReleases(s *serveSwitch) {
	settings := waits("join-timeout", "21m", "shortage-wait", "22s", "retry-wait", "23s", "vanished-wait", "24s", "error-wait", "25s",
		"hold-grace", "26m", "resume-grace", "27s", "backoff-initial", "28s", "backoff-max", "29m",
		"recovery", "dry-run", "scale-down", "marked", "ignore-replica-owner", "true")
	g := newGroup(s.t, s.cluster, rig.GroupSpec{Kind: machineapi.MachinePool, PoolMachines: true, Replicas: 2, Annotations: settings})
	check(s.t, s.cluster.Management.Patch(s.t.Context(), g.machine(g.first[0]), `{"metadata":{"annotations":{"scaletx.dev/recovery":"off"}}}`))
	check(s.t, s.start(s.from).delete(s.t.Context(), g, realNode(g.first[1])))
	g.await(restsBare(1))
	s.process.Kill()

	check(s.t, s.switchOver(g).delete(s.t.Context(), g, realNode(g.first[0])))
	endsWith(g, 0)
	events, err := g.Events(s.t.Context())
	check(s.t, err)
	for _, event := range events {
		if event.Reason == string(txn.BadConfiguration) {
			s.t.Errorf("a release has refused a setting: %s", event.Message)
		}
	}
}
