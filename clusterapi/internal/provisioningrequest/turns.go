package provisioningrequest

import (
	"slices"
	"time"
)

// turns holds our unfinished requests, the oldest first, and says which of them may begin an attempt.
//
// Requests in different groups are served side by side. But nothing tells us which groups share a quota. Say that a quota has room for
// 8 nodes, and that two requests for 8 each get 4. Both are rolled back, and would fare no better if both tried again at once.
// So a request that meets a shortage beside another one does not hold it against the group, and makes its further attempts alone.
type turns []*request

// othersAttempting reports whether any request but r has an attempt open.
func (t turns) othersAttempting(r *request) bool {
	return slices.ContainsFunc(t, func(other *request) bool { return other != r && other.holdsTurn() })
}

// turnTime is how long an attempt can keep others waiting. One in a paused group may never end.
const turnTime = 20 * time.Minute

func (r *request) holdsTurn() bool { return r.attempting() && !r.outOfTurn }

// mayBegin reports whether r may begin an attempt now. A request that must go alone, and has a group to go to, also holds back all younger ones, so that its turn comes.
func (t turns) mayBegin(r *request) bool {
	older := t[:slices.Index(t, r)]
	olderGoesAlone := slices.ContainsFunc(older, func(other *request) bool { return other.unanswered() && other.progress.Alone && other.awaitsTurn })
	anotherIsAlone := slices.ContainsFunc(t, func(other *request) bool { return other != r && other.holdsTurn() && other.progress.Alone })
	return !olderGoesAlone && !anotherIsAlone && (!r.progress.Alone || !t.othersAttempting(r))
}
