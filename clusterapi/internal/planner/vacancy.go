package planner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// occupants returns the Machines that are deleting and still take up a replica.
func (v *View) occupants() (machines []*Machine) {
	if !v.Group.CountsDeleting {
		return nil
	}
	for i := range v.Machines {
		if m := &v.Machines[i]; m.Deleting() {
			machines = append(machines, m)
		}
	}
	return machines
}

// failUnfillable brings forward the failure of the vacancies for which the platform cannot make a Machine.
// Their pods can then move on to another group, and need not wait for a Node that nothing is booting.
func failUnfillable(v *View, inventory Inventory) {
	g := &v.Group
	// A MachinePool may be booting an instance that we cannot see, a rolling update limits how many Machines there
	// may be, and a controller that is behind has not tried yet.
	if inventory.Vacancies == 0 || g.Paused.Holds() || g.IsMachinePool || g.RollingUpdate || g.Lagging.Holds() {
		return
	}
	var why unfilled
	switch occupants := v.occupants(); {
	case length(occupants) >= inventory.Vacancies:
		why = heldUpByDeletion(v, occupants)
	case g.Rollout.Holds():
		return
	default:
		why = neverCreated(v)
	}
	for i := range inventory.Pending {
		replica := &inventory.Pending[i]
		if replica.hasMachine() {
			continue
		}
		due := later(why.notBefore, v.TimerStart(replica.ScaleUp.Started).Add(why.wait))
		if due.Before(replica.FailsAt) {
			replica.Failure, replica.FailsAt = why.failure, due
			replica.Occupied = why.occupied
		} else if why.occupied {
			// It times out first, and the timeout can at least name the deletion.
			replica.Failure = noMachineInTime(why.failure.Message)
		}
	}
}

// unfilled is how and when the vacancies of a group fail.
type unfilled struct {
	failure txn.Failure
	// notBefore is the earliest time at which any of them fails.
	notBefore time.Time
	// wait is how long a vacancy's own scale-up must have lasted.
	wait time.Duration
	// occupied is set if deleting Machines are the reason.
	occupied bool
}

// heldUpByDeletion describes vacancies whose replicas these deleting Machines take up.
func heldUpByDeletion(v *View, occupants []*Machine) unfilled {
	oldest := occupants[0]
	var lastDeletion time.Time
	for _, m := range occupants {
		lastDeletion = later(lastDeletion, m.Deleted)
		if m.Deleted.Before(oldest.Deleted) {
			oldest = m
		}
	}
	message := fmt.Sprintf("no Machine is created while Machine %s takes up its replica; that one has been deleting since %s, and waits for the finalizers %s",
		oldest.Name, oldest.Deleted.UTC().Format(time.RFC3339), cmp.Or(oldest.Finalizers, "that it has"))
	return unfilled{
		failure:   txn.Failure{Class: txn.Capacity, Message: safetext.Clean(message)},
		notBefore: v.TimerStart(lastDeletion).Add(deletionWait),
		wait:      v.Process.Policy.ShortageWait,
		occupied:  true,
	}
}

// neverCreated describes vacancies for which the MachineSet controller makes no Machine, although nothing is in its way.
func neverCreated(v *View) unfilled {
	lastChange := later(v.Process.LastMachineGone, v.lastMachineChange())
	wait := max(v.Process.Policy.ErrorWait, createWait)
	message := "no Machine was created: " + cmp.Or(v.Group.Stuck.String(), v.Group.CreateBlocked, "see the log of the MachineSet controller")
	return unfilled{
		failure: txn.Failure{Class: txn.Error, Message: message},
		// A process that has just started cannot tell that a Machine went a moment ago, and is about to be replaced.
		notBefore: later(v.TimerStart(lastChange).Add(wait), v.Process.Inherited.Add(createWait)),
		wait:      wait,
	}
}

// lastMachineChange is the last time that one of the Machines was created or began deleting.
func (v *View) lastMachineChange() (last time.Time) {
	for i := range v.Machines {
		last = later(last, later(v.Machines[i].Created, v.Machines[i].Deleted))
	}
	return last
}
