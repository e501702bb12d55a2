package machineapi

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const learnedVersion = 1

// learned is what a group's real Nodes have shown, kept for when it has none.
//
// Release v0.1.0 knows the fields down to Mixed, and ignores the rest, so either release reads what the other wrote.
type learned struct {
	Version int `json:"version"`
	// Template is the group's [strictFingerprint]. It counts only in a record that has no Source.
	Template string `json:"template"`
	// After rules out Machines that are older than the template.
	After time.Time `json:"after,omitzero"`
	// Allocatable leaves out the amounts that are zero.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	Labels      map[string]string   `json:"labels,omitempty"`
	// Mixed lists the labels that say nothing of the next Node, such as those on which Nodes have differed.
	Mixed []string `json:"mixed,omitempty"`

	// Source is the [fingerprint] of the template that the Nodes came from.
	Source   string              `json:"source,omitempty"`
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Declared is what the annotations said while the Nodes were seen. An amount that the owner has changed since wins.
	Declared corev1.ResourceList `json:"declared,omitempty"`
	// Lacking has, for each label that only some Nodes have, the ID of one that lacks it.
	Lacking map[string]string `json:"lacking,omitempty"`
	// Witness is the ID of a Node that has had all of Labels. It is empty until a Node has shown all of these fields.
	Witness string         `json:"witness,omitempty"`
	Taints  []learnedTaint `json:"taints,omitempty"`
}

// fingerprint changes only with what can change the next Node, and is the same through every API version.
func fingerprint(revision string, failureDomains []string) string {
	return digest(strings.Join(append([]string{revision}, slices.Sorted(slices.Values(failureDomains))...), "\n"))
}

// strictFingerprint changes with any field of the Machine template, and with the capacity annotations.
func strictFingerprint(u *unstructured.Unstructured) string {
	template, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template", "spec")
	described := u.GetAnnotations()
	maps.DeleteFunc(described, func(key, _ string) bool { return !strings.HasPrefix(key, capacityKey) || key == capacityKey+"price" })
	if len(described) == 0 {
		described = nil
	}
	zones, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "failureDomains")
	encoded, _ := json.Marshal([]any{template, zones, described}) // It came from JSON.
	return digest(string(encoded))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// parseLearned takes what it cannot read for nothing: it can all be learned again.
func parseLearned(text string) (l learned) {
	var head struct {
		Version     int               `json:"version"`
		Allocatable map[string]string `json:"allocatable"`
		Capacity    map[string]string `json:"capacity"`
		Declared    map[string]string `json:"declared"`
	}
	err := json.Unmarshal([]byte(text), &head)
	if head.Version > learnedVersion {
		return learned{Version: head.Version} // Its fields may have other shapes.
	}
	for _, amounts := range []map[string]string{head.Allocatable, head.Capacity, head.Declared} {
		for name, amount := range amounts {
			if _, ok := parseQuantity(amount); !ok || !validLabel(name, "") {
				return learned{}
			}
		}
	}
	if err != nil || json.Unmarshal([]byte(text), &l) != nil {
		return learned{}
	}
	maps.DeleteFunc(l.Labels, func(key, value string) bool { return !validLabel(key, value) })
	l.Taints = slices.DeleteFunc(l.Taints, func(t learnedTaint) bool { return !validTaint(t.Taint) })
	return l
}

// learned returns the stored record, and whether it describes the group's present template.
func (d *description) learned() (l learned, current bool) {
	if l = parseLearned(d.learnedText); l.Version != learnedVersion {
		return l, false
	}
	if l.Source == "" && l.Template == d.strictFingerprint {
		l.Source, l.Declared = d.fingerprint, d.Settings.described.capacity
	}
	return l, l.Source == d.fingerprint
}

// Sample is a Ready Node of the group, as [Family.Learn] needs it.
type Sample struct {
	Lesson
	// Name is the Node's.
	Name string
	// Settled is set if the Node is so old that no more labels are to be expected.
	Settled bool
}

// Learn returns the record to store after seeing the group's Nodes, or "" if the stored one stands.
// sample returns false for a Machine with no Ready Node.
func (f Family) Learn(sample func(*Machine) (Sample, bool)) string {
	g := f.Group
	// Most calls see the same Nodes as the one before, and need not decode the record.
	var seen uint64 = 1
	for _, m := range f.Machines {
		s, _ := sample(m)
		seen += maphash.Comparable(hashSeed, s)
	}
	if g.taught.Load() == seen {
		return ""
	}
	record := f.learn(sample)
	if record == "" || record == g.learnedText {
		g.taught.Store(seen)
		return ""
	}
	return record
}

func (f Family) learn(sample func(*Machine) (Sample, bool)) string {
	g := f.Group
	l, current := g.learned()
	if l.Version > learnedVersion {
		return ""
	}
	if !current {
		changed := l.Template != ""
		if changed && len(f.Machines) > 0 && f.Machines[0].State.StandIn {
			return "" // Their ages are unknown.
		}
		l = learned{Version: learnedVersion, Source: g.fingerprint}
		for _, m := range f.Machines {
			// Only a MachineDeployment is sure to replace its Machines when its template changes.
			if changed && g.Kind != MachineDeployment && m.State.Created.After(l.After) {
				l.After = m.State.Created.UTC()
			}
		}
	}
	l.Template = g.strictFingerprint
	var samples []Sample
	for _, m := range f.Machines {
		if s, ok := sample(m); ok && (l.After.IsZero() || m.State.Created.After(l.After)) {
			samples = append(samples, s)
		}
	}
	if len(samples) > 0 {
		d := g.Settings.described
		l.Declared = d.capacity
		l.addAmounts(samples)
		l.addTaints(samples, d.platformTaints)
		l.addLabels(samples, d.platformLabels)
	}
	// With nothing to store, the old record stays, and serves again if the template is put back.
	encoded, err := json.Marshal(l)
	if err != nil || len(l.Allocatable) == 0 && l.After.IsZero() {
		return ""
	}
	return string(encoded)
}

// Remember stores what [Family.Learn] returned.
func (l *Live) Remember(ctx context.Context, record string) (*Scalable, error) {
	return l.annotate(ctx, nil, LearnedAnnotation, record)
}
