package platform

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/labelset"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Machine is the view of a Machine. It is shared, and must not be changed.
type Machine struct {
	Meta
	// Set is the MachineSet or the MachinePool that owns it.
	Set wire.Owner
	// NodeName is the Node that the platform has linked to the Machine. Not every platform gives its UID.
	NodeName string
	NodeUID  types.UID
	// NodeHints are names, addresses and IDs by which a Node that is not yet linked could be this Machine's.
	NodeHints []string
	// AcksMarks is set if the platform is sure to copy our mark to the Node.
	AcksMarks bool
	// Infrastructure names its [InfraMachine], on a platform that has those.
	Infrastructure InfraRef
	// State lacks what only the Node, the other [Evidence], the rest of the group and the passing of time add.
	State planner.Machine

	labels   labelset.Set
	provider *errorrules.Provider
	findings statusFindings
	// hasInstance is set if it has a provider ID, an address or a Node, or has had one.
	hasInstance bool
	// lostNode is set if it has had a Node, and the platform has cleared the link.
	lostNode bool
	// disconnected is set if the platform says that it cannot reach the workload cluster.
	disconnected bool
	// infraMissing is set if the platform cannot find its InfraMachine.
	infraMissing bool
	// provisioned is when the instance of a Machine that has not joined became ready, or zero.
	provisioned time.Time
}

// rankUnhealthy is between the ranks of a healthy Machine and a marked one.
const rankUnhealthy = 50

// Machine parses a Machine. One that it cannot read is taken to be working and paused, so that nothing touches it.
func (p *Parser) Machine(u *unstructured.Unstructured) *Machine {
	fields := wire.ReadMachine(u)
	report := p.platform.ReadMachine(fields)
	m := &Machine{
		Meta:           MetaOf(u),
		Set:            cmp.Or(report.Pool, wire.OwnerOf(u, machineapi.MachineSet)),
		NodeName:       fields.Status.NodeName,
		NodeUID:        fields.Status.NodeUID,
		AcksMarks:      report.AcksMarks,
		Infrastructure: infraRefOf(report.Infrastructure),
		labels:         labelset.New(fields.Labels),
		disconnected:   report.Disconnected,
		infraMissing:   report.InfraMissing,
		provisioned:    report.Provisioned,
	}
	joined := fields.MayHaveNode() || report.HadNode
	m.provider = p.providers.Lookup(p.providerID(u, m.Infrastructure.Kind, "spec"))
	m.findings = judgeStatus(m.provider, u, report.Errors)
	m.hasInstance = joined || fields.ProviderID != "" || len(fields.Status.Addresses) > 0
	m.lostNode = joined && m.NodeName == ""
	claim := fields.Labels[wellknown.ClaimLabel]
	m.State = planner.Machine{
		Name:       m.Name,
		UID:        string(m.UID),
		ProviderID: fields.ProviderID,
		Created:    u.GetCreationTimestamp().Time,
		Joined:     joined,
		Ready:      report.Ready,
		Paused:     report.Paused || fields.Malformed() || p.conventions.pauseAnnotation(fields.Annotations) != "",
		Unobserved: report.Unobserved,
		Exempt:     cmp.Or(p.exemptByAnnotation(fields.Annotations), report.Exempt),
		Errored:    report.RanksAsMarked,
		Claim:      claim,
		Claimant:   fields.Annotations[wellknown.ClaimantAnnotation],

		ClaimedByPreviousProvider: claim == "" && hasKey(fields.Labels, wellknown.MemberLabel),
	}
	Evidence{Machine: m}.Fault().ApplyTo(&m.State)
	p.readMarks(&m.State, fields.Annotations)
	if m.State.HasDeleteMark || report.RanksAsMarked {
		m.State.Rank = planner.RankMarked
	} else if report.Unhealthy {
		m.State.Rank = rankUnhealthy
	}
	if deleted := u.GetDeletionTimestamp(); deleted != nil {
		m.State.Deleted = deleted.Time
		m.State.Finalizers = strings.Join(u.GetFinalizers(), ", ")
	}
	if !joined && fields.ProviderID == "" {
		m.NodeHints = append([]string{m.Name, string(m.UID), fields.NodeName, fields.Status.InstanceID}, fields.Status.Addresses...)
	}
	return m
}

var hasAnnotation = cause.Define("it has the annotation %s")

// exemptByAnnotation says which annotation keeps recovery from replacing a Machine.
func (p *Parser) exemptByAnnotation(annotations map[string]string) cause.Cause {
	// Whatever this says, unless it is "on", someone wants the Machine kept.
	if text, set := annotations[wellknown.RecoveryAnnotation]; set {
		if mode, err := planner.ParseMode(text); err != nil || mode != txn.On {
			return hasAnnotation.With(wellknown.RecoveryAnnotation)
		}
	}
	if key := p.conventions.skipRemediationAnnotation(annotations); key != "" {
		return hasAnnotation.With(key)
	}
	return cause.Cause{}
}

func (p *Parser) readMarks(m *planner.Machine, annotations map[string]string) {
	m.OurMarkID = annotations[wellknown.MarkAnnotation]
	// A delete mark is a leftover if we did not set it, and each of its annotations has an earlier provider's value.
	leftover := m.OurMarkID == ""
	for _, key := range p.facts.MarkKeys {
		if p.isMarkedBy(annotations, key) {
			m.HasDeleteMark = true
			leftover = leftover && isGoTimestamp(annotations[key])
		}
	}
	m.LeftoverMark = m.HasDeleteMark && leftover
}

// isMarkedBy reports whether the platform takes the annotation with this key, one of [Facts.MarkKeys], for a delete mark.
func (p *Parser) isMarkedBy(annotations map[string]string, key string) bool {
	value, present := annotations[key]
	return value != "" || present && p.facts.EmptyMarkCounts
}

// isGoTimestamp recognises the value with which the in-tree provider and karpenter-provider-cluster-api mark a Machine.
// It is Go's default form of a time, such as "2026-01-02 15:04:05.123 +0000 UTC m=+81.5", which no person types.
func isGoTimestamp(value string) bool {
	wall, _, _ := strings.Cut(value, " m=")
	_, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", wall)
	return err == nil
}

// decidesAlike reports whether two versions of a Machine agree in all that a decision to edit it rests on.
func (m *Machine) decidesAlike(other *Machine) bool {
	a, b := &m.State, &other.State
	return m.UID == other.UID && m.Set == other.Set &&
		a.Claim == b.Claim && a.OurMarkID == b.OurMarkID && a.HasDeleteMark == b.HasDeleteMark &&
		a.Joined == b.Joined && a.Ready == b.Ready && a.Deleting() == b.Deleting() &&
		a.Paused == b.Paused && a.Exempt == b.Exempt && a.Fault.Class == b.Fault.Class
}
