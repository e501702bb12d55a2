package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// One release of "scaletx serve" opens a transaction and is killed. The other release must finish it.
func TestUpgradeOfServe(t *testing.T) {
	inBothDirections(t, func(t *testing.T, from, to programs) {
		for name, test := range map[string]func(*serveSwitch){
			"scale-up":           scaleUpAcrossReleases,
			"scale-up-reverted":  revertedScaleUpAcrossReleases,
			"scale-up-second":    secondScaleUpAcrossReleases,
			"rollback-vacancy":   vacancyRollbackAcrossReleases,
			"recovery-timeout":   timeoutRecoveryAcrossReleases,
			"scale-up-vacancy":   secondScaleUpWithNoMachineAcrossReleases,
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
