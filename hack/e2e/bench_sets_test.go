package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// BenchmarkSet times a pending pod until replicas are raised, with 300 combinations and with one group that was written by hand.
// The pod selects nothing, so the autoscaler weighs every combination.
func BenchmarkSet(b *testing.B) {
	line := func(name string, karpenter bool) {
		var byHand, inSet trials
		for range rounds {
			byHand.run(b, name+"-hand", func(b *testing.B) time.Duration { return untilRaised(b, karpenter, false) })
			inSet.run(b, name+"-set", func(b *testing.B) time.Duration { return untilRaised(b, karpenter, true) })
		}
		if len(byHand) == 0 || len(inSet) == 0 {
			return // The -bench flag has left one of them out.
		}
		times := ratio(inSet.median(), byHand.median())
		report(row{13, "300 combinations, pending pod to replica write, under " + name, inSet.String(), fmt.Sprintf("One group: %s, %.2f times", byHand, times), "1.5 times", times <= 1.5})
	}
	if os.Getenv(rig.StockVariable) != "" {
		line("cluster-autoscaler", false)
	}
	line("Karpenter", true)
}

func untilRaised(b *testing.B, karpenter, inSet bool) time.Duration {
	c := newCluster(b, rig.Separate)
	check(b, c.Management.InstallNodeGroupSets(b.Context()))
	if karpenter {
		check(b, c.InstallKarpenter(b.Context()))
	}
	var s *set
	var g *group
	if spec := (rig.GroupSpec{Karpenter: karpenter}); inSet {
		s = newSet(b, c, spec, hundredTypesInThreeZones()...)
		g = s.pattern
	} else {
		g = newGroup(b, c, spec)
	}

	f := &onFleet{b: b, cluster: c}
	if karpenter {
		g.pool(nil)
		f.proxy = newProxy(b, c.Management, "")
		startKarpenter(b, c, rig.Access{Management: f.proxy.Kubeconfig, Workload: c.Workload.Kubeconfig})
	} else {
		f.start("scaletx")
	}
	if inSet {
		s.offers(300)
	}
	if !karpenter {
		f.awaitLoops(2) // The pod comes just after a loop.
	}
	raise := applied(func(r rig.Request) bool {
		return r.IsWrite() && r.Resource == "machinedeployments" && body(r).Spec.Replicas == 1
	})
	return timed(func() {
		f.pend("pending", "")
		closely(b.Context().Done(), 10*time.Millisecond, func() bool { return len(f.proxy.Requests(raise)) > 0 })
	})
}
