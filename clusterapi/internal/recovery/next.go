package recovery

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// hangTime is how long a Machine may take to go before we say that it hangs.
const hangTime = 2 * time.Minute

type plan struct {
	planner.View
	Assessment
	now    time.Time
	ledger planner.Ledger
	// due holds the failed Machines that no brake of their own keeps.
	due []Failed
	// hanging is set if a failed Machine has been deleting for long.
	hanging bool
	step    planner.Step
}

// Next decides what to do about a group's failed Machines. Call it only when
// [txn.Next] is idle. Before a step with a write or an edit is carried out, the
// view's Nodes must have been read live too.
func Next(v planner.View, now time.Time) planner.Step {
	if v.Group.Paused.Holds() || v.Group.Unusable.Holds() || v.Process.SkipsRecovery {
		return planner.Step{}
	}
	if v.Ledger.UID != v.Group.UID {
		v.Ledger.Recovery = planner.Recovery{}
	}
	p := &plan{View: v, Assessment: Assess(v, now), now: now, ledger: v.Ledger}
	for i := range p.Failed {
		if f := &p.Failed[i]; !f.Kept.Holds() && f.Machine.Claim != "" && !p.Suspended.Holds() {
			f.Kept = cause.TODO("its claim gives the replica back")
		}
	}
	p.due = slices.DeleteFunc(slices.Clone(p.Failed), func(f Failed) bool { return f.Kept.Holds() })
	p.reportKept()
	p.reportHanging()

	if len(p.due) > 0 && p.Suspended.Holds() {
		p.standing(txn.NotReplaced, "%s; %s", describe(p.due), p.Suspended.String())
	} else if !p.Ledger.Decrement.Open() {
		// A deletion beside a decrement could make the platform pick a working Machine.
		p.decide()
	}
	p.step.Wake = p.wake
	return p.step
}

func (p *plan) decide() {
	record := p.Ledger.Recovery
	if record.Failure.Class == "" {
		switch {
		case len(p.due) > 0:
			p.strike(p.due, p.now)
		case record.Open() && len(p.starting) == 0 && p.census.Vacancies == 0:
			p.ledger.Recovery = planner.Recovery{}
			p.write()
		}
		return
	}

	var before, since []Failed
	for _, f := range p.due {
		if record.SinceAttempt.Includes(f.Machine) {
			since = append(since, f)
		} else {
			before = append(before, f)
		}
	}
	joined := slices.ContainsFunc(p.census.Live, func(m *planner.Machine) bool {
		return record.SinceAttempt.Includes(m) && m.Joined && m.Fault.Class == ""
	})
	recorded := slices.IndexFunc(before, func(f Failed) bool { return f.Machine.Name == record.Probe })
	switch {
	case joined && len(before) > 0:
		p.replace(before...)
	case joined:
		p.close()
	case len(since) > 0:
		// The wait runs from the last try, so the time that a probe takes to fail is part of it.
		from := p.now
		if record.Probe != "" {
			from = record.Probed
		}
		p.strike(slices.Concat(since, before), from)
	case slices.ContainsFunc(p.starting, record.SinceAttempt.Includes):
	case recorded >= 0:
		p.replace(before[recorded]) // We recorded the probe, and did not get to delete it.
	case record.Probe != "" && p.awaitingProbe():
	case p.hanging:
		// Where a deleting Machine is replaced at once, more probes would pile them up.
	case len(before) > 0:
		p.probe(before[0])
	case len(p.starting) == 0 && p.census.Vacancies == 0 && p.reached(p.Ledger.Backoff.Until, p.now):
		// The failed Machines went another way, or are kept. Nothing has shown the fault to be over.
		p.ledger.Recovery = planner.Recovery{}
		p.write()
	}
}

// awaitingProbe reports whether a replacement that is not to be seen may be yet
// to come. In time we take it that someone removed it, or its replica.
func (p *plan) awaitingProbe() bool {
	record := p.Ledger.Recovery
	going := slices.ContainsFunc(p.Machines, func(m planner.Machine) bool { return m.Name == record.Probe && m.Deleting() })
	return going || p.census.Vacancies > 0 || !p.reached(record.Probed.Add(hangTime), p.now)
}

