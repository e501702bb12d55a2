package platform

import (
	"cmp"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// MachineReport is what a platform's own fields tell of a Machine. The zero value adds nothing to what every
// platform shows: the Machine's Node, its MachineSet, its delete mark and whether it is deleting.
type MachineReport struct {
	// HadNode is set if the Machine has had a Node, even if status.nodeRef no longer says so.
	HadNode bool
	// Ready is set if the platform says that the Node is Ready.
	Ready bool
	// Paused is set if the platform's controller leaves the Machine alone.
	Paused bool
	// Exempt says why recovery must not replace the Machine.
	Exempt cause.Cause

	// Errors is all that the platform says against the Machine. The one that tells most becomes its failure.
	Errors []errorrules.Report
	// Unhealthy is set if its MachineSet ranks it between the healthy Machines and the marked ones.
	Unhealthy bool
	// RanksAsMarked is set if an error has its MachineSet rank it level with the marked ones.
	RanksAsMarked bool

	// AcksMarks is set if the platform is sure to copy our mark to the Node.
	AcksMarks bool
	// Unobserved is set if the status shows that the controller has yet to see the Machine's latest generation. See [MarkProver].
	Unobserved bool
	// Disconnected is set if the platform says that it cannot reach the workload cluster.
	Disconnected bool

	// Pool is the MachinePool that the Machine belongs to.
	Pool wire.Owner
	// Infrastructure names an object that may have more to say of the Machine's errors. See [InfraMachine].
	Infrastructure wire.Ref
	// InfraMissing is set if the platform cannot find that object, which stops the whole MachineSet.
	InfraMissing bool
	// Provisioned is when the instance of a Machine with no Node became ready, if MachineHealthChecks count from then.
	Provisioned time.Time
}

// Values for [MachineReport.Exempt] that more than one platform has use for.
var (
	InControlPlane  = cause.New("it is part of the control plane")
	BeingRemediated = cause.New("a MachineHealthCheck is remediating it")
)

// GroupReport is what a platform's own fields tell of a group or a MachineSet. The zero value adds nothing.
type GroupReport struct {
	// Paused says why the platform's controller leaves it alone.
	Paused cause.Cause
	// OtherScaler says what else scales it, and how to take it from that.
	OtherScaler cause.Cause
	// RelayedBy is the field manager of a controller that keeps applying its own copy of a
	// MachineDeployment's count, and that learns of a new count only from the subresource /scale.
	RelayedBy string
	// CreateBlocked is the controller's own message on why it makes no Machine.
	CreateBlocked string
	// CreatesNothing is set if a MachineSet has been told to make no Machines.
	CreatesNothing bool
	// OnDelete is set if a MachineDeployment replaces an outdated Machine only when someone deletes it.
	OnDelete bool
	// Attempted is the latest generation that the controller has seen, even if its reconcile then ended in an error.
	Attempted int64
}

// or fills in from another report what r leaves out.
func (r GroupReport) or(other GroupReport) GroupReport {
	return GroupReport{
		Paused:         cmp.Or(r.Paused, other.Paused),
		OtherScaler:    cmp.Or(r.OtherScaler, other.OtherScaler),
		RelayedBy:      cmp.Or(r.RelayedBy, other.RelayedBy),
		CreateBlocked:  cmp.Or(r.CreateBlocked, other.CreateBlocked),
		CreatesNothing: r.CreatesNothing || other.CreatesNothing,
		OnDelete:       r.OnDelete || other.OnDelete,
		Attempted:      max(r.Attempted, other.Attempted),
	}
}

// Ranking is how a MachineSet's controller picks the Machines that it removes. The zero value is the safe
// order: the marked Machines first, then those that have no Node, and the working ones last.
type Ranking struct {
	// MayRemoveWorkingFirst is set if a working Machine may go before an unmarked one that has no Node.
	MayRemoveWorkingFirst bool
	// TiesAfter, unless it is zero, is the age from which a working Machine ranks with the marked ones.
	TiesAfter time.Duration
	// UnhealthyTie is set if the Machines for which [MachineReport.Unhealthy] holds rank with the marked ones.
	UnhealthyTie bool
	// Tie explains either to a user. Its one argument is the name of the MachineSet.
	Tie *cause.Kind
	// Invalid says why the controller refuses to remove any Machine.
	Invalid cause.Cause
}
