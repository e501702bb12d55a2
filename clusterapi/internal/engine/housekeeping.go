package engine

import (
	"context"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/report"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// housekeepingRetry is how long housekeeping rests after admission has refused or undone it.
const housekeepingRetry = 10 * time.Minute

// housekeeper makes the writes to one group that no transaction waits for: it stores what the group's
// Nodes look like, and tidies up what the platform's controllers have copied from our annotations. Its callers hold the group's lock.
type housekeeper struct {
	*services
	id      machineapi.ID
	queue   *housekeepingQueue
	loop    *workLoop
	viewer  *viewer
	reports *report.Group

	restUntil time.Time
}

func (h *housekeeper) queueIfNeeded(objects platform.GroupObjects, view planner.View) {
	if h.isNeeded(objects, view) {
		h.queue.add(h)
	}
}

func (h *housekeeper) isNeeded(objects platform.GroupObjects, view planner.View) bool {
	if view.Group.Paused.Holds() || view.Group.Unusable.Holds() || h.config.ReadOnly || h.host.Now().Before(h.restUntil) {
		return false
	}
	return objects.Untidy() || h.templates.recordToStore(objects, view, h.host.Now()) != ""
}

// run leaves a failure for the group's next reconcile to queue again.
func (h *housekeeper) run(parent context.Context) {
	objects, found := h.cache.Objects(h.id)
	if !found {
		return
	}
	if view, _ := h.viewer.view(objects, h.cache.Nodes(), forReader); !h.isNeeded(objects, view) {
		return
	}
	ctx, cancel := h.loop.interruptible(parent)
	defer cancel()
	undone := false
	err := h.onConflict(ctx, func() (err error) {
		undone, err = h.write(ctx)
		return err
	})
	if isRefusal(err) || undone {
		h.restUntil = h.host.Now().Add(housekeepingRetry)
	}
	if isRefusal(err) {
		h.reports.Refused(objects.Group, err, txn.Failure{})
	}
}

// write reports whether admission took the learned record out of a write that it accepted.
func (h *housekeeper) write(ctx context.Context) (undone bool, err error) {
	live, err := h.readLive(ctx, h.id)
	if err != nil {
		return false, err
	}
	h.cache.Remember(live.GroupObjects)
	view, _ := h.viewer.view(live.GroupObjects, h.cache.Nodes(), fromLiveRead)
	if h.stallWait() > 0 || view.Group.Paused.Holds() {
		return false, nil
	}
	tidied, err := live.Tidy(ctx)
	for _, set := range tidied {
		h.cache.RememberScalable(set)
	}
	if err != nil {
		return false, err
	}
	record := h.templates.recordToStore(live.GroupObjects, view, h.host.Now())
	if record == "" {
		return false, nil
	}
	written, err := live.Remember(ctx, record)
	if err != nil {
		return false, err
	}
	h.cache.RememberScalable(written)
	live.Group = written
	return h.templates.recordToStore(live.GroupObjects, view, h.host.Now()) == record, nil
}

// housekeepingQueue runs the housekeepers of all groups one at a time. At a first start
// every group has something to store, and that must leave a rate limit to the transactions.
type housekeepingQueue struct {
	*services

	mu      sync.Mutex
	waiting []*housekeeper
	queued  map[*housekeeper]bool
	running bool
}

func (q *housekeepingQueue) add(h *housekeeper) {
	q.mu.Lock()
	start := !q.running
	q.running = true
	if !q.queued[h] {
		q.queued[h] = true
		q.waiting = append(q.waiting, h)
	}
	q.mu.Unlock()
	if start {
		q.tasks.Go(q.term.ctx, q.run)
	}
}

func (q *housekeepingQueue) run(ctx context.Context) {
	for h := q.next(); h != nil && h.loop.lock(ctx); h = q.next() {
		h.run(ctx)
		h.loop.unlock()
	}
}

// next returns nil if the queue is empty. The goroutine must then end.
func (q *housekeepingQueue) next() *housekeeper {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.running = false
		return nil
	}
	h := q.waiting[0]
	q.waiting = q.waiting[1:]
	delete(q.queued, h)
	return h
}
