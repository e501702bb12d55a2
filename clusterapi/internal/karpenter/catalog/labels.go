package catalog

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
)

const (
	// cpuLabel and memoryLabel give a node's size, in CPUs and in MiB.
	cpuLabel    = "karpenter.cluster.x-k8s.io/instance-cpu"
	memoryLabel = "karpenter.cluster.x-k8s.io/instance-memory"
	// reservationLabel is on the nodes of a group with reserved capacity. Each such group is one reservation.
	reservationLabel = "karpenter.cluster.x-k8s.io/reservation-id"
	// LearnedTaintsLabel holds a hash of the taints that a group's Nodes have shown and that a NodePool lacks.
	// It lets a requirement select the groups with those taints. It is never on a Node.
	LearnedTaintsLabel = "karpenter.cluster.x-k8s.io/learned-taints"
)

// RegisterLabels tells the core of our labels, and of those that karpenter-provider-cluster-api lets a pod or a NodePool select.
// It changes the core's globals, so call it before the core starts.
func RegisterLabels() {
	karpv1.WellKnownLabels.Insert(cpuLabel, memoryLabel, reservationLabel, LearnedTaintsLabel,
		"karpenter.cluster.x-k8s.io/instance-size", "karpenter.cluster.x-k8s.io/instance-family",
		"capacity.karpenter.cluster.x-k8s.io/cpu", "capacity.karpenter.cluster.x-k8s.io/memory")
	cloudprovider.ReservationIDLabel = reservationLabel
	cloudprovider.ReservedCapacityLabels.Insert(reservationLabel)
}

// NodeLabels returns the labels of a group's nodes as the core needs them. The core consolidates no node
// that lacks an instance type, a zone or a capacity type, so those are filled in.
func NodeLabels(group *engine.Group) map[string]string {
	template := group.Template
	labels := map[string]string{
		corev1.LabelTopologyZone: "",
		cpuLabel:                 strconv.FormatInt(template.Nominal.Cpu().Value(), 10),
		memoryLabel:              strconv.FormatInt(template.Nominal.Memory().Value()>>20, 10),
	}
	maps.Copy(labels, template.Labels)
	for key, value := range template.Labels {
		if current, deprecated := karpv1.NormalizedLabels[key]; deprecated {
			labels[current] = cmp.Or(labels[current], value)
			delete(labels, key)
		}
		if isSetByCore(key) {
			delete(labels, key)
		}
	}
	labels[corev1.LabelInstanceTypeStable] = cmp.Or(labels[corev1.LabelInstanceTypeStable], shapeName(template))
	delete(labels, reservationLabel)
	delete(labels, LearnedTaintsLabel)
	capacityType, _ := CapacityType(template)
	labels[karpv1.CapacityTypeLabelKey] = capacityType
	if capacityType == karpv1.CapacityTypeReserved {
		labels[reservationLabel] = ShortHash(group.ID.String())
	}
	return labels
}

// IsDeprecatedLabel reports whether a key is an old spelling of another. We pass none of those on:
// the core reads the old key as the new one, and two different values would then rule each other out.
func IsDeprecatedLabel(key string) bool {
	_, deprecated := karpv1.NormalizedLabels[key]
	return deprecated
}

// IsCustomLabel reports whether a label means nothing special to the core.
func IsCustomLabel(key string) bool {
	return !IsDeprecatedLabel(key) && !karpv1.WellKnownLabels.Has(key) && !isSetByCore(key)
}

// isSetByCore reports whether the core sets a label for each node itself, so that a group has no say in it.
func isSetByCore(key string) bool {
	switch key {
	case corev1.LabelHostname, "karpenter.cluster.x-k8s.io/clusterapinodeclass":
		return true
	case karpv1.CapacityTypeLabelKey, karpv1.NodeDoNotSyncTaintsLabelKey:
		return false
	}
	return strings.HasPrefix(key, "karpenter.sh/")
}

// CapacityType returns one of the core's three capacity types. A label that names none of them counts as on-demand, and is not recognized.
func CapacityType(template nodetemplate.Template) (name string, recognized bool) {
	switch value := strings.ToLower(template.Labels[karpv1.CapacityTypeLabelKey]); value {
	case karpv1.CapacityTypeSpot, karpv1.CapacityTypeReserved:
		return value, true
	case "", karpv1.CapacityTypeOnDemand, "on_demand", "ondemand":
		return karpv1.CapacityTypeOnDemand, true
	}
	return karpv1.CapacityTypeOnDemand, false
}

// shapeName makes up an instance type for a group that has none, such as shape-8cpu-32gib-1gpu-arm64.
func shapeName(template nodetemplate.Template) string {
	mebibytes := template.Nominal.Memory().Value() >> 20
	roundedGibibytes := (mebibytes + 512) >> 10
	name := fmt.Sprintf("%s%dcpu-%dgib", nodetemplate.ShapePrefix, template.Nominal.Cpu().Value(), roundedGibibytes)
	var gpus int64
	for resource, quantity := range template.Nominal {
		if strings.HasSuffix(string(resource), "/gpu") {
			gpus += quantity.Value()
		}
	}
	if gpus == 0 {
		gpus = int64(template.Devices.Count)
	}
	if gpus > 0 {
		name += fmt.Sprintf("-%dgpu", gpus)
	}
	if arch := template.Labels[corev1.LabelArchStable]; arch != "amd64" && arch != "" {
		name += fmt.Sprintf("-%.10s", arch)
	}
	// It must be a valid label value.
	return strings.TrimRight(fmt.Sprintf("%.63s", name), "-_.")
}

// uniqueShapeName makes up an instance type that no other group has.
func uniqueShapeName(group *engine.Group) string {
	return fmt.Sprintf("%.50s-%s", shapeName(group.Template), ShortHash(group.ID.String()))
}

// disambiguateInstanceTypes gives a made-up type of its own to each group that would otherwise be the same
// offering as another. The core could not price their nodes apart, nor move pods from one group to the other.
func disambiguateInstanceTypes(groups []Group) {
	count := map[offeringKey]int{}
	for _, g := range groups {
		count[offeringKeyOf(g.NodeLabels)]++
	}
	for _, g := range groups {
		key := offeringKeyOf(g.NodeLabels)
		if count[key] > 1 && strings.HasPrefix(key.instanceType, nodetemplate.ShapePrefix) {
			g.NodeLabels[corev1.LabelInstanceTypeStable] = uniqueShapeName(g.Group)
		}
	}
}

// ShortHash returns ten hexadecimal digits, for use in a name or a label value.
func ShortHash(text string) string {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return fmt.Sprintf("%010x", (h.Sum64()^h.Sum64()>>40)&(1<<40-1))
}

// offeringKey is the three labels by which the core finds a node's offering, and so its price.
type offeringKey struct{ instanceType, zone, capacityType string }

func offeringKeyOf(labels map[string]string) offeringKey {
	return offeringKey{labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone], labels[karpv1.CapacityTypeLabelKey]}
}
