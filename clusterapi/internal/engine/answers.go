package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// This file has the ways in which a waiting call gets its answer.

// answer delivers a step's answers to the calls that it was decided for.
func (q *callQueue) answer(step planner.Step, calls callsByID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.obstacle = cmp.Or(step.Blocked, q.obstacle)
	for _, a := range step.Answers {
		q.deliver(calls[a.Request], a)
	}
}

// refuseAll ends every call that waits for an answer.
func (q *callQueue) refuseAll(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range q.calls {
		if c.claim == nil || c.claim.Stage != planner.Idle {
			q.deliver(c, planner.Answer{Err: err})
		}
	}
}

// deliver answers a call, unless it has left the queue or a later stage has taken its place. The caller holds the mutex.
func (q *callQueue) deliver(c *call, a planner.Answer) {
	if q.calls[c.id] != c {
		return
	}
	if c.claim != nil {
		// A claim stays in the queue between its stages, so that it keeps its replica.
		c.claim.Stage = planner.Idle
		c.claim.Machine = cmp.Or(a.Machine.Name, c.claim.Machine)
	} else {
		delete(q.calls, c.id)
	}
	// The planner finds nothing to undo of a scale-up that someone has wiped from the ledger, and yet its replicas are still there.
	if c.abort != nil && a.Err == nil && q.tracker.wasWiped(c.id) {
		a.Err = errWiped(c.id)
	}
	if errors.Is(a.Err, txn.ErrExpired) && q.obstacle.Holds() {
		a.Err = fmt.Errorf("%w: %s", txn.ErrExpired, q.obstacle)
	}
	if c.answer == nil && c.answered != nil {
		c.answer = &a
		close(c.answered)
	}
}

func (q *callQueue) answerTo(c *call) (_ planner.Answer, answered bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.answer == nil {
		return planner.Answer{}, false
	}
	return *c.answer, true
}

// setObstacle records what the calls are waiting for, to be told to one that runs out of time.
func (q *callQueue) setObstacle(obstacle cause.Cause) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.obstacle = obstacle
}

func (q *callQueue) lastObstacle() cause.Cause {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.obstacle
}
