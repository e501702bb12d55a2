package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// mergedSuffix ends the ID of a grow that has taken in others, so that no caller's ID stands for more than its own replicas.
const mergedSuffix = "-merged"

// Merged reports whether the grow holds the replicas of several requests.
func (g ScaleUp) Merged() bool { return strings.HasSuffix(g.ID, mergedSuffix) }

// acknowledgeAbort answers an abort that has nothing left to undo.
func (p *plan) acknowledgeAbort(a Abort) {
	inFlight := a.Sent.ResourceVersion == p.Group.ResourceVersion || a.Sent.Generation == p.Group.Generation && !p.reached(a.Sent.Until)
	if _, count := p.share(a.ID); inFlight || count > 0 || p.Ledger.hasGrow(a.ID) {
		return
	}
	for _, g := range p.Ledger.ScaleUps {
		if g.Merged() && !g.Owed && g.Caller == p.Process.Caller && !slices.ContainsFunc(p.Process.Opened, func(o ScaleUp) bool { return !o.Started.After(g.Started) }) {
			p.answer(a.ID, fmt.Errorf("%w: an earlier process has merged transactions into %s, and this may be one of them", txn.ErrSuperseded, g.ID))
		}
	}
	p.answer(a.ID, nil)
}

// abort turns grows into owed ones. Of a merged grow it takes only the request's own share.
func (p *plan) abort() {
	for _, a := range p.Requests.Aborts {
		if i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool { return g.ID == a.ID }); i >= 0 {
			if g := &p.draft.ScaleUps[i]; !g.Owed {
				g.Owed, g.Deadline, p.dirty = true, stamp(p.now.Add(finishTimeout)), true
			}
		} else if holder, count := p.share(a.ID); count > 0 && len(p.served) == 0 && len(p.draft.ScaleUps) < maxStoredGrows {
			// One at a time, since the next one's share depends on this one's being gone.
			holder.Count -= count
			p.open(ScaleUp{ID: a.ID, Count: count, Started: holder.Started, Deadline: p.now.Add(finishTimeout), Owed: true}, false)
			p.served = append(p.served, a.ID)
		}
	}
	if p.dirty {
		p.recount()
	}
}

// share returns the grow that a request was merged into, and how many of that grow's replicas are still the request's.
// The oldest requests commit first, so the newer ones are served from the count before this one.
func (p *plan) share(id string) (holder *ScaleUp, count int32) {
	opened := p.Process.Opened
	own := slices.IndexFunc(opened, func(o ScaleUp) bool { return o.ID == id })
	if own < 0 || p.Ledger.hasGrow(id) {
		return nil, 0
	}
	i := slices.IndexFunc(p.draft.ScaleUps, func(g ScaleUp) bool {
		return g.Merged() && !g.Owed && g.Caller == p.Process.Caller && !g.Started.Before(opened[own].Started)
	})
	if i < 0 {
		return nil, 0
	}
	holder = &p.draft.ScaleUps[i]
	count = holder.Count
	for _, newer := range opened[own+1:] {
		if !newer.Started.After(holder.Started) && !p.draft.hasGrow(newer.ID) {
			count -= newer.Count
		}
	}
	return holder, max(0, min(count, opened[own].Count))
}

// compact makes room by folding the oldest grow into the next one like it. It
// spares those that a waiting request will look for.
func (p *plan) compact() bool {
	awaited := func(g ScaleUp) bool {
		return p.raised[g.ID] || slices.Contains(p.served, g.ID) || slices.ContainsFunc(p.Requests.Aborts, func(a Abort) bool { return a.ID == g.ID })
	}
	grows := p.draft.ScaleUps
	for i, old := range grows {
		if awaited(old) {
			continue
		}
		for j := i + 1; j < len(grows); j++ {
			g := &grows[j]
			if g.Caller != old.Caller || g.Owed != old.Owed || g.Hold != old.Hold || !g.Owed && awaited(*g) {
				continue
			}
			if g.Count += old.Count; !g.Owed && !g.Merged() {
				g.ID += mergedSuffix
			}
			p.draft.ScaleUps = slices.Delete(grows, i, i+1)
			p.recount()
			return true
		}
	}
	return false
}
