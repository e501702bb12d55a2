package engine

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// ledgerTracker remembers which of our transactions a group's ledger last had, to notice when someone else removes one.
//
// Say that we raise replicas, and that "kubectl replace" then wipes the ledger. An empty ledger is also
// what a commit leaves, so without this memory we would tell the caller that its scale-up had ended well.
type ledgerTracker struct {
	*services
	role *role

	mu sync.Mutex
	// seen is the version of the group that open and scaleUps come from.
	seen platform.Meta
	open []trackedTransaction
	// scaleUps is the value for [planner.Process.Opened].
	scaleUps []planner.ScaleUp
	// wiped holds the transactions that someone else has removed, and that Await has not told of.
	wiped []trackedTransaction
	// unanswered is our last write to the group that got no clear answer.
	unanswered lateWrite
}

// maxWiped bounds the memory of a process that never calls Await.
const maxWiped = 256

type trackedTransaction struct {
	id string
	// victims are those of a scale-down. A scale-up has none.
	victims []string
	// closing is set once we have sent a write that closes it.
	closing bool
}

// lateWrite is a request that got no clear answer. It can land on this version of its object, until then.
type lateWrite struct {
	platform.Meta
	until time.Time
}

// oursIn lists the transactions of a ledger that have changed replicas for our caller.
func (t *ledgerTracker) oursIn(l planner.Ledger) (ours []trackedTransaction) {
	for _, up := range l.ScaleUps {
		if up.Caller == t.config.Caller {
			ours = append(ours, trackedTransaction{id: up.ID})
		}
	}
	if d := l.Decrement; d.Caller == t.config.Caller && d.State() == planner.ScaleDownLowered {
		ours = append(ours, trackedTransaction{id: d.ID, victims: d.Victims})
	}
	return ours
}

func indexOf(list []trackedTransaction, id string) int {
	return slices.IndexFunc(list, func(e trackedTransaction) bool { return e.id == id })
}

// sending notes, before a ledger is written, the transactions that this write closes. It returns their IDs.
func (t *ledgerTracker) sending(l planner.Ledger) (closing []string) {
	staying := t.oursIn(l)
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, e := range t.open {
		if !e.closing && indexOf(staying, e.id) < 0 {
			t.open[i].closing = true
			closing = append(closing, e.id)
		}
	}
	return closing
}

// turnedDown takes that back, for a write that is known not to have landed.
func (t *ledgerTracker) turnedDown(closing []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, e := range t.open {
		if slices.Contains(closing, e.id) {
			t.open[i].closing = false
		}
	}
}

func (t *ledgerTracker) mayYetLand(w lateWrite) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unanswered = w
}

// compare takes in a version of the group, and reports the transactions that someone else has removed from it.
func (t *ledgerTracker) compare(s *platform.Scalable) {
	for _, e := range t.update(s) {
		message := "another writer has replaced the ledger; the replica count stands, and this scale-up will not be rolled back"
		if len(e.victims) > 0 {
			message = "another writer has replaced the ledger; the victims of this scale-down keep their marks while the MachineSet has a Machine too many"
		}
		t.reporter.Report(s, txn.Note{Reason: txn.Superseded, Transaction: e.id, Message: message})
	}
}

func (t *ledgerTracker) update(s *platform.Scalable) (wiped []trackedTransaction) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.role.ours.Load() || s.UID == t.seen.UID && !watchcache.Older(t.seen, s.Meta) {
		return nil
	}
	open := t.oursIn(s.Ledger())
	for _, e := range t.open {
		if i := indexOf(open, e.id); i >= 0 {
			open[i].closing = e.closing
		} else if !e.closing {
			wiped = append(wiped, e)
		}
	}
	t.seen, t.open = s.Meta, open
	t.wiped = append(t.wiped, wiped...)
	t.wiped = t.wiped[max(0, len(t.wiped)-maxWiped):]
	t.updateScaleUps(s.Ledger())
	return wiped
}

// updateScaleUps keeps each of our scale-ups, as we first saw it, for as long as the ledger has it or may have merged it into another.
func (t *ledgerTracker) updateScaleUps(l planner.Ledger) {
	t.scaleUps = slices.DeleteFunc(t.scaleUps, func(known planner.ScaleUp) bool {
		if i := slices.IndexFunc(l.ScaleUps, func(up planner.ScaleUp) bool { return up.ID == known.ID }); i >= 0 {
			return l.ScaleUps[i].State() == planner.RollbackOwed
		}
		return !slices.ContainsFunc(l.ScaleUps, func(up planner.ScaleUp) bool {
			return up.Merged() && up.State() == planner.ScaleUpOpen && !up.Started.Before(known.Started)
		})
	})
	for _, up := range l.ScaleUps {
		known := slices.ContainsFunc(t.scaleUps, func(known planner.ScaleUp) bool { return known.ID == up.ID })
		if !known && up.Caller == t.config.Caller && up.State() == planner.ScaleUpOpen && !up.Merged() && !l.NewMachines.Claims {
			t.scaleUps = append(t.scaleUps, up)
		}
	}
}

func (t *ledgerTracker) openedScaleUps() []planner.ScaleUp {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.scaleUps)
}

// isBehind reports whether a cached version of the group that has no transaction of ours may not be the end of the story:
// a write of ours can yet land on it, or we have yet to compare it with what we last saw.
func (t *ledgerTracker) isBehind(cached *platform.Scalable) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	mayLand := t.host.Now().Before(t.unanswered.until) && !watchcache.Older(t.unanswered.Meta, cached.Meta)
	return mayLand || len(t.open) > 0 && t.term.isCurrent()
}

func (t *ledgerTracker) wasWiped(transaction string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return indexOf(t.wiped, transaction) >= 0
}

// takeWiped returns an error if a transaction was wiped, and forgets that. A scale-down whose victims have gone all the same is no error.
func (t *ledgerTracker) takeWiped(machines []planner.Machine) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	wiped := t.wiped
	t.wiped = nil
	for _, e := range wiped {
		victimStays := slices.ContainsFunc(machines, func(m planner.Machine) bool { return !m.Deleting() && slices.Contains(e.victims, m.Name) })
		if len(e.victims) == 0 || victimStays {
			return errWiped(e.id)
		}
	}
	return nil
}

func errWiped(transaction string) error {
	return fmt.Errorf("%w: the ledger was replaced while %s was open; check the replica count", txn.ErrSuperseded, transaction)
}
