package planner

import (
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// Relay is how far a change of the replica count has come, in a group whose count cannot share a write with its ledger.
//
// Rancher keeps each pool's size in an object of its own, and keeps applying that to spec.replicas. It learns of a new
// size only from a webhook on the subresource /scale, and a write to /scale cannot carry an annotation. So package platform
// stores the next ledger beside the one in force, writes the count, and then puts the next ledger in the old one's place. In between,
// the count decides which of the two the View has. So the rest of the planner still sees one write, which has either landed or not.
//
//	RelayNone --> RelayAnnounced --> RelayStored ------------------------> RelayNone, with the next ledger
//	                   |               ^  |  ^
//	                   |               |  v  |
//	                   |               | RelayReverted ------------------> RelayNone, with the next ledger
//	                   v               |
//	              RelayWithdrawn ------+---------------------------------> RelayNone, with the old ledger
//
// In every state but RelayNone, the count may still change with no further request of ours, so nothing is decided.
// Any process moves the state on once it has seen it last for its wait. That is also all that follows a crash.
type Relay int

const (
	// RelayNone means that no change is under way.
	RelayNone Relay = iota

	// RelayAnnounced means that the next ledger is stored, and that the count is the old one.
	// If it lasts, the write to /scale has failed, or its sender has died.
	RelayAnnounced

	// RelayWithdrawn means that such a change has been given up, by a write that makes a late request to /scale conflict.
	//
	// That is not yet the end. Say that our request to lower the count from 3 to 2 passes the webhook, which tells Rancher, and
	// that it then fails with a conflict. Rancher would lower the count at some later time, when the victim has lost its mark.
	// So the old count is sent to /scale, which takes the new one back. That is done on the way into this state, which
	// then outlasts a reconcile that has read the new count, and again on the way out, for a webhook that was slow.
	RelayWithdrawn

	// RelayStored means that the count has been written. This is the commit point, from which the next ledger is in force.
	RelayStored

	// RelayReverted means that the count has been written, and is the old one again.
	//
	// Say that Rancher reads the size 3, that we then raise the count to 4, and that Rancher then applies its 3. It applies
	// the 4 a moment later. Only if the old count lasts is it a person's, which supersedes our change like any other writer's.
	// It is then sent to /scale too, in case Rancher has only stalled, and still has the 4.
	RelayReverted
)

// Undecided reports whether a count has been announced that has not been written, and that may yet be.
func (r Relay) Undecided() bool { return r == RelayAnnounced || r == RelayWithdrawn }

const (
	// relayWait is longer than one call of the webhook, or one reconcile of the controller that applies the count.
	relayWait = 5 * time.Second
	// revertWait also allows for that controller's queue.
	revertWait = 30 * time.Second
)

// RelayEnds returns when the group's relay is moved on, unless its state changes first.
func (v *View) RelayEnds() time.Time {
	wait := relayWait
	if v.Group.Relay == RelayReverted {
		wait = revertWait
	}
	return v.TimerStart(v.Process.RelaySeen).Add(wait)
}

var relaySettling = cause.New("the last change of replicas has yet to settle")

// finishRelay returns the step for a group whose Relay is not RelayNone.
func (p *plan) finishRelay() Step {
	p.step.block(relaySettling)
	if p.view.Group.Relay == RelayStored {
		p.marks().markLateMachines() // This cannot wait, since such a Machine must be marked before it joins.
	}
	due := p.clock.reachedOrWake(p.view.RelayEnds())
	step := p.result()
	if due {
		// The ledger goes back as it is. If another writer has set the count meanwhile, the next step will see that from it.
		step.Write = &Write{Replicas: p.view.Group.Replicas, Ledger: p.view.Ledger}
	}
	return step
}
