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
// it has failed. The engine counts from times that are stored in the cluster, so its
// verdict is the same after a restart.

// verdictMargin lets the core see our verdict on a replica a few scans before it reaches its own.
const verdictMargin = 30 * time.Second

// provisionTime is what the core's --max-node-provision-time, which is flag, should be for a group.
func provisionTime(g *engine.Group, flag time.Duration) time.Duration {
	if lead := flag - g.JoinTimeout; 0 < lead && lead <= verdictMargin {
		return flag
	}
	return max(g.JoinTimeout, g.JoinTimeout+verdictMargin) // The sum may overflow.
}

// awaitsNode reports whether a group has a replica that the core could be timing.
func awaitsNode(g *engine.Group) bool {
	return len(g.Vacancies) > 0 || slices.ContainsFunc(g.Machines, func(m engine.Machine) bool { return !m.Ready && !m.Leaving })
}

// booting reports whether a Machine is still within its time to become a working Node.
func booting(m engine.Machine) bool {
	return !m.Leaving && m.Failure.Class == "" && (!m.Joined || m.Starting)
}

// tooEarly refuses the removal of an instance that is still within its time. The core logs that, and goes on with its loop.
func tooEarly(g *engine.Group, instance string) error {
	return status.Errorf(codes.FailedPrecondition, "instance %s is not removed yet: it has not failed, and a replica of %s has %s to become a Node",
		instance, g.ID, g.JoinTimeout)
}

// vacancyClock times the replicas that have no Machine and belong to no scale-up, as when someone
// has raised replicas by hand. The cluster does not record since when they have been waiting.
type vacancyClock struct {
	// id is that of the first such replica. It changes with their number and with the group's spec.
	id    string
	since time.Time
}

// advance returns the clock of a group as it is now, given the one of the loop before.
func (c vacancyClock) advance(g *engine.Group, now time.Time) vacancyClock {
	i := slices.IndexFunc(g.Vacancies, func(v engine.Vacancy) bool { return v.Transaction == "" })
	if i < 0 || g.Paused.Holds() {
		return vacancyClock{}
	}
	if id := vacancyIDs(g)[i]; id != c.id {
		return vacancyClock{id: id, since: now}
	}
	return c
}

// overdue reports whether those replicas have had their time.
func (c vacancyClock) overdue(g *engine.Group, now time.Time) bool {
	// The engine withdraws the vacancies of a scale-up before any other, so those must have had theirs too.
	if slices.ContainsFunc(g.Vacancies, func(v engine.Vacancy) bool { return v.Transaction != "" && v.Failure.Class == "" }) {
		return false
	}
	c = c.advance(g, now)
	return c.id != "" && now.Sub(c.since) >= g.JoinTimeout
}

// vacanciesOverdue reports whether a group's vacancies outside any scale-up may be withdrawn.
func (p *provider) vacanciesOverdue(g *engine.Group) (overdue bool) {
	p.read(func(s *snapshot) { overdue = s.vacant[g.ID].overdue(g, p.engine.Now()) })
	return overdue
}
