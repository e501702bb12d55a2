package autoscaler

import (
	"bytes"
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// The core takes a Node that is not ready for one that is still starting, and counts on it, until the Node is
// --max-node-startup-time old. After that it takes it for broken, buys another, and may remove it.
//
// The protocol has no field for a group's own start-up time. For each group the core can get one of two values: the
// flag, if we answer with no options, or zero, if we answer with any. Every other value is made from those two:
//   - A shorter time is the flag until the group's youngest Node is that old, and zero from then on.
//   - The launcher raises the flag to the longest time that a group has, so that every time is a shorter one.
//   - A longer time that is set later is the flag, and then we stop saying that the Node is the group's. The core sees a replica that has yet to join.

// defaultStartup holds for a core that has the default flags.
var defaultStartup = startupRules{usual: 15 * time.Minute, limit: 15 * time.Minute}

// startupRules are the core's flags that decide whether a Node is starting.
type startupRules struct {
	// usual is the flag as the user has set it, and limit as the core has it.
	usual, limit time.Duration
	// taints and prefixes name the startup taints, beside those that the core always knows.
	taints, prefixes []string
}

// timeOf returns how long a group's Nodes may take to start.
func (r startupRules) timeOf(g *engine.Group) time.Duration {
	return ptr.Deref(g.Settings.Options.MaxNodeStartupTime, r.usual)
}

// raise returns the argument that gives the stock binary the longest time of any group, or none if it has that or has no such flag.
func (r *startupRules) raise(ctx context.Context, stock string, groups []engine.Group) []string {
	longest := r.limit
	for i := range groups {
		if autoscaled(groups[i].Settings) {
			longest = max(longest, r.timeOf(&groups[i]))
		}
	}
	if longest == r.limit {
		return nil
	}
	// Releases before 1.35 stop at a flag that they do not know. The exit status after --help says nothing.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	help := exec.CommandContext(ctx, stock, "--help")
	help.WaitDelay = time.Second
	if usage, _ := help.CombinedOutput(); !bytes.Contains(usage, []byte("--"+flagStartupTime)) {
		return nil
	}
	r.limit = longest
	return []string{"--" + flagStartupTime + "=" + longest.String()}
}

// needsFlag reports whether a start-up time of zero could make the core give up on one of a group's Nodes too early.
// Any young Node counts, since the core also waits for things that we do not watch, such as a DRA driver.
func (r startupRules) needsFlag(g *engine.Group, now time.Time) bool {
	limit := r.limit + verdictMargin // The core's clock may be behind ours.
	if own := r.timeOf(g); own < r.limit {
		limit = own
	}
	return limit > 0 && slices.ContainsFunc(g.Machines, func(m engine.Machine) bool {
		return m.Node != nil && now.Sub(m.Node.Created) < limit
	})
}

// overtime returns the Machines whose Nodes have used up the flag's time to start, or are about to, while the group gives them longer.
func (r startupRules) overtime(g *engine.Group, now time.Time) (machines []string) {
	own := g.Settings.Options.MaxNodeStartupTime
	if own == nil || *own <= r.limit {
		return nil
	}
	for _, m := range g.Machines {
		// The core stops all scaling over a Node that has the GPU label, no GPU yet, and no group.
		if m.Node == nil || m.Leaving || m.Failure.Class != "" || m.Node.HasLabel(gpuLabel) {
			continue
		}
		if age := now.Sub(m.Node.Created); age > r.limit-verdictMargin && age < *own && (!m.Ready || m.Node.HasTaint(r.isStartupTaint)) {
			machines = append(machines, m.Name)
		}
	}
	return machines
}

func (r startupRules) isStartupTaint(key string) bool {
	prefixes := append([]string{"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/"}, r.prefixes...)
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeNetworkUnavailable || slices.Contains(r.taints, key) ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
