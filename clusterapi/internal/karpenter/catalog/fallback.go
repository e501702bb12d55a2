package catalog

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

const (
	// fallbackMargin is for the core to delete the failed claim and make the next, and for us to choose that one's group.
	fallbackMargin = 5 * time.Second
	// A group is passed over for at most maxBackoffsPassedOver times its backoff, and at most maxTimePassedOver, from its failure.
	// Without a limit, other groups that keep failing would keep it out of use.
	maxBackoffsPassedOver = 10
	maxTimePassedOver     = 5 * time.Minute
)

// BeginFallback is for when a claim with these requests has failed, and the core is about to schedule its pods afresh. For that round, the groups
// that are large enough for the claim and have failed lately are unavailable, even if their backoff has ended. lastTried is the
// ID of the group in which the claim has just failed, and its own backoff decides when that is tried again.
//
// Say that five NodePools are out of quota, that each takes 15 s to fail, and that a sixth is good. The first one's backoff, 30 s, ends while the third
// is tried. The core prefers the first, so it would go back there, and would reach the sixth only once all the backoffs had grown.
func (c *Catalog) BeginFallback(requests corev1.ResourceList, lastTried string) {
	until := c.Scheduler.Now().Add(c.BatchTime + fallbackMargin)
	for _, g := range c.Engine.Templates() {
		switch {
		case g.ID.String() == lastTried:
			c.fallbacks.end(g.ID)
		case resources.Fits(requests, g.Template.Allocatable):
			c.fallbacks.start(g.ID, until)
		}
	}
}

// passesOver reports whether a fallback keeps a group from growing now.
func (c *Catalog) passesOver(g Group, now time.Time) bool {
	last := g.LastBackoff
	lately := min(maxBackoffsPassedOver*last.Until.Sub(last.Since), maxTimePassedOver)
	return now.Before(last.Since.Add(lately)) && c.fallbacks.active(g.ID, now)
}
