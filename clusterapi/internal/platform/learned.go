package platform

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
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const learnedVersion = 1

// learned is what a group's real Nodes have shown, kept for when it has none.
//
// Release v0.1.0 knows the fields down to Mixed, and ignores the rest, so either release reads what the other wrote.
type learned struct {
	Version int `json:"version"`
	// Template is the group's [strictFingerprint]. It counts only in a record that has no Source.
	Template string `json:"template"`
	// After is set if Machines of an earlier template may still run. Only those created later are learned from.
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
	// Redeclared is set while the annotations differ from Declared, which may mean that the instance type was changed in place.
	// The record then starts afresh with the first Machine that is created after this time.
	Redeclared *time.Time `json:"redeclared,omitempty"`
	// Lacking has, for each label that only some Nodes have, the ID of one that lacks it. An ID is a digest of a Node's name and age.
	Lacking map[string]string `json:"lacking,omitempty"`
	// Witness is the ID of a Node that has had all of Labels, or "none". If it is empty, the next Nodes are the first whose taints we see.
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

// digest must not change, as groups and claims store its results.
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
	NodeTraits
	// Name and Created are the Node's.
	Name    string
	Created time.Time
	// Settled is set if the Node is so old that no more labels are to be expected.
	Settled bool
}

// Learn returns the record to store after seeing the group's Nodes, or "" if the stored one stands.
// sample returns false for a Machine with no Ready Node.
func (f GroupObjects) Learn(sample func(*Machine) (Sample, bool)) string {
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

func (f GroupObjects) learn(sample func(*Machine) (Sample, bool)) string {
	g := f.Group
	l, current := g.learned()
	if l.Version > learnedVersion {
		return ""
	}
	changed := !current && l.Template != ""
	if !current {
		if changed && f.hasStandIns() {
			return "" // A pool's instances have no creation time, so those of the old template cannot be told from the new.
		}
		l = learned{Version: learnedVersion, Source: g.fingerprint}
		// Only a MachineDeployment is sure to replace its Machines when its template changes.
		if changed && g.Kind != machineapi.MachineDeployment {
			l.After = f.lastCreated()
		}
	}
	f.followDeclaration(&l, sample)
	l.Template = g.strictFingerprint
	if samples := f.samplesAfter(l.After, sample); len(samples) > 0 {
		d := g.Settings.described
		if l.Redeclared == nil {
			l.Declared = d.capacity
		}
		l.addAmounts(samples)
		l.addTaints(samples, d.taints)
		l.addLabels(samples, d.platformLabels)
	}
	// An empty MachineDeployment keeps its old record, which serves again if the template is put back.
	encoded, err := json.Marshal(l)
	if err != nil || len(l.Allocatable) == 0 && (!changed || g.Kind == machineapi.MachineDeployment) {
		return ""
	}
	return string(encoded)
}

// followDeclaration keeps [learned.Redeclared].
func (f GroupObjects) followDeclaration(l *learned, sample func(*Machine) (Sample, bool)) {
	switch {
	case len(l.Allocatable) == 0 || maps.EqualFunc(l.Declared, f.Group.Settings.described.capacity, resource.Quantity.Equal):
		l.Redeclared = nil
	case f.hasStandIns() && l.Redeclared == nil:
		l.Redeclared = new(time.Unix(1, 0).UTC()) // No stand-in is newer, so the pool has to be empty first.
	case l.Redeclared == nil || len(f.Machines) == 0:
		l.Redeclared = new(f.lastCreated())
	case len(f.samplesAfter(*l.Redeclared, sample)) > 0:
		*l = learned{Version: learnedVersion, Source: l.Source, After: *l.Redeclared}
	}
}

// samplesAfter returns the Ready Nodes of the Machines that were created after a time, or of all if that is zero.
func (f GroupObjects) samplesAfter(after time.Time, sample func(*Machine) (Sample, bool)) (samples []Sample) {
	for _, m := range f.Machines {
		if s, ok := sample(m); ok && (after.IsZero() || m.State.Created.After(after)) {
			samples = append(samples, s)
		}
	}
	return samples
}

func (f GroupObjects) lastCreated() (last time.Time) {
	for _, m := range f.Machines {
		if m.State.Created.After(last) {
			last = m.State.Created.UTC()
		}
	}
	return last
}

func (f GroupObjects) hasStandIns() bool {
	return len(f.Machines) > 0 && f.Machines[0].State.InstanceOnly
}

// Remember stores what [Family.Learn] returned.
func (l *Live) Remember(ctx context.Context, record string) (*Scalable, error) {
	return l.annotate(ctx, nil, wellknown.LearnedAnnotation, record)
}
