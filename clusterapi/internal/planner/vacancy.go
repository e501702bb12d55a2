package planner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// occupants returns the Machines that are deleting and still take up a replica.
func (v *View) occupants() (list []*Machine) {
	for i := range v.Machines {
		if m := &v.Machines[i]; v.Group.CountsDeleting && m.Deleting() {
			list = append(list, m)
		}
	}
	return list
}

// failUnfillable brings forward the failure of the vacancies for which the platform cannot make a Machine.
// Their pods can then move on to another group, and need not wait for a Node that nothing is booting.
func (v *View) failUnfillable(c Inventory) {
	// A rolling update limits how many Machines there may be, and a controller that is behind has not tried yet.
	if g := v.Group; c.Vacancies == 0 || g.IsMachinePool || g.Paused.Holds() || g.RollingUpdate || g.Lagging.Holds() {
		return
	}
	failure, earliest, wait, occupied := v.whyUnfilled(c.Vacancies)
	if v.Group.Rollout.Holds() && !occupied {
		return
	}
	for i := range c.Pending {
		s := &c.Pending[i]
		if due := later(earliest, v.TimerStart(s.ScaleUp.Started).Add(wait)); s.Machine == nil && due.Before(s.FailsAt) {
			s.Failure, s.FailsAt, s.Occupied = failure, due, occupied
		} else if s.Machine == nil && occupied {
			s.Failure = timedOut("no Machine was created", failure.Message)
		}
	}
}

// whyUnfilled returns how the vacancies fail: not before earliest, and once their grow has lasted for wait.
func (v *View) whyUnfilled(vacancies int32) (_ txn.Failure, earliest time.Time, wait time.Duration, occupied bool) {
	if occupants := v.occupants(); length(occupants) >= vacancies {
		oldest := occupants[0]
		for _, m := range occupants {
			if earliest = later(earliest, m.Deleted); m.Deleted.Before(oldest.Deleted) {
				oldest = m
			}
		}
		message := fmt.Sprintf("no Machine is created while Machine %s takes up its replica; that one has been deleting since %s, and waits for the finalizers %s",
			oldest.Name, oldest.Deleted.UTC().Format(time.RFC3339), cmp.Or(oldest.Finalizers, "that it has"))
		return txn.Failure{Class: txn.Capacity, Message: safetext.Clean(message)}, v.TimerStart(earliest).Add(deletionWait), v.Process.Policy.ShortageWait, true
	}
	last := v.Process.LastMachineGone
	for i := range v.Machines {
		last = later(last, later(v.Machines[i].Created, v.Machines[i].Deleted))
	}
	wait = max(v.Process.Policy.ErrorWait, createWait)
	message := "no Machine was created: " + cmp.Or(v.Group.Stuck.String(), v.Group.CreateBlocked, "see the log of the MachineSet controller")
	// A process that has just started cannot tell that a Machine went a moment ago, and is about to be replaced.
	return txn.Failure{Class: txn.Error, Message: message}, later(v.TimerStart(last).Add(wait), v.Process.Inherited.Add(createWait)), wait, false
}
