package platform

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Machine is a Machine.
type Machine struct {
	Meta
	Set Owner
	// NodeName is the Node that the platform has linked to the Machine. Not every platform gives its UID.
	NodeName string
	NodeUID  types.UID
	// NodeHints are names, addresses and IDs by which a Node that is not yet linked could be this Machine's.
	NodeHints []string
	// AcksMarks is set if the platform is sure to copy our mark to the Node.
	AcksMarks bool
	// Infrastructure names the InfraMachine, on Cluster API.
	Infrastructure InfraRef
	// State lacks what only the Node, the family and the passing of time add.
	State planner.Machine

	labels  labelSet
	verdict verdict
	// disconnected is set if the platform says that it cannot reach the workload cluster.
	disconnected bool
	// infraMissing is set if the platform cannot find its InfraMachine.
	infraMissing bool
	// provisioned is when the instance of a Machine that has not joined became ready, or zero.
	provisioned time.Time
}

// rankUnhealthy is between the ranks of a healthy Machine and a marked one.
const rankUnhealthy = 50

// Reasons for which a Machine is exempt from recovery on more than one platform.
const (
	controlPlaneMachine = "it is part of the control plane"
	beingRemediated     = "a MachineHealthCheck is remediating it"
)

func (c *Client) parseMachine(u *unstructured.Unstructured) *Machine {
	wire, err := readMachine(u)
	annotations, labels := wire.Annotations, u.GetLabels()
	_, paused := annotations[pausedAnnotation]
	m := &Machine{
		Meta: MetaOf(u), Set: ownerOf(u, machineapi.MachineSet), labels: newLabelSet(labels),
		NodeName: wire.Status.Node.Name, NodeUID: wire.Status.Node.UID,
	}
	m.State = planner.Machine{
		Name:       m.Name,
		UID:        string(m.UID),
		ProviderID: wire.ProviderID,
		Created:    u.GetCreationTimestamp().Time,
		// A Machine that we cannot read is taken to be working, and is not touched.
		Joined:   m.NodeName != "" || err != nil,
		Paused:   paused || err != nil,
		Claim:    labels[wellknown.ClaimLabel],
		Claimant: annotations[wellknown.ClaimantAnnotation],
		Marked:   slices.ContainsFunc(c.markKeys, func(key string) bool { return c.marked(annotations, key) }),
		Mark:     annotations[wellknown.MarkAnnotation],
	}
	m.State.LeftoverMark = m.State.Marked && m.State.Mark == "" &&
		!slices.ContainsFunc(c.markKeys, func(key string) bool { return c.marked(annotations, key) && !isGoTimestamp(annotations[key]) })
	_, member := labels[wellknown.MemberLabel]
	m.State.ClaimedByPreviousProvider = member && m.State.Claim == ""
	if deleted := u.GetDeletionTimestamp(); deleted != nil {
		m.State.Deleted, m.State.Finalizers = deleted.Time, strings.Join(u.GetFinalizers(), ", ")
	}
	m.verdict = c.classes.classify(c.machine(m, u, wire))
	if class := m.verdict.Class; m.State.Joined && m.NodeName == "" && (class == txn.Quota || class == txn.Capacity) {
		// Kubermatic has lost the Node, found no instance, and failed to make another.
		m.verdict.Class = txn.Vanished
	}
	m.verdict.date(u)
	m.State.Fault, m.State.FaultSeen = m.verdict.Failure, m.verdict.since
	if !m.State.Joined && m.State.ProviderID == "" {
		m.NodeHints = append([]string{m.Name, string(m.UID), wire.NodeName, wire.Status.InstanceID}, wire.Status.Addresses...)
	}
	if m.State.Marked {
		m.State.Rank = planner.RankMarked
	}
	if _, skip := annotations[skipRemediationAnnotation]; skip {
		m.State.Exempt = cause.TODO("it has the annotation " + skipRemediationAnnotation)
	}
	// Whatever this says, unless it is "on", someone wants the Machine kept.
	if text, set := annotations[wellknown.RecoveryAnnotation]; set {
		if mode, err := planner.ParseMode(text); err != nil || mode != txn.On {
			m.State.Exempt = cause.TODO("it has the annotation " + wellknown.RecoveryAnnotation)
		}
	}
	return m
}

// isGoTimestamp recognises the value with which the in-tree provider and karpenter-provider-cluster-api mark a Machine.
// It is Go's default form of a time, such as "2026-01-02 15:04:05.123 +0000 UTC m=+81.5", which no person types.
func isGoTimestamp(value string) bool {
	wall, _, _ := strings.Cut(value, " m=")
	_, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", wall)
	return err == nil
}
