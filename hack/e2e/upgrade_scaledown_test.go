package e2e

import (
	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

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
