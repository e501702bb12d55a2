package e2e

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// situation is a cluster as an owner might have set it up for the in-tree provider, and the pods that arrive there.
type situation struct {
	Groups []groupSetup
	Flags  []string
	Apps   []appSetup
	// Dropped is set if the in-tree provider ignores one of the groups. We then have more to choose from, so node counts do not compare.
	Dropped bool
}

type groupSetup struct {
	Spec rig.GroupSpec
	// Infrastructure, unless it is empty, is the status of its infrastructure template.
	Infrastructure string
	// Devices is how many DRA devices its Nodes have, and StartsFor how long they keep a startup taint.
	Devices   int
	StartsFor time.Duration
	// HadANode is set if the group has had a Node, and has lost it, before the autoscaler's last restart.
	HadANode bool
}

type appSetup struct {
	Pods      int32
	CPU       string
	Portless  bool
	Selector  map[string]string
	Tolerates []string
	// Resource, unless it is empty, is one more request, as name=amount.
	Resource string
	// Device gives its one pod a ResourceClaim.
	Device bool
}

// author makes up the parts of a situation. The values come from the in-tree provider's manual, and from what vendors' tools and template engines write.
type author struct{ *rand.Rand }

func (d author) oneOf(options ...string) string { return options[d.IntN(len(options))] }
func (d author) oneIn(n int) bool               { return d.IntN(n) == 0 }

func generateSituation(seed uint64) situation {
	d := author{rand.New(rand.NewPCG(seed, 0))}
	var s situation
	for _, name := range []string{"a", "b", "c"}[:1+d.IntN(3)] {
		g, dropped := d.group(name)
		s.Groups, s.Dropped = append(s.Groups, g), s.Dropped || dropped
	}
	// The priority expander comes last, so that no choice is left to chance.
	s.Flags = []string{"--expander=" + d.oneOf("priority", "least-waste,priority", "most-pods,priority", "least-nodes,priority"), "--startup-taint=example.com/agent"}
	for _, flags := range []string{
		"--balance-similar-node-groups --balancing-ignore-label=" + rig.GroupLabel, "--enforce-node-group-min-size", "--max-nodes-total=3", "--cores-total=0:16",
		"--max-node-provision-time=5m", "--max-node-startup-time=30m", "--ignore-daemonsets-utilization", "--scale-down-enabled=false", "--status-taint=dedicated-status",
	} {
		if d.oneIn(5) {
			s.Flags = append(s.Flags, strings.Fields(flags)...)
		}
	}
	for range 1 + d.IntN(2) {
		s.Apps = append(s.Apps, d.app(s.Groups[d.IntN(len(s.Groups))]))
	}
	return s
}

func (d author) group(name string) (g groupSetup, dropped bool) {
	spec := &g.Spec
	*spec = rig.GroupSpec{Name: name, CPUs: 2 << d.IntN(3), Max: 1 + d.Int32N(3), Annotations: map[string]string{}}
	switch d.IntN(6) {
	case 0:
		spec.Replicas, spec.Min = 1, d.Int32N(2)
	case 1, 2:
		g.HadANode = true
	}
	if d.oneIn(5) {
		spec.Kind = "MachineSet"
	}
	set := func(key string, values ...string) { spec.Annotations[capacityKey+key] = d.oneOf(values...) }
	switch gib := 4 * spec.CPUs; d.IntN(8) {
	case 0:
		spec.Undescribed, dropped = true, spec.Replicas == 0
	case 1:
		spec.Undescribed = true
		g.Infrastructure = fmt.Sprintf(`{"capacity":{"cpu":"%d","memory":"%dGi"},"nodeInfo":{"architecture":%q,"operatingSystem":"linux"}}`, spec.CPUs, gib, runtime.GOARCH)
	default:
		set("cpu", strconv.Itoa(spec.CPUs), fmt.Sprint(spec.CPUs, "000m"), fmt.Sprint(spec.CPUs, ".0"))
		set("memory", fmt.Sprint(gib, "Gi"), fmt.Sprint(gib, "G"), fmt.Sprint(gib<<10, "Mi"), fmt.Sprint(gib<<10, "M"), strconv.Itoa(gib<<30), strconv.Itoa(gib<<10))
	}
	if d.oneIn(2) {
		set("ephemeral-disk", "50", "100Gi", "20G", "0", "")
	}
	if d.oneIn(3) {
		set("maxPods", "110", "200", "0", "")
	}
	if d.oneIn(10) {
		set(d.oneOf("maxPods", "gpu-count", "ephemeral-disk"), "<no value>", "null", "${SIZE}", " 2")
		dropped = true
	}
	if d.oneIn(6) {
		set("csi-driver", "ebs.csi.aws.com=25", "ebs.csi.aws.com=25,efs.csi.aws.com=16")
	}
	d.addDevices(&g, set)
	d.addLabelsAndTaints(&g, set)
	for _, option := range [][]string{
		{"scaledownutilizationthreshold", "0.7", "1.01", "-1", ""}, {"scaledowngpuutilizationthreshold", "0.5", "half"}, {"scaledownunneededtime", "20m0s", "1H", "10"},
		{"scaledownunreadytime", "20m0s"}, {"maxnodeprovisiontime", "20m0s", "2m"}, {"maxnodestartuptime", "20m0s", "2m"},
	} {
		if d.oneIn(4) {
			spec.Annotations[optionKey+option[0]] = d.oneOf(option[1:]...)
		}
	}
	return g, dropped
}

