package machineapi

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const learnedVersion = 1

// learned is what a group's real Nodes have shown, kept for when it has none.
type learned struct {
	Version int `json:"version"`
	// Template is the fingerprint of the template that the Nodes came from.
	Template string `json:"template"`
	// After rules out Machines that are older than that template.
	After       time.Time           `json:"after,omitzero"`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	Labels      map[string]string   `json:"labels,omitempty"`
	// Mixed lists the labels on which the Nodes have differed.
	Mixed []string `json:"mixed,omitempty"`
}

// fingerprint changes with whatever may change the next Node, a user's own description of it included.
func fingerprint(u *unstructured.Unstructured) string {
	template, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template", "spec")
	described := u.GetAnnotations()
	maps.DeleteFunc(described, func(key, _ string) bool { return !strings.HasPrefix(key, capacityKey) || key == capacityKey+"price" })
	if len(described) == 0 {
		described = nil
	}
	zones, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "failureDomains")
	encoded, _ := json.Marshal([]any{template, zones, described}) // It came from JSON.
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// parseLearned takes what it cannot read for nothing: it can all be learned again.
func parseLearned(text string) (l learned) {
	var head struct {
		Version     int               `json:"version"`
		Allocatable map[string]string `json:"allocatable"`
	}
	err := json.Unmarshal([]byte(text), &head)
	if head.Version > learnedVersion {
		return learned{Version: head.Version} // Its fields may have other shapes.
	}
	for _, amount := range head.Allocatable {
		if !shortQuantity.MatchString(amount) {
			return learned{}
		}
	}
	if err != nil || json.Unmarshal([]byte(text), &l) != nil {
		return learned{}
	}
	return l
}

// Learn returns the record to store after seeing the group's Nodes, or "" if the stored one stands.
// lesson returns false for a Machine with no Ready Node.
func (f Family) Learn(lesson func(*Machine) (Lesson, bool)) string {
	g := f.Group
	l := g.learned
	if l.Version > learnedVersion {
		return ""
	}
	if l.Template != g.fingerprint {
		changed := l.Template != ""
		l = learned{Version: learnedVersion, Template: g.fingerprint}
		for _, m := range f.Machines {
			// Only a MachineDeployment is sure to replace its Machines when its template changes.
			if changed && g.Kind != MachineDeployment && m.State.Created.After(l.After) {
				l.After = m.State.Created.UTC()
			}
		}
		if changed && len(f.Machines) > 0 && f.Machines[0].State.StandIn {
			return "" // Their ages are unknown.
		}
	}
	news := l.Template != g.learned.Template
	var last Lesson
	for _, m := range f.Machines {
		if seen, ok := lesson(m); ok && seen != last && (l.After.IsZero() || m.State.Created.After(l.After)) {
			news, last = l.add(seen) || news, seen
		}
	}
	if !news {
		return ""
	}
	encoded, err := json.Marshal(l)
	if err != nil || g.learnedText == "" && l.Allocatable == nil {
		return ""
	}
	return string(encoded)
}

// add only ever narrows or extends the record, so writes come to an end. A driver's labels and devices show up late.
// It reports whether it did either, and leaves the maps that it was given as they are.
func (l *learned) add(seen Lesson) (news bool) {
	change := func() {
		if !news {
			news, l.Allocatable, l.Labels = true, maps.Collect(maps.All(l.Allocatable)), maps.Collect(maps.All(l.Labels))
		}
	}
	for name, quantity := range seen.amounts {
		// Fewer devices than before means that one is broken, not that the next Node has fewer.
		known, ok := l.Allocatable[name]
		if device := strings.Contains(string(name), "/"); !quantity.IsZero() && (!ok || device && quantity.Cmp(known) > 0 || !device && quantity.Cmp(known) < 0) {
			change()
			l.Allocatable[name] = quantity
		}
	}
	for key, value := range seen.Labels() {
		if known, ok := l.Labels[key]; ok && known != value {
			change()
			delete(l.Labels, key)
			l.Mixed = slices.Sorted(slices.Values(append(slices.Clone(l.Mixed), key)))
		} else if !ok && !slices.Contains(l.Mixed, key) {
			change()
			l.Labels[key] = value
		}
	}
	return news
}

// Remember stores what [Family.Learn] returned.
func (l *Live) Remember(ctx context.Context, record string) (*Scalable, error) {
	return l.annotate(ctx, nil, LearnedAnnotation, record)
}
