package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Booking is what an all-or-nothing scale-up has written on a Node.
//
//	none --> held --> booked, for BookingTime from the commit
//	           |
//	           +----> kept, if it has a pod at the rollback: a booking that has already ended
//
// A Node that is held has a taint, which keeps pods off so that a rollback can still remove it. The autoscalers
// leave a Node alone while it is held or booked. The booking ends by the clock, with no write.
// A held Node has nothing to do with [ScaleUp.Hold], which keeps a failure for its caller to see.
type Booking struct {
	// ScaleUp is the ID of the scale-up that brought the Node.
	ScaleUp string
	// Until is the end of the booking. It is zero while the Node is held.
	Until time.Time
	// Tainted is set if the Node has the taint. A kubelet may also register with that, so that no pod can come before it.
	Tainted bool
}

// Equal reports whether the two say the same.
func (b Booking) Equal(other Booking) bool {
	return b.ScaleUp == other.ScaleUp && b.Until.Equal(other.Until) && b.Tainted == other.Tainted
}

// Active reports whether the Node is held or booked at now.
func (b Booking) Active(now time.Time) bool { return b.held() || now.Before(b.Until) }

// Unreleased reports whether something has yet to be written before the Node is in service.
func (b Booking) Unreleased() bool { return b.held() || b.Tainted }

func (b Booking) held() bool { return b.ScaleUp != "" && b.Until.IsZero() }

func (b Booking) heldFor(scaleUp string) bool { return b.Equal(holdFor(scaleUp)) }

// keptFrom reports whether the Node was taken out of the rollback of this scale-up, given that the ledger still has that.
func (b Booking) keptFrom(scaleUp string) bool { return b.ScaleUp == scaleUp && !b.held() }

func (r PendingReplica) joinedAndNotHeld() bool {
	return r.joined() && !r.Machine.Booking.heldFor(r.ScaleUp.ID)
}

func holdFor(scaleUp string) Booking { return Booking{ScaleUp: scaleUp, Tainted: true} }

// bookings holds the stages that write Nodes.
type bookings struct {
	view  *View
	clock *clock
	draft *draft
	step  *stepBuilder
}

// keepBusy takes out of the rollback each Node that has got a pod in spite of the taint. It counts as in service once the edit is seen.
func (b bookings) keepBusy() {
	entry := b.draft.ledger.AllOrNothing()
	if entry == nil {
		return
	}
	busy := b.draft.ourPending(func(r PendingReplica) bool { return r.owed() && r.hasMachine() && r.Machine.OtherPod != "" })
	for _, replica := range busy {
		m := replica.Machine
		note := txn.Note{Reason: txn.NodeKept, Transaction: entry.ID, Message: fmt.Sprintf("Node %s is not rolled back, as it runs the pod %s", m.Node, m.OtherPod)}
		b.step.editNode(m, Booking{ScaleUp: entry.ID, Until: b.clock.now.Truncate(time.Second)}, note)
	}
	if len(busy) > 0 {
		// Say that our decrement for this Node is still in flight, from before it had the pod. Only a write that changes the group makes that conflict.
		entry.Deadline = entry.Deadline.Add(time.Millisecond)
		b.draft.changed = true
	}
}

// update holds the Nodes of the all-or-nothing scale-up, and releases all others.
func (b bookings) update() {
	entry := b.draft.ledger.AllOrNothing()
	var pending map[string]PendingReplica
	if entry != nil {
		if !b.draft.ownsScaleUp(*entry) {
			return
		}
		pending = b.draft.inventory.pendingByMachine()
	}
	for _, m := range b.draft.inventory.Live {
		wanted := m.Booking
		switch _, isPending := pending[m.Name]; {
		case isPending:
			wanted = holdFor(entry.ID)
		case m.OurMarkID != "", b.draft.ledger.Decrement.names(m.Name):
			// It may be about to go, so it keeps its taint until that is settled.
		case entry != nil && m.Booking.held() && m.Booking.ScaleUp == entry.ID:
			wanted = Booking{} // There are more new Machines than the scale-up has replicas, and this one is left over.
		case m.Booking.held():
			wanted = Booking{ScaleUp: m.Booking.ScaleUp, Until: b.clock.now.Add(BookingTime).Truncate(time.Second)}
		default:
			wanted.Tainted = false
		}
		if m.Node != "" && !wanted.Equal(m.Booking) {
			b.step.editNode(m, wanted, txn.Note{})
		}
	}
}

// PodsToList returns the Machines whose Nodes a rollback may remove only if they have no pods.
// The engine lists those pods before each live read, and passes the result in [Machine.PodsListed] and [Machine.OtherPod].
//
// A Node comes up only once it is held. Before that, the scheduler could give it a pod just after we had looked.
// A Machine whose Node we do not see comes up too. That Node may have been deleted, or our watch may be behind.
func (v *View) PodsToList() (machines []*Machine) {
	entry := v.Ledger.AllOrNothing()
	if entry == nil || entry.State() != RollbackOwed {
		return nil
	}
	for i := range v.Machines {
		m := &v.Machines[i]
		nodeUnseen := m.Joined && m.Node == "" && v.Ledger.NewMachines.Includes(m)
		if (m.Booking.heldFor(entry.ID) || nodeUnseen) && !m.Deleting() && !v.Ledger.Decrement.took(m) {
			machines = append(machines, m)
		}
	}
	return machines
}

var podsUnknown = cause.Define("scaletx has yet to see that the Node of Machine %s has no pods; that takes the rights to update Nodes and to list pods")

// withoutPossiblePods returns the owed replicas without those whose Nodes may have pods.
func (d decrements) withoutPossiblePods(owed []PendingReplica) []PendingReplica {
	return slices.DeleteFunc(owed, func(r PendingReplica) bool {
		if !r.ScaleUp.AllOrNothing || r.vacant() || d.view.knownToHaveNoPods(r.Machine) {
			return false
		}
		d.step.block(podsUnknown.With(r.Machine.Name))
		d.step.setOverdue(d.clock.reachedOrWake(r.ScaleUp.Deadline))
		d.clock.reachedOrWake(d.clock.now.Add(podListRetry))
		return true
	})
}

func (v *View) knownToHaveNoPods(m *Machine) bool {
	switch {
	case m.Node != "":
		return m.PodsListed && m.OtherPod == "" && m.Booking.Tainted
	case m.Ready:
		return false // The platform sees a Node that we do not.
	}
	return !m.Joined || m.PodsListed && !v.MayHaveUnseenNode(m).Holds()
}
