package platform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

const enrolmentVersion = 1

// enrolment is the value of [EnrolledAnnotation].
type enrolment struct {
	Version int `json:"version"`
	// UID is the group's. A copy, or a group that has been moved, has other creation times.
	UID   types.UID           `json:"uid"`
	Since planner.NewMachines `json:"since"`
}

// parseEnrolment takes what it cannot read for nothing. A new line then leaves more Machines alone, never fewer.
func parseEnrolment(text string) (e enrolment) {
	// The fields of a newer format may have other shapes.
	if text == "" || json.Unmarshal([]byte(text), &e) != nil && e.Version <= enrolmentVersion {
		return enrolment{}
	}
	return e
}

func (s *Scalable) enrolled() bool {
	return s.enrolment.Version == enrolmentVersion && s.enrolment.UID == s.UID
}

// Enrolment returns the value of the group's [EnrolledAnnotation], or "" if it is not enrolled.
func (s *Scalable) Enrolment() string {
	if !s.enrolled() {
		return ""
	}
	encoded, _ := json.Marshal(s.enrolment) // It came from JSON.
	return string(encoded)
}

// unattendedAfter is the age at which a Machine with no claim shows that no Karpenter has been looking after its group.
const unattendedAfter = time.Hour

// Enroll draws the line after the group's Machines, unless it has one. It puts back an earlier [Scalable.Enrolment] of the same group instead, if it can.
//
// Say that we raise replicas for a claim, and "kubectl replace" then wipes our annotations. A new line would count
// the claim's Machine among those that were there before Karpenter, and nobody would ever use it or give it back.
func (l *Live) Enroll(ctx context.Context, earlier string) (*Scalable, error) {
	g := l.Group
	if g.enrolled() {
		return g, nil
	}
	if g.enrolment.Version > enrolmentVersion {
		return nil, fmt.Errorf("annotation %s has format %d, and this release of scaletx reads up to format %d", wellknown.EnrolledAnnotation, g.enrolment.Version, enrolmentVersion)
	}
	if before := parseEnrolment(earlier); before.Version == enrolmentVersion && before.UID == g.UID && !l.unattendedSince(before.Since) {
		return l.annotate(ctx, nil, wellknown.EnrolledAnnotation, earlier)
	}
	machines := make([]*planner.Machine, len(l.Machines))
	for i, m := range l.Machines {
		machines[i] = &m.State
	}
	encoded, err := json.Marshal(enrolment{Version: enrolmentVersion, UID: g.UID, Since: planner.MachinesAfter(machines)})
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", wellknown.EnrolledAnnotation, err)
	}
	return l.annotate(ctx, nil, wellknown.EnrolledAnnotation, string(encoded))
}

// unattendedSince reports whether someone else has scaled the group since the line, as they may after "scaletx clean". Their Machines are not ours to take.
func (l *Live) unattendedSince(line planner.NewMachines) bool {
	return slices.ContainsFunc(l.Machines, func(m *Machine) bool {
		s := &m.State
		return line.Includes(s) && s.Claim == "" && !l.Group.labelled(m) && !s.Deleting() && l.read.Sub(s.Created) > unattendedAfter
	})
}

// revisionOf hashes the fields that make a Machine what it is. Claims keep the
// result, so it must be the same in every release and through every API version.
func revisionOf(u *unstructured.Unstructured) string {
	var fields []any
	for _, path := range [][]string{
		{"infrastructureRef", "kind"}, {"infrastructureRef", "name"}, {"bootstrap", "configRef", "kind"}, {"bootstrap", "configRef", "name"},
		{"bootstrap", "dataSecretName"}, {"version"}, {"failureDomain"}, {"providerSpec"}, {"versions"},
	} {
		value, _, _ := unstructured.NestedFieldNoCopy(u.Object, append([]string{"spec", "template", "spec"}, path...)...)
		if value == "" {
			value = nil
		}
		fields = append(fields, value)
	}
	encoded, _ := json.Marshal(fields) // It came from JSON.
	return digest(string(encoded))
}

// labelled reports whether karpenter-provider-cluster-api has claimed a Machine of the group. The member
// label says nothing if the Machine template has it too, as it does when a ClusterClass makes the group.
func (s *Scalable) labelled(m *Machine) bool {
	return m.State.ClaimedByPreviousProvider && !s.templateLabels.Has(wellknown.MemberLabel)
}
