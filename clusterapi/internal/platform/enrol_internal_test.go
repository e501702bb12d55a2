package platform

import (
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

func TestOldEnrolmentDoesNotTakeMachinesThatOthersHaveMadeSince(t *testing.T) {
	enrolled := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now := enrolled.Add(24 * time.Hour)
	for name, tc := range map[string]struct {
		machine    planner.Machine
		unattended bool
	}{
		"from before the enrolment": {planner.Machine{Created: enrolled.Add(-time.Hour)}, false},
		"claimed":                   {planner.Machine{Created: enrolled.Add(time.Hour), Claim: "uid"}, false},
		"made a moment ago":         {planner.Machine{Created: now.Add(-time.Minute)}, false},
		"unclaimed for too long":    {planner.Machine{Created: enrolled.Add(time.Hour)}, true},
	} {
		live := &Live{readAt: now, GroupObjects: GroupObjects{Machines: []*Machine{{State: tc.machine}}}}
		if got := live.unattendedSince(planner.NewMachines{From: enrolled}); got != tc.unattended {
			t.Errorf("a Machine that is %s: got %t, want %t", name, got, tc.unattended)
		}
	}
}
