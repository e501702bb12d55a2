package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// remaining returns the victims of r that are not yet bound to go.
func (p *plan) remaining(r Removal) []Victim {
	slots := p.slotsByMachine()
	return slices.DeleteFunc(slices.Clone(r.Victims), func(v Victim) bool {
		m := p.byName[v.Name]
		return v.lapsed(m) || p.Ledger.Decrement.took(m) || slots[v.Name].marked()
	})
}

// scaleDown keeps the undecremented shrink equal to what callers are waiting
// for. A victim that nobody waits for, after a timeout or a restart, is dropped:
// the autoscaler has put its node back in service.
func (p *plan) scaleDown() {
	shrink := p.draft.Decrement
	// Those who are already named go first, so that a later request cannot push them over the minimum.
	removals := slices.Clone(p.Requests.Removals)
	named := func(r Removal) bool {
		return !shrink.lowered() && slices.ContainsFunc(r.Victims, func(v Victim) bool { return shrink.names(v.Name) })
	}
	slices.SortStableFunc(removals, func(a, b Removal) int { return trueFirst(named(a), named(b)) })

	var wanted []string
	var deadline time.Time
	var refused []Answer
	for _, r := range removals {
		if p.done[r.ID] {
			continue
		}
		names, err := p.triage(r, wanted)
		switch {
		case err == nil:
			wanted, deadline = append(wanted, names...), later(deadline, r.Deadline)
		case named(r):
			refused = append(refused, Answer{Request: r.ID, Err: err})
		default:
			p.answer(r.ID, err)
		}
	}
	// A decrement for a named victim may be in flight. The caller hears of
	// failure only once the write that drops the victim has shut that one out.
	if !p.name(wanted, deadline) {
		for _, a := range refused {
			p.answer(a.Request, a.Err)
		}
	}
}

// unrecorded returns a victim for which we may have lowered replicas although the ledger no longer says so, or "".
func (p *plan) unrecorded(r Removal) string {
	for _, v := range p.remaining(r) {
		if slices.Contains(r.Lowered, v.Name) && r.Sent.Generation != p.Group.Generation && !p.Ledger.Decrement.names(v.Name) {
			return v.Name
		}
	}
	return ""
}

// awaitUnrecorded lets the platform act on such a decrement. A second one could count the victim twice.
func (p *plan) awaitUnrecorded(r Removal, victim string) error {
	switch {
	case !p.choosing():
		return fmt.Errorf("%w: the ledger was replaced during the removal of %s, which stays; check the replica count", txn.ErrSuperseded, victim)
	case p.reached(r.Deadline):
		return fmt.Errorf("%w: the ledger was replaced during the removal of %s, and the outcome is unknown", txn.ErrSuperseded, victim)
	}
	return nil
}

// triage starts the rollback of r's victims that are in a grow of ours, and
// returns the others, less those already wanted.
func (p *plan) triage(r Removal, wanted []string) ([]string, error) {
	if victim := p.unrecorded(r); victim != "" {
		return nil, p.awaitUnrecorded(r, victim)
	}
	if p.reached(r.Deadline) {
		return nil, txn.ErrExpired
	}
	slots := p.slotsByMachine()
	// A replica that may yet be rolled back does not count toward the minimum.
	size := p.replicas - length(p.census.Pending) - length(wanted)
	var names []string
	var undo []PendingReplica
	for _, v := range p.remaining(r) {
		m := p.byName[v.Name]
		s, inGrow := slots[v.Name]
		switch {
		case m.Paused:
			return nil, fmt.Errorf("%w: %s is paused", txn.ErrVictim, m.Name)
		case v.Unjoined && m.Joined:
			return nil, fmt.Errorf("%w: %s has joined the cluster", txn.ErrVictim, m.Name)
		case inGrow && p.ownsGrow(s.ScaleUp):
			if v.Orphan != "" && !s.Failed(p.now) {
				p.strike(s.ScaleUp.ID, txn.Failure{Class: txn.Timeout, Message: "the claim of Machine " + m.Name + " ended before it was launched"})
			}
			undo = append(undo, s)
		case v.Orphan != "" && (!m.Joined || size-length(names) <= p.Group.Min || p.rolloutBlocks([]string{m.Name}) || p.Group.Misconfigured.Holds()):
			// Its replica stays. Without a Node, no claim could take it on, and nothing would replace it.
			if m.Joined && !m.Ready && m.NodeCreated.IsZero() && !p.Group.NodesUnreachable.Holds() && !p.Process.CannotDelete {
				p.edit(Delete, m, "")
			}
			p.unbind(m, false)
		case !slices.Contains(wanted, v.Name) && !slices.Contains(names, v.Name):
			names = append(names, v.Name)
		}
	}
	rival := slices.IndexFunc(p.census.Live, func(m *Machine) bool {
		return m.TiesWithMarked() && !slices.Contains(names, m.Name) && !slices.Contains(wanted, m.Name)
	})
	switch {
	case len(names) == 0:
	case p.Group.Misconfigured.Holds():
		return nil, fmt.Errorf("%w: %s", txn.ErrUnusable, p.Group.Misconfigured.String())
	case p.Group.NoShrink.Holds():
		return nil, fmt.Errorf("%w: %s", txn.ErrVictim, p.Group.NoShrink.String())
	case rival >= 0:
		return nil, fmt.Errorf("%w yet: %s", txn.ErrVictim, TieCause(p.census.Live[rival]).String())
	case size-length(names) < p.Group.Min:
		return nil, fmt.Errorf("%w: %d fewer replicas than %d would be under the minimum of %d", txn.ErrBounds, len(names), size, p.Group.Min)
	}
	p.giveUp(undo...)
	return names, nil
}

