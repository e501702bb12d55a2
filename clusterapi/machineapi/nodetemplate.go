package machineapi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Template describes the Node that a new Machine of a group becomes.
type Template struct {
	// Capacity is nil unless both CPU and memory are known, and every annotation that shapes the Node is good.
	Capacity corev1.ResourceList
	// Allocatable is Capacity, until a real Node has shown less.
	Allocatable corev1.ResourceList
	Labels      map[string]string
	Taints      []corev1.Taint
	// HourlyPrice comes from an annotation, or else from [EstimatePrice].
	HourlyPrice float64
}

// NoCapacity tells a user how to give a group a template.
const NoCapacity = "the size of its nodes is unknown; set the annotations " + capacityKey + "cpu and " + capacityKey + "memory"

const defaultMaxPods = 110

// InfraTemplate is what an infrastructure provider says of the machines that it would make.
type InfraTemplate struct {
	Meta

	capacity corev1.ResourceList
	arch, os string
}

// InfraTemplates returns the source of one kind of infrastructure template.
func (c *Client) InfraTemplates(ctx context.Context, kind schema.GroupKind, namespace string) (Source[*InfraTemplate], error) {
	return infraSource(ctx, c, kind, namespace, parseInfraTemplate)
}

// parseInfraTemplate reads each value by itself, so that one odd value costs no other.
func parseInfraTemplate(u *unstructured.Unstructured) *InfraTemplate {
	t := &InfraTemplate{Meta: MetaOf(u), capacity: corev1.ResourceList{}}
	t.arch, _, _ = unstructured.NestedString(u.Object, "status", "nodeInfo", "architecture")
	t.os, _, _ = unstructured.NestedString(u.Object, "status", "nodeInfo", "operatingSystem")
	values, _, _ := unstructured.NestedMap(u.Object, "status", "capacity")
	for name, value := range values {
		if quantity, ok := parseQuantity(fmt.Sprint(value)); ok && quantity.Sign() > 0 {
			t.capacity[corev1.ResourceName(name)] = quantity
		}
	}
	return t
}

// Template puts together all that is known of the group's next Node. From the
// weakest source to the strongest: defaults, infra (which may be nil), real Nodes,
// the annotations. For the amounts that a Node has shown, the Node is strongest.
// The result is shared, and must not be changed.
func (s *Scalable) Template(infra *InfraTemplate, defaultArch string) Template {
	if s.next == nil {
		return s.template(infra, defaultArch)
	}
	known := s.next.Load()
	if known == nil || known.infra != infra || known.arch != defaultArch {
		known = &knownTemplate{s.template(infra, defaultArch), infra, defaultArch}
		s.next.Store(known)
	}
	return known.Template
}

type knownTemplate struct {
	Template
	infra *InfraTemplate
	arch  string
}

func (s *Scalable) template(infra *InfraTemplate, defaultArch string) Template {
	infra = cmp.Or(infra, &InfraTemplate{})
	var seen learned
	if s.learned.Version == learnedVersion && s.learned.Template == s.fingerprint {
		seen = s.learned
	}
	d := s.Settings.described
	t := Template{Taints: d.taints, Labels: map[string]string{
		corev1.LabelOSStable: cmp.Or(infra.os, "linux"), corev1.LabelArchStable: cmp.Or(infra.arch, defaultArch, "amd64"),
	}}
	if d.zone != "" {
		t.Labels[corev1.LabelTopologyZone] = d.zone
	}
	for key, value := range seen.Labels {
		if !s.multiZone || !strings.Contains(key, "zone") {
			t.Labels[key] = value
		}
	}
	maps.Copy(t.Labels, d.labels)

	capacity := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	maps.Copy(capacity, infra.capacity)
	maps.Copy(capacity, d.capacity)
	allocatable := maps.Clone(capacity)
	for name, quantity := range seen.Allocatable {
		if allocatable[name] = quantity; quantity.Cmp(capacity[name]) > 0 {
			capacity[name] = quantity
		}
	}
	if t.HourlyPrice = EstimatePrice(capacity); d.price != nil {
		t.HourlyPrice = *d.price
	}
	if !d.bad && !capacity.Cpu().IsZero() && !capacity.Memory().IsZero() {
		t.Capacity, t.Allocatable = capacity, allocatable
	}
	return t
}
