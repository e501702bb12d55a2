package platform

import (
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestEnrolmentIsTheGroupsOwn(t *testing.T) {
	for record, want := range map[string]bool{
		`{"version":1,"uid":"a","since":{"from":"2030-01-01T00:00:00Z","except":["m"]}}`: true,
		`{"version":1,"uid":"moved","since":{}}`:                                         false,
		`{"version":2,"uid":"a"}`:                                                        false,
		`{`:                                                                              false,
	} {
		u := object(t, "metadata: {uid: a}")
		u.SetAnnotations(map[string]string{wellknown.EnrolledAnnotation: record})
		if state, _ := (GroupObjects{Group: testClient(t).parseScalable(machineapi.MachineSet, u)}).State(time.Time{}); state.Enrolled != want || want && len(state.SinceEnrolment.Except) != 1 {
			t.Errorf("%s: got %+v", record, state)
		}
	}
}

// A change of this value would have Karpenter replace every node of a MachineSet.
func TestRevisionNeverChanges(t *testing.T) {
	const stored = "61c15ae2a27b1054"
	for spec, same := range map[string]bool{
		"{version: v1.36.0, infrastructureRef: {apiGroup: g, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b}}}":                                        true,
		"{version: v1.36.0, infrastructureRef: {apiVersion: g/v1, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b, namespace: x}}, minReadySeconds: 5}": true,
		"{version: v1.36.1, infrastructureRef: {apiGroup: g, kind: K, name: a}, bootstrap: {configRef: {kind: B, name: b}}}":                                        false,
		"{version: v1.36.0, infrastructureRef: {apiGroup: g, kind: K, name: c}, bootstrap: {configRef: {kind: B, name: b}}}":                                        false,
	} {
		if got := revisionOf(object(t, "spec: {template: {spec: "+spec+"}}")); (got == stored) != same {
			t.Errorf("%s: got %s", spec, got)
		}
	}
}

func TestOldEnrolmentDoesNotTakeMachinesThatOthersHaveMadeSince(t *testing.T) {
	line := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now := line.Add(24 * time.Hour)
	for name, tc := range map[string]struct {
		machine    planner.Machine
		unattended bool
	}{
		"from before the line":   {planner.Machine{Created: line.Add(-time.Hour)}, false},
		"claimed":                {planner.Machine{Created: line.Add(time.Hour), Claim: "uid"}, false},
		"made a moment ago":      {planner.Machine{Created: now.Add(-time.Minute)}, false},
		"unclaimed for too long": {planner.Machine{Created: line.Add(time.Hour)}, true},
	} {
		live := &Live{read: now, GroupObjects: GroupObjects{Machines: []*Machine{{State: tc.machine}}}}
		if got := live.unattendedSince(planner.NewMachines{From: line}); got != tc.unattended {
			t.Errorf("a Machine that is %s: got %t, want %t", name, got, tc.unattended)
		}
	}
}