// name makes the shrink name the wanted Machines, as far as it may, and marks
// them. It reports whether it dropped a victim.
func (p *plan) name(wanted []string, deadline time.Time) (dropped bool) {
	s := &p.draft.Decrement
	if s.Open() && (s.lowered() || !p.ownsShrink()) {
		if len(wanted) > 0 {
			p.step.Blocked = cause.TODO("decrement " + s.ID + " is under way")
		}
		return false
	}
	unwanted := slices.DeleteFunc(slices.Clone(s.Victims), func(name string) bool { return slices.Contains(wanted, name) || p.fence(name) })
	if dropped = len(unwanted) > 0; dropped {
		p.record(txn.ScaleDownDropped, s.ID, "the removal of %s was given up before replicas changed", list(unwanted))
		s.Victims = slices.DeleteFunc(s.Victims, func(name string) bool { return slices.Contains(unwanted, name) })
	}
	if s.Open() && len(s.Victims) == 0 {
		*s, p.dirty = Decrement{}, true
	}

	more := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return s.names(name) || p.rolloutBlocks([]string{name}) })
	switch {
	case !slices.ContainsFunc(wanted, func(name string) bool { return !s.names(name) }):
	case len(more) == 0:
		p.step.Blocked = p.Group.Rollout
	case !s.Open() || p.now.Before(s.Started.Add(joinWindow)):
		if !s.Open() {
			*s = Decrement{ID: p.Process.NewID + scaleDownSuffix, Caller: p.Process.Caller, Started: stamp(p.now)}
		}
		if victims := fit(append(slices.Clone(s.Victims), more...)); len(victims) > len(s.Victims) {
			s.Victims, s.Deadline, p.dirty = victims, stamp(deadline), true
		}
	}
	for _, name := range s.Victims {
		if m := p.byName[name]; m.Mark != s.ID || !m.Marked {
			p.edit(Mark, m, s.ID)
		}
	}
	if p.dirty {
		p.recount()
	}
	return dropped
}

// fence reports whether a victim that is no longer wanted must stay named, as a mark that was sent may
// yet land on it. Landing beside a later decrement, that would draw it. Any write shuts the mark out.
func (p *plan) fence(name string) bool {
	m := p.byName[name]
	if m == nil || m.Mark != "" || m.Deleting() || m.Paused || m.InstanceOnly || p.reached(p.draft.Decrement.Deadline.Add(LateWrite)) {
		return false
	}
	// Under the shrink's own ID, its echo would pass for that of a mark that followed it.
	p.edit(Touch, m, p.draft.Decrement.ID+"-fence")
	return true
}

// fit returns as many of the names as the ledger has room for.
func fit(names []string) []string {
	room := maxVictimBytes
	for i, name := range names {
		if room -= len(name) + len(`"",`); room < 0 {
			return names[:i]
		}
	}
	return names
}

// list spells out a few names for a message.
func list(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
