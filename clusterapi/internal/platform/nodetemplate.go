package platform

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Template describes the Node that a new Machine of a group becomes.
type Template struct {
	// Capacity and Allocatable are those of the group's real Nodes, or else what is declared. They are nil unless both CPU and memory are known.
	Capacity, Allocatable corev1.ResourceList
	// Declared is the size by the annotations and the infrastructure template. Nominal adds what real Nodes have had beyond that.
	// For a node that is declared with 16Gi, and whose kubelet finds 15.6Gi and a GPU, Nominal has 16Gi and the GPU.
	// Names and estimates come from it, so that they do not move with the kubelet's figures.
	Declared, Nominal corev1.ResourceList
	// Measured is set once a real Node has shown its size.
	Measured bool
	Labels   map[string]string
	// Observed lists the labels that only real Nodes have told of, except the instance type, the zone and their like.
	Observed []string
	// DeclaredType is set if the group's owner has named its instance type.
	DeclaredType bool
	// Taints has the declared ones, and then ObservedTaints, which only real Nodes have told of.
	Taints, ObservedTaints []corev1.Taint
	// Devices is zero unless the Node has devices for Dynamic Resource Allocation.
	Devices Devices
	// HourlyPrice comes from an annotation if Priced is set, and otherwise from [EstimatePrice].
	HourlyPrice float64
	Priced      bool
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
	if !validLabel(corev1.LabelArchStable, t.arch) {
		t.arch = ""
	}
	if !validLabel(corev1.LabelOSStable, t.os) {
		t.os = ""
	}
	values, _, _ := unstructured.NestedMap(u.Object, "status", "capacity")
	for name, value := range values {
		if quantity, ok := parseQuantity(fmt.Sprint(value)); ok && quantity.Sign() > 0 && validLabel(name, "") {
			t.capacity[corev1.ResourceName(name)] = quantity
		}
	}
	return t
}

// Template puts together all that is known of the group's next Node. From the
// weakest source to the strongest: defaults, infra (which may be nil), real Nodes,
// the annotations. An amount that a Node has shown beats the annotation that stood at the time.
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
	seen, current := s.learned()
	if !current {
		seen = learned{}
	}
	d := s.Settings.described
	t := Template{Taints: slices.Clone(d.taints), Devices: d.devices, Measured: len(seen.Allocatable) > 0}
	t.setLabels(d, infra, seen, defaultArch, s.multiZone)
	for _, taint := range seen.Taints {
		if !taint.Declared && taint.Doubted == nil && !slices.ContainsFunc(d.taints, func(declared corev1.Taint) bool { return declared.MatchTaint(&taint.Taint) }) {
			t.Taints, t.ObservedTaints = append(t.Taints, taint.Taint), append(t.ObservedTaints, taint.Taint)
		}
	}
	t.setAmounts(d, infra, seen)
	if t.HourlyPrice = EstimatePrice(t.Nominal); d.price != nil {
		t.HourlyPrice, t.Priced = *d.price, true
	}
	if t.Capacity.Cpu().IsZero() || t.Capacity.Memory().IsZero() {
		t.Capacity, t.Allocatable = nil, nil
	}
	return t
}

func (t *Template) setLabels(d described, infra *InfraTemplate, seen learned, defaultArch string, multiZone bool) {
	t.Labels = map[string]string{corev1.LabelOSStable: cmp.Or(infra.os, "linux"), corev1.LabelArchStable: cmp.Or(infra.arch, defaultArch, "amd64")}
	if d.zone != "" {
		t.Labels[corev1.LabelTopologyZone] = d.zone
	}
	for key, value := range seen.Labels {
		if multiZone && isPlacement(key) && strings.Contains(key, "zone") {
			continue
		}
		t.Labels[key] = value
		if _, declared := d.labels[key]; !declared && !isPlacement(key) {
			t.Observed = append(t.Observed, key)
		}
	}
	slices.Sort(t.Observed)
	maps.Copy(t.Labels, d.labels)
	t.DeclaredType = d.labels[corev1.LabelInstanceTypeStable] != ""
}

func (t *Template) setAmounts(d described, infra *InfraTemplate, seen learned) {
	t.Nominal = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	maps.Copy(t.Nominal, d.doubtful)
	maps.Copy(t.Nominal, infra.capacity)
	maps.Copy(t.Nominal, d.capacity)
	t.Declared, t.Capacity, t.Allocatable = t.Nominal, t.Nominal, maps.Clone(t.Nominal)
	// The kubelet takes huge pages out of the allocatable memory.
	for name, quantity := range t.Nominal {
		if memory := t.Allocatable.Memory().DeepCopy(); strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) && memory.Cmp(quantity) >= 0 {
			memory.Sub(quantity)
			t.Allocatable[corev1.ResourceMemory] = memory
		}
	}
	if !t.Measured {
		return
	}
	t.Capacity = maps.Clone(t.Nominal)
	shown := maps.Collect(maps.All(seen.Allocatable))
	maps.Copy(shown, seen.Capacity)
	for name, capacity := range shown {
		allocatable, usable := seen.Allocatable[name]
		declared, isDeclared := d.capacity[name]
		nominal := t.Nominal[name]
		switch _, hasCapacity := seen.Capacity[name]; {
		case isDeclared && !declared.Equal(seen.Declared[name]):
			continue // The owner has changed it since.
		case (isDevice(name) || capacity.IsZero()) && !usable && !nominal.IsZero():
			continue // The Node may have gone before its driver was up, or its huge pages were set aside.
		case isDevice(name) && !usable:
			allocatable = capacity
		case !hasCapacity && nominal.Cmp(capacity) > 0:
			capacity = nominal
		}
		if allocatable.Cmp(capacity) > 0 {
			capacity = allocatable
		}
		t.Capacity[name], t.Allocatable[name] = capacity, allocatable
		if allocatable.Cmp(nominal) > 0 {
			t.Nominal = maps.Clone(t.Nominal)
			t.Nominal[name] = allocatable
		}
	}
}
