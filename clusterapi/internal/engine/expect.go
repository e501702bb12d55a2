package engine

import (
	"fmt"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// expectations is what this process last saw of its own transactions in a group's ledger. Anyone who may write the
// group can wipe that ledger. Without this memory, a transaction that was wiped would look like one that has ended well.
type expectations struct {
	// seen is the version of the group that the rest comes from.
	seen platform.Meta
	open []expectation
	// opened is the value for [txn.Process.Opened].
	opened []planner.ScaleUp
	// lost holds the transactions that have left the ledger by someone else's write, and that Await has not told of.
	lost []expectation
}

// expectation is one open transaction.
type expectation struct {
	id string
	// victims are those of a decrement. A grow has none.
	victims []string
	// closing is set once we have sent a write that closes it.
	closing bool
}

// ownTransactions lists those of a ledger that have changed replicas for the caller.
func ownTransactions(l planner.Ledger, caller string) (own []expectation) {
	for _, grow := range l.ScaleUps {
		if grow.Caller == caller {
			own = append(own, expectation{id: grow.ID})
		}
	}
	if s := l.Decrement; s.Caller == caller && !s.Lowered.IsZero() && !s.IsRollback() {
		own = append(own, expectation{id: s.ID, victims: s.Victims})
	}
	return own
}

func indexOf(list []expectation, id string) int {
	return slices.IndexFunc(list, func(e expectation) bool { return e.id == id })
}

// sending notes the transactions that a write closes, before it is sent. It returns a function
// that takes the note back, for a write that is known not to have landed. Both need the mutex.
func (x *expectations) sending(l planner.Ledger, caller string) (refused func()) {
	staying := ownTransactions(l, caller)
	var closed []string
	for i, e := range x.open {
		if !e.closing && indexOf(staying, e.id) < 0 {
			x.open[i].closing, closed = true, append(closed, e.id)
		}
	}
	return func() {
		for i, e := range x.open {
			x.open[i].closing = e.closing && !slices.Contains(closed, e.id)
		}
	}
}

// compareLedger reports the transactions that a version of the group has lost. It needs the turn.
func (g *group) compareLedger(s *platform.Scalable) {
	g.mu.Lock()
	lost := g.expected.update(s, g.engine.config.Caller, g.ours.Load())
	g.mu.Unlock()
	for _, e := range lost {
		message := "another writer has replaced the ledger; the replica count stands, and this scale-up will not be rolled back"
		if len(e.victims) > 0 {
			message = "another writer has replaced the ledger; the victims of this scale-down keep their marks while the MachineSet has a Machine too many"
		}
		g.report(s, txn.Note{Reason: txn.Superseded, Transaction: e.id, Message: message})
	}
}

func (x *expectations) update(s *platform.Scalable, caller string, ours bool) (lost []expectation) {
	if !ours || s.UID == x.seen.UID && !older(x.seen, s.Meta) {
		return nil
	}
	l := s.Ledger()
	open := ownTransactions(l, caller)
	for _, e := range x.open {
		if i := indexOf(open, e.id); i >= 0 {
			open[i].closing = e.closing
		} else if !e.closing {
			lost = append(lost, e)
		}
	}
	x.seen, x.open, x.lost = s.Meta, open, append(x.lost, lost...)
	x.lost = x.lost[max(0, len(x.lost)-maxLost):]
	x.trackOpened(l, caller)
	return lost
}

// maxLost bounds the memory of a process that nobody asks about its losses.
const maxLost = 256

// trackOpened keeps each grow for as long as the ledger has it, or may have merged it into another.
func (x *expectations) trackOpened(l planner.Ledger, caller string) {
	x.opened = slices.DeleteFunc(x.opened, func(o planner.ScaleUp) bool {
		if i := slices.IndexFunc(l.ScaleUps, func(g planner.ScaleUp) bool { return g.ID == o.ID }); i >= 0 {
			return l.ScaleUps[i].Owed
		}
		return !slices.ContainsFunc(l.ScaleUps, func(g planner.ScaleUp) bool { return g.Merged() && !g.Owed && !g.Started.Before(o.Started) })
	})
	for _, grow := range l.ScaleUps {
		known := slices.ContainsFunc(x.opened, func(o planner.ScaleUp) bool { return o.ID == grow.ID })
		if !known && grow.Caller == caller && !grow.Owed && !grow.Merged() && !l.NewMachines.Claims {
			x.opened = append(x.opened, grow)
		}
	}
}

func errLost(transaction string) error {
	return fmt.Errorf("%w: the ledger was replaced while %s was open; check the replica count", txn.ErrSuperseded, transaction)
}

// takeLoss returns an error if a transaction was lost, and forgets that. A lost
// scale-down whose victims have gone all the same is no error. It needs the mutex.
func (x *expectations) takeLoss(v planner.View) error {
	lost := x.lost
	x.lost = nil
	for _, e := range lost {
		if len(e.victims) == 0 || slices.ContainsFunc(v.Machines, func(m planner.Machine) bool { return !m.Deleting() && slices.Contains(e.victims, m.Name) }) {
			return errLost(e.id)
		}
	}
	return nil
}
