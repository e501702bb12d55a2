package provisioningrequest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The next leader may be of another release, so these texts must stay readable.
func TestStoredProgress(t *testing.T) {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		text       string
		want       progress
		unreadable bool
	}{
		"not accepted": {},
		"every field": {
			text: `{"servedBy":"karpenter","attempts":2,` +
				`"attempt":{"group":"MachineDeployment/ns/dear","nodePool":"gpu","nodes":8,"started":"2026-01-02T12:00:00Z","opened":true,"contested":true},` +
				`"failures":[{"group":"MachineDeployment/ns/cheap","message":"no quota"}],"alone":true,` +
				`"rolledBack":{"group":"MachineDeployment/ns/cheap","at":"2026-01-02T12:00:00Z"},"bookedUntil":"2026-01-02T12:00:00Z"}`,
			want: progress{
				ServedBy: "karpenter", Attempts: 2, Alone: true, BookedUntil: noon,
				Attempt:    &attempt{Group: groupID("dear").String(), NodePool: "gpu", Nodes: 8, Started: noon, Opened: true, Contested: true},
				Failures:   []failure{{Group: groupID("cheap").String(), Message: "no quota"}},
				RolledBack: &rollback{Group: groupID("cheap").String(), At: noon},
			},
		},
		"a field of a later release": {text: `{"servedBy":"karpenter","later":1}`, want: progress{ServedBy: "karpenter"}},
		"torn":                       {text: `{"servedBy":"karp`, unreadable: true},
		"of the wrong type":          {text: `{"servedBy":"karpenter","attempts":"2"}`, unreadable: true},
		"an attempt for no nodes":    {text: `{"servedBy":"karpenter","attempts":1,"attempt":{"group":"MachineDeployment/ns/dear"}}`, unreadable: true},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := progressOf(&object{Status: status{Details: map[string]string{"progress": tc.text}}})
			if diff := cmp.Diff(tc.want, got); diff != "" || (err != nil) != tc.unreadable {
				t.Errorf("got the error %v and the progress (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestEachAttemptHasItsOwnTransaction(t *testing.T) {
	for attempts, want := range map[int]string{1: "request-0a1b-1", 2: "request-0a1b-2"} {
		if got := (&progress{Attempts: attempts}).transaction("0a1b"); got != want || !isForRequest(got) {
			t.Errorf("attempt %d has the transaction %q, want %q and that it is known for a request's", attempts, got, want)
		}
	}
	if isForRequest("tx-0a1b") {
		t.Error("another caller's transaction was taken for a request's, and would be rolled back")
	}
}

func TestLongestProgressFitsInADetail(t *testing.T) {
	const limit = 32 << 10
	group := machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: strings.Repeat("n", 63), Name: strings.Repeat("g", 253)}.String()
	p := progress{ServedBy: group, Attempt: &attempt{Group: group, NodePool: group}, RolledBack: &rollback{Group: group}}
	for range maxAttempts {
		// JSON takes 6 bytes for this character.
		p.Failures = append(p.Failures, failure{Group: group, Message: safetext.Clean(strings.Repeat("<", limit))})
	}
	if encoded, err := json.Marshal(p); err != nil || len(encoded) > limit {
		t.Errorf("got %d bytes and the error %v, want at most %d", len(encoded), err, limit)
	}
}

func TestUpdateLeavesTheStoredRequestAlone(t *testing.T) {
	stored := func() *request {
		r := requestThatIs("provisioned")
		r.progress.Failures, r.Status.Details = []failure{{Group: "cheap"}}, map[string]string{groupDetail: "dear"}
		return r
	}
	r := stored()
	u := r.newUpdate()
	u.progress.Attempt.Opened, u.progress.Failures[0].Message, u.details[groupDetail] = true, "changed", "changed"
	u.setJoined(1)
	if diff := cmp.Diff([]any{stored().progress, stored().Status}, []any{r.progress, r.Status}); diff != "" {
		t.Errorf("after an update that was never written (-want +got):\n%s", diff)
	}
}
