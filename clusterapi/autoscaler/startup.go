package autoscaler

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// The core takes a Node that is not ready for one that is still starting, and counts on it, until the Node is
// --max-node-startup-time old. After that it takes it for broken, buys another, and may remove it.
//
// The protocol has no field for a group's own start-up time. For each group the core can get one of two values: the
// flag, if we answer with no options, or zero, if we answer with any. Every other value is made from those two:
//   - A shorter time is the flag until the group's youngest Node is that old, and zero from then on.
//   - A longer time is the flag, and then we stop saying that the Node is the group's. The core sees a replica that has yet to join.

const defaultStartupTime = 15 * time.Minute

// startupRules are the core's flags that decide whether a Node is starting.
type startupRules struct {
	limit time.Duration
	// taints and prefixes name the startup taints, beside those that the core always knows.
	taints, prefixes []string
}

// needsFlag reports whether a start-up time of zero could make the core give up on one of a group's Nodes too early.
// Any young Node counts, since the core also waits for things that we do not watch, such as a DRA driver.
func (r startupRules) needsFlag(g *nodegroup.Group, now time.Time) bool {
	limit := r.limit + verdictMargin // The core's clock may be behind ours.
	if own := g.Settings.Options.MaxNodeStartupTime; own != nil && *own < r.limit {
		limit = *own
	}
	return limit > 0 && slices.ContainsFunc(g.Machines, func(m nodegroup.Machine) bool {
		if m.Node == nil {
			return m.ProviderID != "" && !m.Leaving && now.Sub(m.Created) < g.JoinTimeout // Its Node may be in the core's cache before it is in ours.
		}
		return now.Sub(m.Node.Created) < limit
	})
}

// overtime returns the Machines whose Nodes have used up the flag's time to start, or are about to, and have more of the group's own.
func (r startupRules) overtime(g *nodegroup.Group, now time.Time) (machines []string) {
	own := g.Settings.Options.MaxNodeStartupTime
	if own == nil || *own <= r.limit {
		return nil
	}
	for _, m := range g.Machines {
		if m.Node == nil || m.Leaving || m.Failure.Class != "" {
			continue
		}
		if age := now.Sub(m.Node.Created); age > r.limit-verdictMargin && age < *own && r.unready(g, m) {
			machines = append(machines, m.Name)
		}
	}
	return machines
}

// unready reports whether the core is known to see a Machine's Node as not ready.
func (r startupRules) unready(g *nodegroup.Group, m nodegroup.Machine) bool {
	awaitsGPU := m.Node.HasLabel(gpuLabel) && !m.Node.HasDevices() && g.Template.Devices.Count == 0
	return !m.Ready || awaitsGPU || m.Node.HasTaint(r.isStartupTaint)
}

func (r startupRules) isStartupTaint(key string) bool {
	prefixes := append([]string{"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/"}, r.prefixes...)
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeNetworkUnavailable || slices.Contains(r.taints, key) ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
