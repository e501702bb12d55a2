package engine

import (
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// source is where a view comes from, and who looks at it.
type source int

const (
	// A glance is a reader's. It may be older than the last view of whoever has the turn, so it times nothing.
	glance source = iota
	cached
	fresh
)

// sighting is since when a Machine has shown its present mark and fault.
type sighting struct {
	uid, mark string
	markSeen  time.Time
	// leftoverSeen is zero unless it has the previous provider's mark.
	leftoverSeen time.Time
	// first is set if it ranks with the marked ones.
	first     bool
	class     txn.Class
	faultSeen time.Time
}

// lateWrite can land on this version of an object, until then.
type lateWrite struct {
	platform.Meta
	until time.Time
}

// lastDemotion returns the last time at which a mark came off a Machine, or can yet. It needs the mutex.
func (g *group) lastDemotion(f platform.GroupObjects, now time.Time) time.Time {
	last := g.demoted
	g.unmarking = slices.DeleteFunc(g.unmarking, func(w lateWrite) bool { return now.After(w.until) })
	for _, w := range g.unmarking {
		if w.until.After(last) && slices.ContainsFunc(f.Machines, func(m *platform.Machine) bool { return m.Meta == w.Meta }) {
			last = w.until
		}
	}
	return last
}

type size struct {
	replicas, live int32
	machines       int
}

// see times what a view shows from when this process first saw it. A fault counts from the last
// write of the status that shows it, if that was earlier, as it is after a restart. It needs the mutex.
func (g *group) see(v *planner.View, from source, now time.Time) {
	var sightings map[string]sighting
	current, demoted := size{replicas: v.Group.Replicas, machines: len(v.Machines)}, false
	for i := range v.Machines {
		m := &v.Machines[i]
		s, first := g.sightings[m.Name], m.Rank >= planner.RankMarked
		if !m.Deleting() {
			current.live++
			// An error that comes and goes on a Machine that is no Node puts nothing at risk.
			demoted = demoted || s.first && !first && (m.Joined || s.class == "" || s.mark != "")
		}
		if m.Mark == "" && m.Fault.Class == "" && !first {
			continue
		}
		if s.uid != m.UID {
			s = sighting{uid: m.UID}
		}
		if s.first = first; s.mark != m.Mark {
			s.mark, s.markSeen = m.Mark, now
		}
		if s.class != m.Fault.Class {
			s.class, s.faultSeen = m.Fault.Class, now
		}
		if shown := m.FaultSeen; !shown.IsZero() && shown.Before(s.faultSeen) {
			s.faultSeen = shown
		}
		if !m.LeftoverMark {
			s.leftoverSeen = time.Time{}
		} else if s.leftoverSeen.IsZero() {
			s.leftoverSeen = now
		}
		m.MarkSeen, m.FaultSeen, m.LeftoverSeen = s.markSeen, s.faultSeen, s.leftoverSeen
		if sightings == nil {
			sightings = map[string]sighting{}
		}
		sightings[m.Name] = s
	}
	if from == glance {
		return
	}
	if g.sightings = sightings; demoted {
		g.demoted = now
	}
	// A cache that lags differs from each fresh view, which is no change.
	last := g.sizes[from]
	if current.machines < last.machines {
		g.vacated = now
	}
	if current.replicas != last.replicas || current.live != last.live {
		g.resized = now
	}
	if current != last {
		g.sizes[from], g.sizes[fresh] = current, current
	}
}
