package catalog

import (
	"cmp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// fixedGroups is an [Engine] whose groups never change.
type fixedGroups []engine.Group

func (groups fixedGroups) Groups() []engine.Group    { return groups }
func (groups fixedGroups) Templates() []engine.Group { return groups }

func TestAFallbackPassesOverTheGroupsThatFailedLately(t *testing.T) {
	const ago, backoff = 31 * time.Second, 30 * time.Second
	for name, tc := range map[string]struct {
		// The group failed this long before the fallback began, and backed off for this long. It is looked at after a delay.
		ago, backoff, delay time.Duration
		spare               int32
		// claimCPU is what the failed claim asked for. The group has 4.
		claimCPU string
		// failedAgain is set if the next claim fails in the group itself.
		failedAgain bool
		available   bool
	}{
		"it has never failed":             {available: true},
		"its backoff has just ended":      {ago: ago, backoff: backoff},
		"the core has gathered pods long": {ago: ago, backoff: backoff, delay: 22 * time.Second},
		"the fallback is over":            {ago: ago, backoff: backoff, delay: 25 * time.Second, available: true},
		"it has a spare replica":          {ago: ago, backoff: backoff, spare: 1, available: true},
		"it is too small for the claim":   {ago: ago, backoff: backoff, claimCPU: "8", available: true},
		"it failed ten backoffs ago":      {ago: 20 * time.Second, backoff: 2 * time.Second, available: true},
		"it failed five minutes ago":      {ago: 5 * time.Minute, backoff: 4 * time.Minute, available: true},
		"it is the last that was tried":   {backoff: time.Second, delay: 2 * time.Second, failedAgain: true, available: true},
	} {
		t.Run(name, func(t *testing.T) {
			clock, c, group := clocktesting.NewFakeClock(time.Now()), newCatalog(), fixture.Group("a", "4", 1)
			group.Spare = tc.spare
			if since := clock.Now().Add(-tc.ago); tc.backoff > 0 {
				group.LastBackoff = planner.Backoff{Attempts: 1, Since: since, Until: since.Add(tc.backoff)}
			}
			c.Engine, c.Scheduler, c.BatchTime = fixedGroups{group}, host.Real(clock), 20*time.Second
			fixture.Equal(t, "available before the fallback", c.Available(c.Group(&group)), true)

			requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cmp.Or(tc.claimCPU, "1"))}
			c.BeginFallback(requests, "another")
			if tc.failedAgain {
				c.BeginFallback(requests, group.ID.String())
			}
			clock.Step(tc.delay)
			fixture.Equal(t, "available", c.Available(c.Group(&group)), tc.available)
		})
	}
}
