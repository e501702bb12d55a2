package catalog

import (
	"slices"
	"time"
)

const (
	// fallbackTime is the longest that the core gathers pods, by default, before it schedules them.
	fallbackTime = 10 * time.Second
	// A group is passed over for at most maxBackoffsPassedOver times its backoff, and at most maxTimePassedOver, from its failure.
	// Without a limit, other groups that keep failing would keep it out of use.
	maxBackoffsPassedOver = 10
	maxTimePassedOver     = 5 * time.Minute
)

// fallback is the time in which the core schedules afresh the pods of a claim that has failed.
type fallback struct {
	until time.Time
	// failedIn holds the IDs of the groups that the claim has just failed in. Their own backoff decides when they are tried again.
	failedIn []string
}

// BeginFallback is for when a claim has failed in these groups, and the core is about to schedule its pods afresh.
// For that round, the other groups that have failed lately are unavailable, even if their backoff has ended.
//
// Say that the NodePools A to E are out of quota, and each takes 15 s to fail. The backoff of A, 30 s, ends while C is tried.
// The core prefers A, so it would go back to A and then to B, and would reach F only once all their backoffs had grown.
func (c *Catalog) BeginFallback(failedIn []string) {
	c.fallback.Store(&fallback{until: c.Scheduler.Now().Add(fallbackTime), failedIn: failedIn})
}

// passesOver reports whether the fallback, which may be nil, keeps a group from growing now.
func (f *fallback) passesOver(g Group, now time.Time) bool {
	if f == nil || !now.Before(f.until) {
		return false
	}
	last := g.LastBackoff
	limit := min(maxBackoffsPassedOver*last.Until.Sub(last.Since), maxTimePassedOver)
	return now.Before(last.Since.Add(limit)) && !slices.Contains(f.failedIn, g.ID.String())
}
