package platform_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Clusters hold values like this through an upgrade, so it never changes: a new format gets a new one.
const storedEnrolment = `{"version":1,"uid":"0b1c2d3e","since":{"from":"2030-01-01T00:00:00Z","except":["workers-a"]}}`

var storedTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestEnrolmentIsTheGroupsOwn(t *testing.T) {
	for record, want := range map[string]bool{
		`{"version":1,"uid":"a","since":{"from":"2030-01-01T00:00:00Z","except":["m"]}}`: true,
		`{"version":1,"uid":"moved","since":{}}`:                                         false,
		`{"version":2,"uid":"a"}`:                                                        false,
		`{`:                                                                              false,
	} {
		u := platformtest.Object(t, "metadata: {uid: a}")
		u.SetAnnotations(map[string]string{wellknown.EnrolledAnnotation: record})
		if state, _ := (platform.GroupObjects{Group: platformtest.Group(t, machineapi.MachineSet, u)}).State(time.Time{}); state.Enrolled != want || want && len(state.SinceEnrolment.Except) != 1 {
			t.Errorf("%s: got %+v", record, state)
		}
	}
}

func TestEnrolmentFormat1IsStillRead(t *testing.T) {
	g := platformtest.Annotated(t, wellknown.EnrolledAnnotation, storedEnrolment)
	state, _ := platform.GroupObjects{Group: g}.State(time.Time{})
	for m, want := range map[*planner.Machine]bool{
		{Name: "older", Created: storedTime.Add(-time.Second)}: false,
		{Name: "workers-a", Created: storedTime}:               false,
		{Name: "workers-b", Created: storedTime}:               true,
	} {
		if got := state.Enrolled && state.SinceEnrolment.Includes(m); got != want {
			t.Errorf("a claim may take %s: %t", m.Name, got)
		}
	}
	if got, err := json.Marshal(g.EnrolmentRecord()); err != nil || string(got) != storedEnrolment {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzEnrolment(f *testing.F) {
	for _, seed := range []string{"", "{", "null", storedEnrolment, `{"version":2,"uid":"0b1c2d3e"}`, `{"version":1,"uid":"0b1c2d3e","since":7}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		state, _ := platform.GroupObjects{Group: platformtest.Annotated(t, wellknown.EnrolledAnnotation, text)}.State(time.Time{})
		// A record that is read in part would have no time, and hand older Machines to claims.
		var whole platform.EnrolmentRecord
		own := json.Unmarshal([]byte(text), &whole) == nil && whole.Version == 1 && whole.UID == "0b1c2d3e"
		if state.Enrolled != own || own && !cmp.Equal(state.SinceEnrolment, whole.Since) || state.Unusable.Holds() {
			t.Fatalf("got %+v", state)
		}
	})
}

func TestNewerEnrolmentOfAnotherShapeIsKept(t *testing.T) {
	g := platformtest.Annotated(t, wellknown.EnrolledAnnotation, `{"version":2,"since":7}`)
	if got := g.EnrolmentRecord(); got.Version != 2 {
		t.Errorf("it has read %+v", got)
	}
}

func TestEnrolmentIsGivenAsWeWouldWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		storedEnrolment:                          storedEnrolment,
		" " + storedEnrolment:                    storedEnrolment,
		`{"version":1,"uid":"moved","since":{}}`: "",
	} {
		if got := platformtest.Annotated(t, wellknown.EnrolledAnnotation, text).Enrolment(); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
