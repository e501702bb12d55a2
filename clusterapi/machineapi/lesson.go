package machineapi

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ShapePrefix starts the name of an instance type that scaletx has made up.
const ShapePrefix = "shape-"

// Lesson is what one Ready Node says of the next. Nodes that are alike share its memory.
type Lesson struct{ allocatable, labels labelSet }

// LessonOf keeps a Node's allocatable, and the labels that come from its shape and place.
func LessonOf(n *corev1.Node) Lesson {
	allocatable, labels := map[string]string{}, map[string]string{}
	for name, quantity := range n.Status.Allocatable {
		// The API server does not check these names, and no pod could ask for such a one.
		if !strings.ContainsAny(string(name), "=,") {
			allocatable[string(name)] = quantity.String()
		}
	}
	for key, value := range n.Labels {
		domain, name, _ := strings.Cut(key, "/")
		// A CSI driver's topology keys are its own, and some name the host.
		placed := name == "zone" || name == "region" || name == "zone-id" || strings.HasPrefix(domain, "topology.") && !strings.Contains(name, "node") && !strings.Contains(name, "host")
		// Under Karpenter, a Node that has no zone or instance type is given one of ours.
		if value == "" || strings.HasPrefix(value, ShapePrefix) {
			continue
		}
		if placed || slices.Contains([]string{corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}, key) {
			labels[key] = value
		}
	}
	return Lesson{newLabelSet(allocatable), newLabelSet(labels)}
}

// Labels returns the Node's labels that come from its shape and place.
func (l Lesson) Labels() iter.Seq2[string, string] { return l.labels.all }

func (l Lesson) amounts(yield func(corev1.ResourceName, resource.Quantity) bool) {
	for name, text := range l.allocatable.all {
		if quantity, err := resource.ParseQuantity(text); err == nil && !yield(corev1.ResourceName(name), quantity) {
			return
		}
	}
}
