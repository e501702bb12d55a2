package autoscaler

import (
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// The core has a timer of its own for a replica that is on its way. We set that timer
// where we can, and never rely on it: a replica is given up when the engine says that
// it has failed. The engine counts from times that are stored in the cluster, so it
// comes to the same result after a restart.

// timeoutMargin is how much sooner our timeouts end than the core's, so that the core has a few loops in which to see the result.
const timeoutMargin = 30 * time.Second

// provisionTime returns what the core's --max-node-provision-time, which is flag, should be for a group.
func provisionTime(g *engine.Group, flag time.Duration) time.Duration {
	if margin := flag - g.JoinTimeout; 0 < margin && margin <= timeoutMargin {
		return flag
	}
	return max(g.JoinTimeout, g.JoinTimeout+timeoutMargin) // The sum may overflow.
}

// awaitsNode reports whether a group has a replica that the core could be timing.
func awaitsNode(g *engine.Group) bool {
	return len(g.Vacancies) > 0 || slices.ContainsFunc(g.Machines, func(m engine.Machine) bool { return !m.Ready && !m.Leaving })
}

// booting reports whether a Machine is still within its time to become a working Node.
func booting(m engine.Machine) bool {
	return !m.Leaving && m.Failure.Class == "" && (!m.Joined || m.Starting)
}

// mayWithdraw reports whether a vacancy may be given up. overdue says whether the
// group's vacancies outside any scale-up have had their time.
func mayWithdraw(v engine.Vacancy, overdue bool) bool {
	return v.Failure.Class != "" || (v.Transaction == "" && overdue)
}

// tooEarly refuses the removal of an instance that is still within its time. The core logs that, and goes on with its loop.
func tooEarly(g *engine.Group, instance string) error {
	return status.Errorf(codes.FailedPrecondition, "instance %s is not removed yet: it has not failed, and a replica of %s has %s to become a Node",
		instance, g.ID, g.JoinTimeout)
}

// vacancyTimer times the vacancies that belong to no scale-up, as when someone has raised
// replicas by hand. The cluster does not record since when they have been waiting.
type vacancyTimer struct {
	// id is that of the first such vacancy, or empty if the timer is not running. It changes
	// with their number and with the group's spec, and the timer then starts again.
	id    string
	since time.Time
}

// advance returns the timer of a group as it is now, given the one of the loop before.
func (t vacancyTimer) advance(g *engine.Group, now time.Time) vacancyTimer {
	i := slices.IndexFunc(g.Vacancies, func(v engine.Vacancy) bool { return v.Transaction == "" })
	if i < 0 || g.Paused.Holds() {
		return vacancyTimer{}
	}
	if id := vacancyIDs(g)[i]; id != t.id {
		return vacancyTimer{id: id, since: now}
	}
	return t
}

// overdue reports whether those vacancies have had their time.
func (t vacancyTimer) overdue(g *engine.Group, now time.Time) bool {
	// The engine withdraws the vacancies of a scale-up before any other, so those must have had their time too.
	if slices.ContainsFunc(g.Vacancies, func(v engine.Vacancy) bool { return v.Transaction != "" && v.Failure.Class == "" }) {
		return false
	}
	t = t.advance(g, now)
	return t.id != "" && now.Sub(t.since) >= g.JoinTimeout
}

// vacanciesOverdue reports whether a group's vacancies outside any scale-up may be withdrawn.
func (p *provider) vacanciesOverdue(g *engine.Group) (overdue bool) {
	p.withSnapshot(func(s *snapshot) { overdue = s.vacancyTimers[g.ID].overdue(g, p.engine.Now()) })
	return overdue
}
