package e2e

import (
	"slices"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// probeUntilKilled has the first release choose a failed Machine as its probe. It is killed before it deletes that Machine.
func (s *serveSwitch) probeUntilKilled(cloud rig.Cloud, joinTimeout string) *group {
	g := short(s.t, s.cluster, cloud, 1, quickRecovery("recovery", "off", "join-timeout", joinTimeout, "backoff-initial", "1s", "backoff-max", "1h"))
	s.start(s.from)
	s.killAfter("replicas=2,probe,backoff")
	check(s.t, g.Patch(s.t.Context(), `{"metadata":{"annotations":{"scaletx.dev/recovery":"on"}}}`))
	until(s.t, "the first release to be killed", s.killed)
	return g
}

func recoveryAcrossReleases(s *serveSwitch) {
	g := s.probeUntilKilled(rig.Cloud{Quota: new(1)}, "1h")
	g.SetCloud(rig.Cloud{})

	s.switchOver(g)
	g.whole(2)
	made := g.history.Made()
	endsWith(g, 2, g.first[0], made[len(made)-1])
}

// The probe's replacement finds no host either, so the second release has to add to the first one's count of timeouts.
func timeoutRecoveryAcrossReleases(s *serveSwitch) {
	g := s.probeUntilKilled(rig.Cloud{NoHosts: true}, "2s")

	s.switchOver(g)
	g.until("the second timeout", func(state rig.State) bool { return state.Ledger.Recovery.Timeouts >= 2 })
	state := g.state()
	equal(s.t, "failures in a row are at least two", state.Ledger.Backoff.Attempts >= 2, true)
	equal(s.t, "the probe was replaced", slices.ContainsFunc(state.Machines, func(m machine) bool { return m.Name == g.history.Made()[0] }), false)
	equal(s.t, "the working Machines", state.Joined(), g.first)
	g.went(1, 2)
}
