package autoscaler

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// StartupRules are the core's flags that decide whether a Node is still starting.
//
// The core takes a Node that is not ready for one that is still starting, and counts on it, until the Node is
// --max-node-startup-time old. After that it takes it for broken, buys another, and may remove it.
//
// A group can have a start-up time of its own, but the protocol has no field for it. For each group the core can get one
// of two values: the flag, if we answer with no options, or zero, if we answer with any. Every other value is made from those two:
//   - For a shorter time, the core gets the flag until the group's youngest Node is that old, and zero from then on.
//   - The launcher raises the flag to the longest time that a group has, so that every time is a shorter one.
//   - Someone may set a longer time after that. The core then gets the flag, and when that runs out we stop saying
//     that the Node is the group's. The core sees a replica that has yet to join, and goes on waiting for it.
type StartupRules struct {
	// GroupDefault is --max-node-startup-time as the user has set it. It holds for a group that has no time of its own.
	GroupDefault time.Duration
	// CoreLimit is that flag as the core has it, which is longer if the launcher has raised it.
	CoreLimit time.Duration
	// Taints and TaintPrefixes name the startup taints, beside those that the core always knows.
	Taints, TaintPrefixes []string
}

// DefaultStartupRules returns the rules of a core that has the default flags.
func DefaultStartupRules() StartupRules {
	return StartupRules{GroupDefault: 15 * time.Minute, CoreLimit: 15 * time.Minute}
}

// Longest returns the CoreLimit that would cover the start-up time of every group. It is never less than the present one.
func (r StartupRules) Longest(groups []engine.Group) time.Duration {
	longest := r.CoreLimit
	for i := range groups {
		if autoscaled(groups[i].Settings) {
			longest = max(longest, r.timeOf(&groups[i]))
		}
	}
	return longest
}

// timeOf returns how long a group's Nodes may take to start.
func (r StartupRules) timeOf(g *engine.Group) time.Duration {
	return ptr.Deref(g.Settings.Options.MaxNodeStartupTime, r.GroupDefault)
}

// hasYoungNode reports whether a start-up time of zero could make the core give up on one of a group's Nodes too early.
// A young Node counts even if it is Ready, since the core also waits for things that we do not watch, such as a DRA driver.
func (r StartupRules) hasYoungNode(g *engine.Group, now time.Time) bool {
	limit := r.CoreLimit + timeoutMargin // The core's clock may be behind ours.
	if own := r.timeOf(g); own < r.CoreLimit {
		limit = own
	}
	return limit > 0 && slices.ContainsFunc(g.Machines, func(m engine.Machine) bool {
		return m.Node != nil && now.Sub(m.Node.Created) < limit
	})
}

// nodesToHide returns the Machines that we report as having no Node yet. Their Nodes are still starting and
// have used up the core's limit, or are about to, while the group gives them longer.
func (r StartupRules) nodesToHide(g *engine.Group, now time.Time) (machines []string) {
	own := g.Settings.Options.MaxNodeStartupTime
	if own == nil || *own <= r.CoreLimit {
		return nil
	}
	for _, m := range g.Machines {
		if m.Node == nil || m.Leaving || m.Failure.Class != "" {
			continue
		}
		// The core stops all scaling over a Node that has the GPU label, no GPU yet, and no group.
		if m.Node.HasLabel(gpuLabel) {
			continue
		}
		age := now.Sub(m.Node.Created)
		inExtraTime := age > r.CoreLimit-timeoutMargin && age < *own
		if inExtraTime && (!m.Ready || m.Node.HasTaint(r.isStartupTaint)) {
			machines = append(machines, m.Name)
		}
	}
	return machines
}

// builtInTaintPrefixes start the startup taints that the core knows without a flag.
var builtInTaintPrefixes = []string{"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/"}

func (r StartupRules) isStartupTaint(key string) bool {
	if key == corev1.TaintNodeNotReady || key == corev1.TaintNodeNetworkUnavailable || slices.Contains(r.Taints, key) {
		return true
	}
	startsKey := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	return slices.ContainsFunc(builtInTaintPrefixes, startsKey) || slices.ContainsFunc(r.TaintPrefixes, startsKey)
}
