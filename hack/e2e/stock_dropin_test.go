package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// eagerStock is the flags that make cluster-autoscaler act on a pending pod at once, and remove no node.
func eagerStock(more ...string) []string {
	return append([]string{"--scan-interval=1s", "--leader-elect=false"}, more...)
}

// needsFlag skips a test of what the stock binary's release does not have.
func needsFlag(t *testing.T, flag string) {
	t.Helper()
	if !stockKnows(t, flag) {
		t.Skipf("skipped because this release of cluster-autoscaler has no %s", flag)
	}
}

// staysAt checks that a group gets no more replicas in the core's next loops.
func (g *group) staysAt(t *testing.T, a *rig.Autoscaler, d time.Duration, values ...int32) {
	t.Helper()
	until(t, "the scale-up", func() bool { return len(g.history.Values()) >= len(values) })
	loopsFor(t, a, d, func() bool { return len(g.history.Values()) > len(values) })
	g.went(values...)
}

func TestStockBuysOneNodeWhileItStarts(t *testing.T) {
	const unneeded = "scaledownunneededtime"
	for name, tc := range map[string]struct {
		// other is the start-up time of another group.
		flag, other string
		options     []string
		// late is set if the options come once the autoscaler runs.
		late bool
		// replicas is the values that they take while no Node loses its startup taint.
		replicas []int32
	}{
		"by default":             {options: []string{unneeded, "1h"}, replicas: []int32{0, 1}},
		"the flag is short":      {flag: "5s", options: []string{unneeded, "1h"}, replicas: []int32{0, 1, 2}},
		"the group's is shorter": {flag: "1h", options: []string{"maxnodestartuptime", "5s"}, replicas: []int32{0, 1, 2}},
		"it is made longer":      {flag: "5s", options: []string{"maxnodestartuptime", "1h"}, late: true, replicas: []int32{0, 1}},
		"another's is longer":    {flag: "5s", other: "1h", replicas: []int32{0, 1, 2}},
		"the group's is longer":  {flag: "5s", options: []string{"maxnodestartuptime", "1h"}, replicas: []int32{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			args := eagerStock()
			if tc.flag != "" {
				needsFlag(t, "--max-node-startup-time")
				args = append(args, "--max-node-startup-time="+tc.flag)
			}
			c := stockCluster(t)
			if tc.other != "" {
				newGroup(t, c, rig.GroupSpec{Name: "other", CPUs: 1, Annotations: under(optionKey, "maxnodestartuptime", tc.other)})
			}
			spec := rig.GroupSpec{Max: 2, Taints: []string{startupTaint + "=:NoSchedule"}}
			if !tc.late {
				spec.Annotations = under(optionKey, tc.options...)
			}
			g := newGroup(t, c, spec)
			a, _ := startStock(t, c, args...)
			if tc.late {
				g.annotate(map[string]any{optionKey + tc.options[0]: tc.options[1]})
			}
			check(t, c.SetPods(t.Context(), 1))
			g.until("the Node", func(s rig.State) bool { return len(s.Joined()) > 0 })
			g.staysAt(t, a, 15*time.Second, tc.replicas...)
			go agent{}.run(t.Context(), g.Group)
			podsRun(t, c, 1)
		})
	}
}

func TestStockPricesAGroupThatIsBackAtZero(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Annotations: price("0.5")})
	check(t, c.SetPods(t.Context(), 1))
	a, _ := startStock(t, c, append(hastyStock(), "--expander=price")...)
	podsRun(t, c, 1)
	loopsFor(t, a, 65*time.Second, func() bool { return false }) // The core remembers a Node that has been Ready for a minute.
	check(t, c.SetPods(t.Context(), 0))
	g.restsWith()
	check(t, c.SetPods(t.Context(), 1))
	podsRun(t, c, 1)
	g.went(1, 0, 1)
}

func TestStockScalesBesideAGroupThatHasNoDescription(t *testing.T) {
	c := stockCluster(t)
	newGroup(t, c, rig.GroupSpec{Name: "empty", Undescribed: true})
	booting := newGroup(t, c, rig.GroupSpec{Name: "booting", Undescribed: true, Cloud: rig.Cloud{NoHosts: true}})
	check(t, booting.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	g := newGroup(t, c, rig.GroupSpec{})
	startStock(t, c, eagerStock()...)
	check(t, c.SetPods(t.Context(), 1))
	equal(t, "the pod's node", podsRun(t, c, 1), g.rests(1).Joined())
}

func TestStockBuysNoNodeWhoseTaintItHasSeen(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Taints: []string{"dedicated=db:NoSchedule"}})
	a, _ := startStock(t, c, hastyStock()...)
	g.learned()
	g.restsWith()
	a.Kill()
	a, _ = startStock(t, c, eagerStock()...)
	check(t, c.SetPods(t.Context(), 1))
	g.staysAt(t, a, 8*time.Second, 1, 0)
	run(t, rig.App{Cluster: c, Name: "db", Tolerates: []string{"dedicated"}}, 1)
}

func TestStockWakesTheGroupThatHasTheDevices(t *testing.T) {
	needsFlag(t, "locked to true") // It says so of DRA.
	c := stockCluster(t)
	plain := newGroup(t, c, rig.GroupSpec{Name: "plain"})
	other := newGroup(t, c, rig.GroupSpec{Name: "other", Annotations: under(capacityKey, "dra-driver", "other.example.com", "gpu-count", "2")})
	g := newGroup(t, c, rig.GroupSpec{Taints: []string{startupTaint + "=:NoSchedule"}, Annotations: under(capacityKey, "dra-driver", draDriver, "gpu-count", "2")})
	go agent{devices: 2}.run(t.Context(), g.Group)
	startStock(t, c, eagerStock("--balance-similar-node-groups")...)
	equal(t, "the pod's node", []string{scheduled(t, rig.App{Cluster: c, Name: "app", Amend: withDevice(t, c, "gpu")})}, g.rests(1).Joined())
	g.went(0, 1)
	plain.went(0)
	other.went(0)
}

func TestStockScalesUpDuringASlowDrain(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2})
	// One pod is too small to keep its node, and takes an hour to go. The other is on the second node, and may not be moved.
	on := func(node string) func(*corev1.PodSpec) {
		return func(pod *corev1.PodSpec) {
			pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{node}}}},
			}}}}
		}
	}
	until(t, "the Nodes to take pods", func() bool { return len(g.node(g.first[0]).Spec.Taints)+len(g.node(g.first[1]).Spec.Taints) == 0 })
	equal(t, "the busy node", run(t, rig.App{Cluster: c, Name: "app", Amend: on(g.first[1])}, 1), g.first[1:])
	equal(t, "the idle node", run(t, rig.App{Cluster: c, Name: "slow", CPU: "100m", Portless: true, Amend: on(g.first[0])}, 1), g.first[:1])
	var pods corev1.PodList
	check(t, c.Workload.Client.List(t.Context(), &pods, client.MatchingLabels{"app": "slow"}))
	check(t, c.Workload.Patch(t.Context(), &pods.Items[0], `{"metadata":{"finalizers":["rig.scaletx.dev/slow"]}}`))
	a, _ := startStock(t, c, append(hastyStock(), "--max-graceful-termination-sec=3600")...)
	eventually(t, func(context.Context) error {
		return says(fmt.Sprint(g.node(g.first[0]).Spec.Taints), "ToBeDeletedByClusterAutoscaler")
	})
	loopsFor(t, a, 2*time.Second, func() bool { return false })
	check(t, c.SetPods(t.Context(), 2))
	podsRun(t, c, 2)
	g.went(2, 3)
}
