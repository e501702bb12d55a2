package catalog

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

func TestAFallbackPassesOverTheGroupsThatFailedLately(t *testing.T) {
	for name, tc := range map[string]struct {
		// The group failed this long before the fallback began, and backed off for this long. It is looked at after a delay.
		ago, backoff, delay time.Duration
		spare               int32
		failedByThisClaim   bool
		available           bool
	}{
		"it has never failed":             {available: true},
		"its backoff has just ended":      {ago: 31 * time.Second, backoff: 30 * time.Second},
		"the fallback is over":            {ago: 31 * time.Second, backoff: 30 * time.Second, delay: 10 * time.Second, available: true},
		"it has a spare replica":          {ago: 31 * time.Second, backoff: 30 * time.Second, spare: 1, available: true},
		"it failed ten backoffs ago":      {ago: 20 * time.Second, backoff: 2 * time.Second, available: true},
		"it failed five minutes ago":      {ago: 5 * time.Minute, backoff: 4 * time.Minute, available: true},
		"the claim has just failed in it": {backoff: time.Second, delay: 2 * time.Second, failedByThisClaim: true, available: true},
	} {
		t.Run(name, func(t *testing.T) {
			clock, c, group := clocktesting.NewFakeClock(time.Now()), newCatalog(), fixture.Group("a", "4", 1)
			c.Scheduler, group.Spare = host.Real(clock), tc.spare
			if since := clock.Now().Add(-tc.ago); tc.backoff > 0 {
				group.LastBackoff = planner.Backoff{Attempts: 1, Since: since, Until: since.Add(tc.backoff)}
			}
			fixture.Equal(t, "available before the fallback", c.Available(c.Group(&group)), true)

			failedIn := []string{"another"}
			if tc.failedByThisClaim {
				failedIn = append(failedIn, group.ID.String())
			}
			c.BeginFallback(failedIn)
			clock.Step(tc.delay)
			fixture.Equal(t, "available", c.Available(c.Group(&group)), tc.available)
		})
	}
}