func (d author) addDevices(g *groupSetup, set func(string, ...string)) {
	if _, taken := g.Spec.Annotations[capacityKey+"gpu-count"]; taken {
		return
	}
	switch d.IntN(9) {
	case 0, 1:
		set("gpu-count", "2")
		set("gpu-type", "nvidia.com/gpu")
		g.Spec.Resources = append(g.Spec.Resources, "nvidia.com/gpu=2")
	case 2, 3:
		set("gpu-count", "2")
		set("dra-driver", draDriver)
		// Without the taint, a second node would depend on whether the driver or the core is the quicker.
		g.Devices, g.Spec.Taints = 2, append(g.Spec.Taints, "example.com/agent=:NoSchedule")
	case 4:
		set("gpu-count", "0", "", "1")
		set("gpu-type", "", "none", "A100")
	}
	if d.oneIn(6) {
		g.Spec.Resources = append(g.Spec.Resources, "hugepages-2Mi=1Gi")
	}
}

func (d author) addLabelsAndTaints(g *groupSetup, set func(string, ...string)) {
	spec := &g.Spec
	var labels []string
	for _, label := range []string{"team=" + d.oneOf("web", "db"), "topology.kubernetes.io/zone=" + d.oneOf("a", "b"), "topology.ebs.csi.aws.com/zone=a", "spot="} {
		if d.oneIn(2) {
			if spec.Secret = append(spec.Secret, label); !d.oneIn(4) {
				labels = append(labels, label)
			}
		}
	}
	set("labels", strings.Join(labels, ",")+d.oneOf("", "", ",", ",oops", ",key=not valid", ",=x"))
	if d.oneIn(3) {
		taint := "dedicated=" + d.oneOf("db", "") + ":" + d.oneOf("NoSchedule", "NoExecute", "PreferNoSchedule")
		if spec.Taints = append(spec.Taints, taint); !d.oneIn(4) {
			set("taints", taint+d.oneOf("", ",", ",oops", ",a=b:Never"))
		}
	} else if d.oneIn(5) {
		set("taints", "", "[]", "<no value>")
	}
	if d.oneIn(4) {
		g.StartsFor, spec.Taints = 4*time.Second, append(spec.Taints, startupTaint+"=:NoSchedule")
	}
}

// app is meant for one group, though others may suit it, and its owner may have got something wrong.
func (d author) app(g groupSetup) appSetup {
	a := appSetup{Pods: 1 + d.Int32N(2), Portless: d.oneIn(2)}
	a.CPU = fmt.Sprint(g.Spec.CPUs*[]int{25, 100, 250, 375, 500, 750, 900, 1000}[d.IntN(8)], "m")
	if labels := g.Spec.Secret; len(labels) > 0 && d.oneIn(2) {
		key, value, _ := strings.Cut(d.oneOf(labels...), "=")
		a.Selector = map[string]string{key: value}
	} else if d.oneIn(4) {
		a.Selector = map[string]string{d.oneOf("kubernetes.io/os", "beta.kubernetes.io/os"): "linux"}
	}
	if !d.oneIn(4) {
		a.Tolerates = []string{"dedicated"}
	}
	switch {
	case g.Devices > 0 && !d.oneIn(3):
		a.Pods, a.Device = 1, true
	case slices.Contains(g.Spec.Resources, "nvidia.com/gpu=2") && !d.oneIn(3):
		a.Resource = "nvidia.com/gpu=1"
	case slices.Contains(g.Spec.Resources, "hugepages-2Mi=1Gi") && d.oneIn(2):
		a.Resource = "hugepages-2Mi=512Mi"
	case d.oneIn(3):
		a.Resource = d.oneOf("memory=1Gi", "memory=6Gi")
	}
	return a
}