// probe replaces one Machine when its time has come.
func (p *plan) probe(f Failed) {
	if !p.reached(p.Ledger.Backoff.Until, p.now) {
		return
	}
	p.ledger.Recovery.Probe, p.ledger.Recovery.Probed = f.Machine.Name, p.now.UTC().Truncate(time.Millisecond)
	if p.write() {
		p.replace(f)
	}
}

// strike counts a failed attempt, and starts the wait for the next.
func (p *plan) strike(failed []Failed, from time.Time) {
	failure := failed[0].Failure
	failure.Message = safetext.Clean(failure.Message)
	record := planner.Recovery{SinceAttempt: planner.MachinesAfter(p.census.Live), Failure: failure, Timeouts: p.Ledger.Recovery.Timeouts}
	if failure.Class == txn.Timeout {
		record.Timeouts = min(record.Timeouts+1, maxDoublings)
	}
	// A backoff that a failed scale-up has just begun is for the same fault.
	last := p.Ledger.Recovery
	counted := last.Failure.Class == "" || last.Probe != "" && p.ledger.Backoff.Since.After(last.Probed)
	if !counted || !p.ledger.Backoff.Active(p.now) {
		p.ledger.Backoff = p.ledger.Backoff.After(failure, from, p.Process)
	}
	p.ledger.Recovery = record
	if p.write() {
		next := p.ledger.Backoff.Until
		if next.Before(p.now) {
			next = p.now
		}
		p.note(txn.MachineFailed, "%s; the next try is at %s", describe(failed), next.UTC().Format(time.RFC3339))
	}
}

// close ends the backoff. A longer time to join lasts until the group is whole.
func (p *plan) close() {
	p.ledger.Backoff, p.ledger.Recovery = planner.Backoff{}, planner.Recovery{Timeouts: p.Ledger.Recovery.Timeouts}
	if p.write() {
		p.note(txn.Recovered, "no failed Machine is left to replace")
	}
}

func (p *plan) replace(failed ...Failed) {
	for _, f := range failed {
		p.step.Edits = append(p.step.Edits, planner.Edit{
			Op: planner.Delete, Machine: f.Machine.Name,
			Note: txn.Note{Reason: txn.MachineReplaced, Class: f.Failure.Class, Message: fmt.Sprintf("deleted Machine %s to have it replaced, after %v", f.Machine.Name, f.Failure)},
		})
	}
}

func (p *plan) write() bool {
	p.step.Write = p.Amend(p.ledger)
	return p.step.Write != nil
}

func (p *plan) reportKept() {
	var reasons []string
	for _, f := range p.Failed {
		if f.Kept.Holds() && !slices.Contains(reasons, f.Kept.String()) {
			reasons = append(reasons, f.Kept.String())
			alike := slices.DeleteFunc(slices.Clone(p.Failed), func(other Failed) bool { return other.Kept != f.Kept })
			p.standing(txn.NotReplaced, "%s; it is not replaced because %s", describe(alike), f.Kept.String())
		}
	}
}

func (p *plan) reportHanging() {
	for i := range p.Machines {
		m := &p.Machines[i]
		failed := m.Name == p.Ledger.Recovery.Probe || m.Mark == "" && (!m.Joined || m.Fault.Class != "")
		if m.Deleting() && failed && p.reached(m.Deleted.Add(hangTime), p.now) {
			p.hanging = true
			p.standing(txn.ReplacementHangs, "Machine %s has been deleting since %s and waits for the finalizers %s; see to the controller that owns them",
				m.Name, m.Deleted.UTC().Format(time.RFC3339), safetext.Clean(m.Finalizers))
			return
		}
	}
}

func describe(failed []Failed) string {
	more := ""
	if len(failed) > 1 {
		more = fmt.Sprintf(" and %d more", len(failed)-1)
	}
	return fmt.Sprintf("Machine %s%s failed with %v", failed[0].Machine.Name, more, failed[0].Failure)
}

func (p *plan) note(reason txn.Reason, format string, args ...any) {
	p.step.Notes = append(p.step.Notes, txn.Note{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *plan) standing(reason txn.Reason, format string, args ...any) {
	p.step.Ongoing = append(p.step.Ongoing, txn.Note{Reason: reason, Message: fmt.Sprintf(format, args...)})
}
