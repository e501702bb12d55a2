package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

// table prints a row each time the scene changes, so that it reads the same in a terminal and in a log.
type table struct {
	out   io.Writer
	start time.Time
	last  string
}

func newTable(out io.Writer) *table {
	_, _ = fmt.Fprint(out, `     PODS            | preferred                     | fallback
TIME pending running | replicas nodes state          | replicas nodes state
`)
	return &table{out: out, start: time.Now()}
}

func (t *table) row(s scene) {
	row := fmt.Sprintf("%7d %7d | %8d %5d %-14s | %8d %5d %s", s.pods.Pending, len(s.pods.Running),
		s.preferred.Replicas, len(s.preferred.Joined()), activity(s.preferred),
		s.fallback.Replicas, len(s.fallback.Joined()), activity(s.fallback))
	if row != t.last {
		t.last = row
		_, _ = fmt.Fprintf(t.out, "%3.0fs %s\n", time.Since(t.start).Seconds(), row)
	}
}

func (t *table) caption(text string) { _, _ = fmt.Fprintf(t.out, "     -> %s\n", text) }

func activity(s rig.State) string {
	l := s.Ledger
	owed := slices.ContainsFunc(l.ScaleUps, func(g planner.ScaleUp) bool { return g.Owed })
	switch {
	case owed, l.Decrement.ID != "" && l.Backoff.Active(time.Now()):
		return "rolling back"
	case l.Decrement.ID != "", len(s.Machines) > int(s.Replicas) && !l.Backoff.Active(time.Now()):
		return "shrinking"
	case l.Recovery.Probe != "":
		return "probing"
	case l.Recovery.Open():
		return "failed Machine"
	case outOfQuota(s) > 0:
		return "out of quota"
	case len(l.ScaleUps) > 0:
		return "growing"
	case l.Backoff.Active(time.Now()):
		return "backing off"
	}
	return "-"
}
