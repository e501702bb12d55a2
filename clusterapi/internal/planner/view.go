package planner

import (
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// View is all that one decision rests on.
type View struct {
	Group    Group
	Machines []Machine
	Ledger   Ledger
	Process  Process
	Requests Requests
}

// Group is what the platform says of a scalable resource.
type Group struct {
	// Name is Kind/namespace/name.
	Name            string
	UID             string
	ResourceVersion string
	Generation      int64
	Replicas        int32
	Min, Max        int32

	// OtherWriter names the field manager that owns the replica count, unless we do.
	OtherWriter string
	// Paused says why the group is paused, and Resumed when its last pause ended.
	Paused  cause.Cause
	Resumed time.Time
	// Unusable says why the group must not be written, such as an unreadable ledger.
	Unusable cause.Cause
	// Misconfigured says why new requests are refused. Open transactions still finish.
	Misconfigured cause.Cause
	// Rollout says why a decrement could fall on another MachineSet. RollingUpdate is set if that
	// rollout removes old Machines by itself, and only while enough others are available.
	Rollout       cause.Cause
	RollingUpdate bool
	// Oversized is set if one of its MachineSets has more Machines than replicas, not counting those that are deleting.
	Oversized bool
	// Miscounted is set if the status of its current MachineSet has another count of Machines than we do.
	Miscounted bool
	// Stuck says why its MachineSet controller is unable to remove a Machine.
	Stuck cause.Cause
	// RestoredBy names the field manager that has put a copy of a ledger on the group, as from a backup. The View leaves that ledger out.
	RestoredBy string
	// JoinTimeout is the longest that the cluster's own objects give a new replica to become a Node, or zero if they do not say.
	JoinTimeout time.Duration
	// IsMachinePool is set for a MachinePool, whose instances can boot for long before we see anything of them.
	IsMachinePool bool
	// CountsDeleting is set if a Machine that is deleting still takes up a replica, so that none is made in its place.
	CountsDeleting bool
	// Unlisted says why a vacancy may have an instance after all.
	Unlisted cause.Cause
	// NoShrink says why the group may not lose a working replica.
	NoShrink cause.Cause
	// NodesUnreachable says why Nodes may exist that neither we nor the platform can see.
	NodesUnreachable cause.Cause
	// MaybeOtherCluster says why the Nodes that we watch may be those of another cluster than the group's.
	MaybeOtherCluster cause.Cause
	// Lagging says which controller has yet to act on the group's current spec.
	Lagging cause.Cause
	// MayRemoveWorkingFirst is set if the platform may remove a working Machine before an unmarked one that has no Node.
	MayRemoveWorkingFirst bool
	// NeverAcksMarks is set if the platform never shows that its controller has seen a mark.
	NeverAcksMarks bool
	// CreateBlocked is the platform's word on why it is not creating Machines.
	CreateBlocked string
	// Enrolled is set once claims serve the group. Machines from before Since are never theirs.
	Enrolled       bool
	SinceEnrolment NewMachines
}

// Machine is what the platform and the workload cluster say of one Machine.
type Machine struct {
	Name, UID  string
	ProviderID string
	Created    time.Time
	// Deleted is the deletion timestamp, or zero.
	Deleted time.Time
	// Finalizers lists what a deleting Machine waits for.
	Finalizers string
	// AllowedUntil, unless it is zero, is how long a MachineHealthCheck waits for its Node. That counts from when its instance was ready.
	AllowedUntil time.Time
	// Joined is set once the Machine has had a Node.
	Joined bool
	// Node and NodeCreated are zero unless the Node can be seen.
	Node        string
	NodeCreated time.Time
	// Ready is set if its Node is Ready, by our sight or the platform's.
	Ready  bool
	Paused bool
	// Exempt says why recovery must never delete it. Covered says why it must not once the Machine has joined.
	Exempt, Covered cause.Cause
	// InstanceOnly is set for an instance that has no Machine to mark. The platform picks whichever it likes.
	InstanceOnly bool
	// InShrinkingSet is set if a decrement falls on the Machine's MachineSet although a rollout is under way.
	InShrinkingSet bool
	// Claim identifies the claim that holds the Machine, and Claimant the caller that made it.
	Claim, Claimant string
	// ClaimedByPreviousProvider is set if karpenter-provider-cluster-api has claimed the Machine, which does not say for what.
	ClaimedByPreviousProvider bool
	// Outdated is set if the Machine is of an older template than its group's.
	Outdated bool
	// Rank is the platform's deletion priority. The highest goes first.
	Rank int
	// Errored is set if an error in its status ranks it with the marked Machines.
	Errored bool
	// Tie says why a Machine that has no mark and no error ranks with those that do.
	Tie cause.Cause
	// Unobserved is set if the platform's controller has yet to see the last change of the Machine's spec.
	Unobserved bool

	// Marked is set if the Machine has the platform's delete mark, from anyone.
	Marked bool
	// LeftoverMark is set if that mark is one that the provider before scaletx has set, and LeftoverSeen is when this process first saw it.
	LeftoverMark bool
	LeftoverSeen time.Time
	// Mark is the ID of the transaction of ours that marked the Machine, and
	// MarkSeen is when this process first saw that.
	Mark     string
	MarkSeen time.Time
	MarkAck  MarkAck

	// Fault is the error that the Machine shows, and FaultSeen is since when
	// it is known to have shown that class of error without a break.
	Fault     txn.Failure
	FaultSeen time.Time
}

// RankMarked is the rank of a marked Machine, and of any that ties with one.
const RankMarked = 80

// Deleting reports whether the Machine is on its way out.
func (m *Machine) Deleting() bool { return !m.Deleted.IsZero() }

// TiesWithMarked reports whether the Machine is worth keeping, and ranks with those that we mark.
func (m *Machine) TiesWithMarked() bool {
	return m.Rank >= RankMarked && m.Mark == "" && !m.Deleting() && !m.broken()
}

func (m *Machine) broken() bool {
	return !m.Ready && m.Fault.Class != "" && (!m.Joined || m.Fault.Class == txn.Vanished)
}

// MarkAck tells whether the platform's controller is known to have seen our mark.
type MarkAck int

const (
	// AckNotExpected means that no proof is promised, so a settling time has to do.
	AckNotExpected MarkAck = iota
	// AckAwaited means that the platform will give proof and has not yet.
	AckAwaited
	// AckSeen means that the mark has passed through the controller's cache.
	AckSeen
)

// Process is what belongs to the deciding process and not to the cluster.
type Process struct {
	// Caller owns the transactions that this process opens. Its successor uses the same name.
	Caller string
	// TakesOver makes it the owner of every other caller's transactions too, without the usual wait.
	TakesOver bool
	// WritesOff has it close the owed replicas that cannot safely be given back, so that a group can always be cleaned.
	WritesOff bool
	// Hold makes new grows keep their failed replicas until the caller removes them.
	Hold   bool
	Policy Policy
	// NewID is an unused transaction ID.
	NewID string
	// Inherited is when this process found claims' replicas that a predecessor
	// left. They are kept a short while for the claims to ask again.
	Inherited time.Time
	// Recovery is how far this process may go to replace failed Machines.
	Recovery txn.Mode
	// SkipsRecovery is set if the group's failed Machines are not this process's business at all.
	SkipsRecovery bool
	// Reconnected is when the workload cluster last came back into view.
	Reconnected time.Time
	// LastResized is when this process saw the count of replicas or of live Machines change. Timestamps
	// do not tell of a write that landed late, nor of a Machine that is already gone.
	LastResized time.Time
	// LastMachineGone is when it last saw the number of Machines fall.
	LastMachineGone time.Time
	// Opened lists the caller's grows as this process first saw them, the oldest first. It tells apart those that the ledger has merged.
	Opened []ScaleUp
	// LastUnmarked is when it last saw a Machine stop ranking with the marked ones.
	LastUnmarked time.Time
	// ReplacesProvider is set if the caller has taken the place of the group's previous provider, which therefore no longer runs.
	ReplacesProvider bool
	// CannotDelete is set once the right to delete Machines has proved missing.
	CannotDelete bool
}
