package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// observer remembers when this process saw things change in a group. The planner's waits count from these
// times, since the objects do not say when a mark was set or taken off, or when a Machine that is gone went.
type observer struct {
	mu sync.Mutex
	// machines holds, by name, those that have a mark or an error.
	machines map[string]observedMachine
	// cachedSize and liveSize are those of the last view of each kind.
	cachedSize, liveSize groupSize

	// These become the fields of the same names in [planner.Process].
	lastResized, lastMachineGone, lastUnmarked time.Time
	// relayID is that of the last view, which was first seen at relaySeen.
	relayID   string
	relaySeen time.Time
	// pendingUnmarks holds our requests to take a mark off that got no clear answer.
	pendingUnmarks []lateWrite

	// pause and outage are about the group being paused, and about its Nodes being out of reach.
	pause, outage interruption
	// deleteDenied and holdDenied are when we were last refused the deletion of a Machine, and a taint on a Node.
	deleteDenied, holdDenied time.Time
}

// interruption follows a state that comes and goes.
type interruption struct {
	lasts bool
	ended time.Time
}

func (i *interruption) observe(holds bool, now time.Time) {
	if i.lasts && !holds {
		i.ended = now
	}
	i.lasts = holds
}

// observedMachine is since when a Machine has shown its present mark and error.
type observedMachine struct {
	uid, mark string
	markSeen  time.Time
	// leftoverSeen is zero unless it has the previous provider's mark.
	leftoverSeen time.Time
	// goesFirst is set if its MachineSet would delete it as readily as a marked one.
	goesFirst bool
	class     txn.Class
	faultSeen time.Time
}

type groupSize struct {
	replicas int32
	// machines counts them all, and live those that are not deleting.
	machines, live int
}

const (
	// deleteRetry is how long a refusal to delete Machines is taken to last.
	deleteRetry = 10 * time.Minute
	// holdRetry is the same for a refusal to taint a Node. We go on trying meanwhile.
	holdRetry = time.Minute
	// outageTime is how long a failure to list the Nodes is taken to last.
	outageTime = 10 * time.Second
)

// observe takes in a view, and fills in its times.
func (o *observer) observe(v *planner.View, objects platform.GroupObjects, purpose viewPurpose, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pause.observe(v.Group.Paused.Holds(), now)
	if o.pause.ended.After(v.Group.Resumed) {
		v.Group.Resumed = o.pause.ended
	}
	o.outage.observe(v.Group.NodesUnreachable.Holds(), now)
	if now.Before(o.outage.ended) {
		v.Group.NodesUnreachable = workloadUnreachable
	}

	machines, unmarked := o.timeMachines(v.Machines, now)
	relayID := objects.Group.RelayID()
	v.Process.RelaySeen = o.relaySeen
	if relayID != o.relayID {
		v.Process.RelaySeen = now
	}
	// A reader runs beside the reconciler, so its view may be older than one that we have already taken in.
	if purpose != forReader {
		o.machines, o.relayID, o.relaySeen = machines, relayID, v.Process.RelaySeen
		if unmarked {
			o.lastUnmarked = now
		}
		o.observeSize(sizeOf(v), purpose, now)
	}

	p := &v.Process
	p.Reconnected, p.LastResized, p.LastMachineGone = o.outage.ended, o.lastResized, o.lastMachineGone
	p.LastUnmarked = o.latestUnmark(objects, now)
	p.CannotDelete = now.Before(o.deleteDenied.Add(deleteRetry))
	p.CannotHold = now.Before(o.holdDenied.Add(holdRetry))
}

// timeMachines sets since when each Machine has shown its mark and its error. It returns
// what to remember, and whether a Machine has stopped being first in line for deletion.
func (o *observer) timeMachines(machines []planner.Machine, now time.Time) (observed map[string]observedMachine, unmarked bool) {
	for i := range machines {
		m := &machines[i]
		last, goesFirst := o.machines[m.Name], m.Rank >= planner.RankMarked
		// An error that comes and goes on a Machine that is no Node puts nothing at risk.
		matters := m.Joined || last.class == "" || last.mark != ""
		if last.goesFirst && !goesFirst && matters && !m.Deleting() {
			unmarked = true
		}
		if m.OurMarkID == "" && m.Fault.Class == "" && !goesFirst {
			continue
		}
		next := last.after(m, now)
		m.MarkSeen, m.FaultSeen, m.LeftoverSeen = next.markSeen, next.faultSeen, next.leftoverSeen
		if observed == nil {
			observed = map[string]observedMachine{}
		}
		observed[m.Name] = next
	}
	return observed, unmarked
}

// after returns the record that follows from seeing m at now.
func (s observedMachine) after(m *planner.Machine, now time.Time) observedMachine {
	if s.uid != m.UID {
		s = observedMachine{uid: m.UID}
	}
	s.goesFirst = m.Rank >= planner.RankMarked
	if s.mark != m.OurMarkID {
		s.mark, s.markSeen = m.OurMarkID, now
	}
	if s.class != m.Fault.Class {
		s.class, s.faultSeen = m.Fault.Class, now
	}
	// An error counts from the last write of the status that shows it, if that was earlier, as it is after a restart.
	if written := m.FaultSeen; !written.IsZero() && written.Before(s.faultSeen) {
		s.faultSeen = written
	}
	if !m.LeftoverMark {
		s.leftoverSeen = time.Time{}
	} else if s.leftoverSeen.IsZero() {
		s.leftoverSeen = now
	}
	return s
}

func sizeOf(v *planner.View) groupSize {
	size := groupSize{replicas: v.Group.Replicas, machines: len(v.Machines)}
	for i := range v.Machines {
		if !v.Machines[i].Deleting() {
			size.live++
		}
	}
	return size
}

// observeSize compares a view with the last one of its own kind. Say that the cache lags, and shows 2 Machines while
// each live read shows 3. Were the two compared with each other, the group would seem to change at every step.
func (o *observer) observeSize(size groupSize, purpose viewPurpose, now time.Time) {
	last := &o.liveSize
	if purpose == fromCache {
		last = &o.cachedSize
	}
	if size.machines < last.machines {
		o.lastMachineGone = now
	}
	if size.replicas != last.replicas || size.live != last.live {
		o.lastResized = now
	}
	if size != *last {
		*last, o.liveSize = size, size
	}
}

// latestUnmark returns the last time at which a mark came off a Machine, or can yet. The caller holds the mutex.
func (o *observer) latestUnmark(objects platform.GroupObjects, now time.Time) time.Time {
	last := o.lastUnmarked
	o.pendingUnmarks = slices.DeleteFunc(o.pendingUnmarks, func(w lateWrite) bool { return now.After(w.until) })
	for _, w := range o.pendingUnmarks {
		if w.until.After(last) && slices.ContainsFunc(objects.Machines, func(m *platform.Machine) bool { return m.Meta == w.Meta }) {
			last = w.until
		}
	}
	return last
}

func (o *observer) noteUnmarked(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastUnmarked = now
}

func (o *observer) noteUnmarkMayLand(w lateWrite) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pendingUnmarks = append(o.pendingUnmarks, w)
}

func (o *observer) noteNodeListFailed(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outage.ended = now.Add(outageTime)
}

func (o *observer) noteDeleteDenied(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.deleteDenied = now
}

func (o *observer) noteHoldDenied(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holdDenied = now
}

// nextDeleteTry returns when we try to delete a Machine again after a refusal.
func (o *observer) nextDeleteTry() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.deleteDenied.Add(deleteRetry)
}
