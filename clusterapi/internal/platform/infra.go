package platform

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// InfraRef names an object of an infrastructure provider, in the namespace of the one that refers to it.
type InfraRef struct {
	Kind schema.GroupKind
	Name string
}

func infraRefOf(r wire.Ref) InfraRef { return InfraRef{Kind: r.GroupKind(), Name: r.Name} }

// InfraMachine is the infrastructure provider's object for one Machine. The Machine
// shows only its Ready condition, which on AWS lacks the cloud's error.
type InfraMachine struct {
	Meta
	// Machine is its owner.
	Machine wire.Owner

	fault fault
}

// InfraMachine parses an InfraMachine of any kind. A status of another shape just tells us nothing.
func (p *Parser) InfraMachine(u *unstructured.Unstructured) *InfraMachine {
	status := wire.ReadStatus(wire.FieldsOf(u).Object("status"))
	return &InfraMachine{Meta: MetaOf(u), Machine: wire.OwnerOf(u, machineKind), fault: p.faultOf(u, status.Errors())}
}

// fault is the error of an object that tells most.
type fault struct {
	errorrules.Verdict
	// since is a time from which the failure has shown without a break, or zero if that is unknown.
	// It comes from the object, so that a restart of scaletx does not start the failure's wait again.
	since time.Time
}

func (p *Parser) faultOf(u *unstructured.Unstructured, reports []errorrules.Report) fault {
	f := fault{Verdict: p.classes.Classify(reports)}
	if f.Class != "" {
		f.since = wire.StatusWritten(u)
	}
	return f
}

// FaultWith returns the Machine's fault, or that of its InfraMachine if that tells more. infra may be nil.
// It also returns a time since which that fault has shown, or zero if that is unknown.
func (m *Machine) FaultWith(infra *InfraMachine) (txn.Failure, time.Time) {
	if infra != nil && infra.fault.TellsMoreThan(m.fault.Verdict) {
		return infra.fault.Failure, infra.fault.since
	}
	return m.fault.Failure, m.fault.since
}
