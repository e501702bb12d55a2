package platform

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Trace is a label or an annotation of scaletx on an object.
type Trace struct {
	Kind             machineapi.Kind
	Name, Key, Value string
	// Setting is set if a user wrote it, and scaletx did not.
	Setting bool
}

// Traces lists what is on the group, on its MachineSets and on its Machines, in that order.
func (l *Live) Traces() []Trace {
	traces := tracesOn(l.Group.Kind, l.group)
	for _, name := range slices.Sorted(maps.Keys(l.sets)) {
		traces = append(traces, tracesOn(machineapi.MachineSet, l.sets[name])...)
	}
	for _, m := range l.Machines {
		traces = append(traces, tracesOn(machineKind, l.machines[m.Name].raw)...)
	}
	return traces
}

// ourLabels are the labels that scaletx alone writes.
var ourLabels = []string{wellknown.ClaimLabel, wellknown.LeavingLabel, wellknown.PingLabel}

func tracesOn(kind machineapi.Kind, u *unstructured.Unstructured) (traces []Trace) {
	all := orEmpty(u.GetAnnotations())
	for _, key := range ourLabels {
		if value, set := u.GetLabels()[key]; set {
			all[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		ours := groupconfig.IsState(key) || slices.Contains(ourLabels, key) || key == wellknown.ClaimantAnnotation || key == wellknown.MarkAnnotation
		if ours || strings.HasPrefix(key, wellknown.Prefix) {
			traces = append(traces, Trace{Kind: kind, Name: u.GetName(), Key: key, Value: all[key], Setting: !ours})
		}
	}
	return traces
}

// Strip takes off those of the traces that are on the object that the first is on, and returns them.
// The group must have no open transaction, and no Machine a mark: the platform's part of that would stay.
func (l *Live) Strip(ctx context.Context, traces []Trace) ([]Trace, error) {
	first := traces[0]
	traces = slices.DeleteFunc(slices.Clone(traces), func(t Trace) bool { return t.Kind != first.Kind || t.Name != first.Name })
	remove := func(from map[string]string) {
		for _, t := range traces {
			delete(from, t.Key)
		}
	}
	if first.Kind == l.Group.Kind {
		_, err := l.rewrite(ctx, nil, remove)
		if ping := l.Group.Labels[wellknown.PingLabel]; err == nil && ping != "" {
			_, err = l.client.Unping(ctx, l.Group.ID(), ping)
		}
		return traces, err
	}
	raw := l.sets[first.Name]
	if first.Kind == machineKind {
		raw = l.machines[first.Name].raw
	}
	u := editable(raw)
	labels, annotations := u.GetLabels(), u.GetAnnotations()
	remove(labels)
	remove(annotations)
	u.SetLabels(labels)
	u.SetAnnotations(annotations)
	_, err := l.client.update(ctx, first.Kind, u)
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return traces, err
}
