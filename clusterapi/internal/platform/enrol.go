package platform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

const enrolmentVersion = 1

// enrolment is the value of [wellknown.EnrolledAnnotation]. It tells the Machines that a group had
// before Karpenter came from those that were made since.
type enrolment struct {
	Version int `json:"version"`
	// UID is the group's. A copy, or a group that has been moved, has other creation times.
	UID   types.UID           `json:"uid"`
	Since planner.NewMachines `json:"since"`
}

// parseEnrolment returns no enrolment for a text that it cannot read. That is safe: the group
// is then enrolled afresh, which leaves more Machines alone, and never fewer.
func parseEnrolment(text string) (e enrolment) {
	if text == "" {
		return enrolment{}
	}
	// The fields of a newer format may have other shapes, and its version must still be seen.
	if err := json.Unmarshal([]byte(text), &e); err != nil && e.Version <= enrolmentVersion {
		return enrolment{}
	}
	return e
}

// isFor reports whether e is of our format, and was written for this very group.
func (e enrolment) isFor(group types.UID) bool {
	return e.Version == enrolmentVersion && e.UID == group
}

// parsedEnrolment is an enrolment with its text, in the form in which we would write it.
type parsedEnrolment struct {
	enrolment
	text string
}

func readEnrolment(text string) parsedEnrolment {
	e := parseEnrolment(text)
	if e.Version != enrolmentVersion {
		return parsedEnrolment{enrolment: e}
	}
	encoded, _ := json.Marshal(e) // It came from JSON.
	return parsedEnrolment{e, string(encoded)}
}

func (s *Scalable) enrolled() bool { return s.enrolment.isFor(s.UID) }

// Enrolment returns the value of the group's [wellknown.EnrolledAnnotation], or "" if it is not enrolled.
func (s *Scalable) Enrolment() string {
	if !s.enrolled() {
		return ""
	}
	return s.enrolment.text
}

// Enroll records which Machines the group has now, unless it is enrolled already.
// It puts back an earlier [Scalable.Enrolment] of the same group instead, if it can.
//
// Say that we raise replicas for a claim, and "kubectl replace" then wipes our annotations. A new enrolment would count
// the claim's Machine among those that were there before Karpenter, and nobody would ever use it or give it back.
func (l *Live) Enroll(ctx context.Context, earlier string) (*Scalable, error) {
	g := l.Group
	if g.enrolled() {
		return g, nil
	}
	if g.enrolment.Version > enrolmentVersion {
		return nil, fmt.Errorf("annotation %s has format %d, and this release of scaletx reads up to format %d", wellknown.EnrolledAnnotation, g.enrolment.Version, enrolmentVersion)
	}
	if before := parseEnrolment(earlier); before.isFor(g.UID) && !l.unattendedSince(before.Since) {
		return l.annotate(ctx, wellknown.EnrolledAnnotation, earlier)
	}
	machines := make([]*planner.Machine, len(l.Machines))
	for i, m := range l.Machines {
		machines[i] = &m.State
	}
	encoded, err := json.Marshal(enrolment{Version: enrolmentVersion, UID: g.UID, Since: planner.MachinesAfter(machines)})
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", wellknown.EnrolledAnnotation, err)
	}
	return l.annotate(ctx, wellknown.EnrolledAnnotation, string(encoded))
}

// unattendedAfter is the age at which a Machine with no claim shows that no Karpenter has been looking after its group.
const unattendedAfter = time.Hour

// unattendedSince reports whether someone else has scaled the group since an enrolment, as they may
// after "scaletx clean". Their Machines are not ours to take.
func (l *Live) unattendedSince(enrolled planner.NewMachines) bool {
	return slices.ContainsFunc(l.Machines, func(m *Machine) bool {
		s := &m.State
		unclaimed := s.Claim == "" && !l.Group.claimedByPreviousProvider(m)
		return enrolled.Includes(s) && unclaimed && !s.Deleting() && l.readAt.Sub(s.Created) > unattendedAfter
	})
}

// claimedByPreviousProvider reports whether karpenter-provider-cluster-api has claimed a Machine of the group. The member
// label says nothing if the Machine template has it too, as it does when a ClusterClass makes the group.
func (s *Scalable) claimedByPreviousProvider(m *Machine) bool {
	return m.State.ClaimedByPreviousProvider && !s.templateLabels.Has(wellknown.MemberLabel)
}
