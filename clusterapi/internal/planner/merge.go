package planner

import "slices"

// A ledger has room for maxScaleUps entries. Past that the oldest are merged, and only the memory of the process that
// opened them, in Process.Opened, still tells which replicas were whose.

// mergeOldest makes room in the ledger by folding the oldest entry into the next one like it, and reports whether it
// could. It keeps every ID that a waiting request will look for.
func mergeOldest(d *draft) bool {
	awaited := func(s ScaleUp) bool {
		aborting := slices.ContainsFunc(d.view.Requests.Aborts, func(a Abort) bool { return a.ID == s.ID })
		return aborting || d.raised[s.ID] || slices.Contains(d.requests, s.ID)
	}
	entries := d.ledger.ScaleUps
	for i, older := range entries {
		if awaited(older) {
			continue
		}
		for j := i + 1; j < len(entries); j++ {
			newer := &entries[j]
			alike := newer.Caller == older.Caller && newer.State() == older.State() && newer.Hold == older.Hold
			// An open scale-up gets a new ID when it takes in another. An owed entry keeps its own.
			open := newer.State() == ScaleUpOpen
			if !alike || open && awaited(*newer) {
				continue
			}
			newer.Count += older.Count
			if open && !newer.Merged() {
				newer.ID += mergedSuffix
			}
			d.ledger.ScaleUps = slices.Delete(entries, i, i+1)
			d.recountAndClose()
			return true
		}
	}
	return false
}

// mergedFor reports whether s is an open scale-up into which requests of this caller were merged.
func (s ScaleUp) mergedFor(caller string) bool {
	return s.Merged() && s.State() == ScaleUpOpen && s.Caller == caller
}

// mergedShare returns the scale-up that a request was merged into, and how many of its replicas are still the request's.
func mergedShare(d *draft, id string) (holder *ScaleUp, count int32) {
	opened := d.view.Process.Opened
	position := slices.IndexFunc(opened, func(s ScaleUp) bool { return s.ID == id })
	if position < 0 || d.view.Ledger.hasScaleUp(id) {
		return nil, 0
	}
	request := opened[position]
	i := slices.IndexFunc(d.ledger.ScaleUps, func(s ScaleUp) bool {
		return s.mergedFor(d.view.Process.Caller) && !s.Started.Before(request.Started)
	})
	if i < 0 {
		return nil, 0
	}
	holder = &d.ledger.ScaleUps[i]
	// The oldest requests commit first, so what is still pending belongs to the newer ones before it belongs to this one.
	count = holder.Count
	for _, newer := range opened[position+1:] {
		if !newer.Started.After(holder.Started) && !d.ledger.hasScaleUp(newer.ID) {
			count -= newer.Count
		}
	}
	return holder, max(0, min(count, request.Count))
}
