package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// starter runs one build of scaletx with default settings. It has the autoscaler try the groups in order, and returns once that is at rest.
type starter func(b *testing.B, build programs, groups []*group)

func startStockOf(b *testing.B, build programs, c *rig.Cluster, args ...string) *rig.Autoscaler {
	a, err := c.LaunchFrom(build.path("scaletx"), stockBinary(b), c.Direct(), args...)
	check(b, err)
	logOnFailure(b, a.Process)
	return a
}

func stockInOrder(b *testing.B, build programs, groups []*group) {
	c := groups[0].Cluster
	var order []*rig.Group
	for _, g := range groups {
		order = append(order, g.Group)
	}
	check(b, c.Prefer(b.Context(), order...))
	awaitLoops(b, startStockOf(b, build, c, "--expander=priority"), 1)
}

func karpenterInOrder(b *testing.B, build programs, groups []*group) {
	c, program := groups[0].Cluster, build.path("scaletx-karpenter")
	check(b, c.InstallKarpenterFrom(b.Context(), program))
	weight := int32(100)
	for _, g := range groups {
		check(b, g.AddNodePool(b.Context(), weight))
		weight--
	}
	k, err := c.RunKarpenter(b.Context(), program, c.Direct(), "--cluster-api-namespace="+c.Name)
	check(b, err)
	logOnFailure(b, k.Process)
	eventually(b, c.NodePoolsReady)
	for _, g := range groups {
		g.enrolled()
	}
}

// shortage is a row of groups with no quota, and a good one behind them.
type shortage struct {
	karpenter bool
	exhausted int
	// final is set if the provider says that it never tries a refused launch again.
	final bool
}

// timePod returns the time from a new pod to its running on the good group.
func (s shortage) timePod(b *testing.B, build programs) time.Duration {
	c := newCluster(b, rig.Separate)
	// Real clusters have a Node. In one that has none, the scheduler looks at a pod only after 1, 4, 9, 18 and 29 s, which would round each time up.
	newGroup(b, c, rig.GroupSpec{Name: "system", Replicas: 1, Min: 1, Max: 1, Taints: []string{"CriticalAddonsOnly=true:NoSchedule"}})
	var groups []*group
	for i := range s.exhausted {
		groups = append(groups, newGroup(b, c, rig.GroupSpec{Name: fmt.Sprint("exhausted-", i), Karpenter: s.karpenter, Cloud: rig.Cloud{Quota: new(0), Final: s.final}}))
	}
	good := newGroup(b, c, rig.GroupSpec{Name: "good", Karpenter: s.karpenter})
	map[bool]starter{false: stockInOrder, true: karpenterInOrder}[s.karpenter](b, build, append(groups, good))

	took := untilRunning(b, c, 1, func() { check(b, c.SetPods(b.Context(), 1)) })
	equal(b, "the pod's node", podsRun(b, c, 1), good.rests(1).Joined())
	for _, g := range groups {
		g.restsWith()
		tries := len(g.history.Made())
		equal(b, "whether "+g.ID.Name+" was tried", tries > 0, true)
		if tries > 1 && !build.published {
			b.Errorf("%s was tried %d times, want once", g.ID.Name, tries)
		}
	}
	return took
}

// add runs one round of a contender, in the shared management cluster.
func (t *trials) add(b *testing.B, name string, contender func(*testing.B) time.Duration) {
	b.Run(fmt.Sprint(name, len(*t)+1), func(b *testing.B) {
		took := contender(b)
		b.ReportMetric(took.Seconds(), "s")
		*t = append(*t, took)
		slices.Sort(*t)
	})
}

func BenchmarkFallback(b *testing.B) {
	last, current := bothBuilds(b)
	for _, autoscaler := range []string{"cluster-autoscaler", "Karpenter"} {
		for _, line := range []struct {
			name, work, target string
			exhausted          int
			most               float64
		}{
			// Two runs of one build differ by a few percent.
			{"healthy", "A healthy scale-up", "No slower", 0, 1.05},
			{"one", "One exhausted group, then a good one", "Half, for a final refusal", 1, 1.0 / 2},
			{"five", "Five exhausted groups, then a good one", "A third, for a final refusal", 5, 1.0 / 3},
		} {
			b.Run(autoscaler+"/"+line.name, func(b *testing.B) {
				final := shortage{karpenter: autoscaler == "Karpenter", exhausted: line.exhausted, final: true}
				retried := shortage{karpenter: final.karpenter, exhausted: line.exhausted}
				if !final.karpenter {
					stockBinary(b)
				}
				var before, now, nowRetried trials
				for range rounds {
					// The last release takes the same time for both kinds of error.
					before.add(b, "release", func(b *testing.B) time.Duration { return final.timePod(b, last) })
					now.add(b, "final", func(b *testing.B) time.Duration { return final.timePod(b, current) })
					if line.exhausted > 0 {
						nowRetried.add(b, "retried", func(b *testing.B) time.Duration { return retried.timePod(b, current) })
					}
				}
				ours, times := now.String(), ratio(now.median(), before.median())
				if len(nowRetried) > 0 {
					ours += ". If the provider may retry: " + nowRetried.String()
				}
				report(row{11, line.work + ", under " + autoscaler, ours, fmt.Sprintf("%s: %s, %.2f times", rig.LastRelease, before, times), line.target, times <= line.most})
			})
		}
	}
}

// timeRollback returns the time from a refusal to the decrement. The refusal comes at the worst moment: just after
// a loop of the core, or just after a new core has listed the instances at its start.
func timeRollback(b *testing.B, build programs, restart bool) time.Duration {
	c := newCluster(b, rig.Separate)
	g := newGroup(b, c, rig.GroupSpec{Max: 1, Cloud: rig.Cloud{NoHosts: true}})
	a := startStockOf(b, build, c, "--leader-elect=false")
	check(b, c.SetPods(b.Context(), 1))
	g.until("a Machine", func(s rig.State) bool { return len(s.Machines) == 1 })
	awaitLoops(b, a, 3)
	if restart {
		a.Kill()
		a = startStockOf(b, build, c, "--leader-elect=false")
		until(b, "the new core's list", func() bool { return says(a.Log(), "node instances cache finished") == nil })
	}
	return timed(func() {
		g.SetCloud(rig.Cloud{Quota: new(0), Final: true})
		g.until("the decrement", func(s rig.State) bool { return s.Replicas == 0 })
	})
}

func BenchmarkRollbackAcrossARestart(b *testing.B) {
	stockBinary(b)
	const scanInterval = 10 * time.Second
	_, current := bothBuilds(b)
	var plain, restarted trials
	for range rounds {
		plain.add(b, "plain", func(b *testing.B) time.Duration { return timeRollback(b, current, false) })
		restarted.add(b, "restart", func(b *testing.B) time.Duration { return timeRollback(b, current, true) })
	}
	report(row{11, "From a refusal to the decrement, across a restart of cluster-autoscaler", restarted.String(), "With no restart: " + plain.String(),
		"At most one scan interval more", restarted.median() <= plain.median()+scanInterval})
}
