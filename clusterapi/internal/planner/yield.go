package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// superseded says how the group has stopped being the one that the ledger's
// grows were made on, or "".
func (v *View) superseded() string {
	l, g := v.Ledger, v.Group
	switch {
	case !l.Busy():
		return ""
	case l.UID != g.UID:
		return "the group was recreated or moved"
	case l.Replicas != g.Replicas:
		return fmt.Sprintf("%s set replicas from %d to %d", cmp.Or(g.OtherWriter, "another writer"), l.Replicas, g.Replicas)
	case l.Generation != g.Generation && g.OtherWriter != "":
		return fmt.Sprintf("%s set replicas to %d", g.OtherWriter, g.Replicas)
	}
	return ""
}

// yield lets another writer's count stand, by closing every grow without
// compensation. It returns false if this process has no business in the group.
func (p *plan) yield() bool {
	if by := p.Group.RestoredBy; by != "" {
		p.record(txn.Superseded, "", "%s has put back an old ledger, which is dropped; leave the annotation scaletx.dev/ledger out of what it applies", by)
	}
	how := p.superseded()
	if how == "" {
		return true
	}
	if p.Requests.empty() && !p.ownsShrink() && !slices.ContainsFunc(p.draft.ScaleUps, p.ownsGrow) {
		return false
	}
	reverted := false
	for _, g := range p.draft.ScaleUps {
		p.record(txn.Superseded, g.ID, "%s; that count stands, and this scale-up will not be rolled back", how)
		// Without a pause, a caller and a tool that reverts it would fight at full speed.
		if !g.Owed && p.Group.Replicas < p.Ledger.Replicas {
			p.strike(g.ID, txn.Failure{Class: txn.Error, Message: how})
			reverted = true
		}
	}
	// A person with kubectl is not a tool that will do it again.
	if b, writer := &p.draft.Backoff, p.Group.OtherWriter; reverted && writer != "" && !strings.HasPrefix(writer, "kubectl") {
		if b.Reverter != writer {
			b.Reverter, b.Reverts = writer, 0
		}
		b.Reverts++
	}
	p.draft.ScaleUps = nil
	// A shrink outlives a new count, since it checks the live Machines before
	// each step. It does not outlive a move: the names may mean other Machines.
	if p.Ledger.UID != p.Group.UID && p.draft.Decrement.Open() {
		p.record(txn.Superseded, p.draft.Decrement.ID, "%s; this scale-down is closed", how)
		p.draft.Decrement = Decrement{}
	}
	return true
}
