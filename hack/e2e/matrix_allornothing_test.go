package e2e

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// wholeUnderLauncher is underLauncher for a scale-up that also writes Nodes.
func (r *trial) wholeUnderLauncher(g *group) *core {
	first, workload := launchBehindProxies(r.t, g.Cluster)
	ca := first.core
	ca.loop()
	g.learned()
	r.arm(g, first.Process, func() {
		ca = launch(r.t, g.Cluster).core
		ca.loop()
	}, tap{proxy: first.proxy, name: numbered(writeName)}, tap{proxy: workload, name: numbered(nodeWriteName)})
	return &ca
}

func wholeCommitTrial(r *trial, c *rig.Cluster) {
	g := newGroup(r.t, c, rig.GroupSpec{Replicas: 1, Annotations: alwaysWhole(waits())})
	r.answered(r.wholeUnderLauncher(g).increase(g, 2))
	r.finish(func(s rig.State) error {
		if booked := g.readyNewNodes(isBooked); len(booked) != 2 {
			return fmt.Errorf("the booked Nodes are %q", booked)
		}
		return restsBare(3)(s)
	})
	g.went(1, 3)
	r.left(2, slices.Concat(g.first, g.gotAll(2))...)
}

// In wholeRollbackTrial one Machine joins and the other is out of quota.
func wholeRollbackTrial(r *trial, c *rig.Cluster) {
	g := newGroup(r.t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: new(2)}, Annotations: alwaysWhole(failsOnCue("hold-grace", "1h"))})
	ca := r.wholeUnderLauncher(g)
	r.answered(ca.increase(g, 2))
	cued := false
	r.finish(func(s rig.State) error {
		if !cued {
			if cued = len(g.readyNewNodes(isHeld)) == 1; cued {
				g.cueFailure()
			}
			return errors.New("no Node is held yet")
		}
		r.answered(ca.deleteFailed(g))
		return s.AtRest(1)
	})
	g.roseAndFell(1, 3, 1)
	r.left(2, g.first...)
	g.gotNothing()
	backoff := g.state().Ledger.Backoff
	equal(r.t, "the failures held against the group", []any{backoff.Attempts, backoff.Failure.Class}, []any{1, txn.Quota})
}
