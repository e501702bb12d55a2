package engine

import (
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

func TestUnmarkWithNoAnswerCountsWhileItCanLand(t *testing.T) {
	seen := time.Unix(1000, 0)
	until := seen.Add(time.Minute)
	version := func(v string) platform.Meta { return platform.Meta{Name: "m", UID: "uid", ResourceVersion: v} }
	for name, tc := range map[string]struct {
		stored    string
		now, want time.Time
	}{
		"the Machine is as it was":      {"1", seen, until},
		"the Machine has been written":  {"2", seen, seen},
		"the API server has dropped it": {"1", until.Add(time.Second), seen},
	} {
		o := &observer{lastUnmarked: seen, pendingUnmarks: []lateWrite{{version("1"), until}}}
		f := platform.GroupObjects{Machines: []*platform.Machine{{Meta: version(tc.stored)}}}
		if got := o.latestUnmark(f, tc.now); !got.Equal(tc.want) {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
