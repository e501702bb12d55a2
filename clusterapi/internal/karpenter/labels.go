package karpenter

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
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

const (
	// cpuLabel and memoryLabel give a node's size, in CPUs and in MiB.
	cpuLabel    = "karpenter.cluster.x-k8s.io/instance-cpu"
	memoryLabel = "karpenter.cluster.x-k8s.io/instance-memory"
	// reservationLabel is on the nodes of a group with reserved capacity. Each such group is one reservation.
	reservationLabel = "karpenter.cluster.x-k8s.io/reservation-id"
	// taintsLabel stands for the learned taints that a group has beyond those of a pool. It is never on a Node.
	taintsLabel = "karpenter.cluster.x-k8s.io/learned-taints"
)

// registerLabels tells the core of our labels, and of those that karpenter-provider-cluster-api lets a pod or a pool ask for.
func registerLabels() {
	karpv1.WellKnownLabels.Insert(cpuLabel, memoryLabel, reservationLabel, taintsLabel,
		"karpenter.cluster.x-k8s.io/instance-size", "karpenter.cluster.x-k8s.io/instance-family",
		"capacity.karpenter.cluster.x-k8s.io/cpu", "capacity.karpenter.cluster.x-k8s.io/memory")
	cloudprovider.ReservationIDLabel = reservationLabel
	cloudprovider.ReservedCapacityLabels.Insert(reservationLabel)
}

// nodeLabels returns the labels of a group's nodes as the core needs them. It consolidates no node
// that lacks an instance type, a zone or a capacity type, so those are filled in.
func nodeLabels(g *engine.Group) map[string]string {
	t := g.Template
	out := map[string]string{
		corev1.LabelTopologyZone: "", cpuLabel: strconv.FormatInt(t.Nominal.Cpu().Value(), 10), memoryLabel: strconv.FormatInt(t.Nominal.Memory().Value()>>20, 10),
	}
	maps.Copy(out, t.Labels)
	for key, value := range t.Labels {
		// The core reads an old spelling of a key as the new one, and two values would then rule each other out.
		if current, old := karpv1.NormalizedLabels[key]; old {
			out[current] = cmp.Or(out[current], value)
			delete(out, key)
		}
		if isCoresLabel(key) {
			delete(out, key)
		}
	}
	out[corev1.LabelInstanceTypeStable] = cmp.Or(out[corev1.LabelInstanceTypeStable], shapeName(t))
	delete(out, reservationLabel)
	delete(out, taintsLabel)
	if out[karpv1.CapacityTypeLabelKey], _ = capacityType(t); out[karpv1.CapacityTypeLabelKey] == karpv1.CapacityTypeReserved {
		out[reservationLabel] = shortHash(g.ID.String())
	}
	return out
}

// isCoresLabel reports whether the core sets a label for each node itself, so that a group has no say in it.
func isCoresLabel(key string) bool {
	return key == corev1.LabelHostname || key == "karpenter.cluster.x-k8s.io/clusterapinodeclass" ||
		strings.HasPrefix(key, "karpenter.sh/") && key != karpv1.CapacityTypeLabelKey && key != karpv1.NodeDoNotSyncTaintsLabelKey
}

func isCustomLabel(key string) bool {
	_, old := karpv1.NormalizedLabels[key]
	return !old && !karpv1.WellKnownLabels.Has(key) && !isCoresLabel(key)
}

// capacityType returns one of the core's three capacity types, and whether the group's label, if it has one, meant that.
func capacityType(t platform.Template) (name string, understood bool) {
	switch text := strings.ToLower(t.Labels[karpv1.CapacityTypeLabelKey]); text {
	case karpv1.CapacityTypeSpot, karpv1.CapacityTypeReserved:
		return text, true
	case "", karpv1.CapacityTypeOnDemand, "on_demand", "ondemand":
		return karpv1.CapacityTypeOnDemand, true
	}
	return karpv1.CapacityTypeOnDemand, false
}

// shapeName makes up an instance type, such as shape-8cpu-32gib-1gpu-arm64.
func shapeName(t platform.Template) string {
	shape := fmt.Sprintf("%s%dcpu-%dgib", platform.ShapePrefix, t.Nominal.Cpu().Value(), (t.Nominal.Memory().Value()>>20+512)>>10)
	var gpus int64
	for name, quantity := range t.Nominal {
		if strings.HasSuffix(string(name), "/gpu") {
			gpus += quantity.Value()
		}
	}
	if gpus = cmp.Or(gpus, int64(t.Devices.Count)); gpus > 0 {
		shape += fmt.Sprintf("-%dgpu", gpus)
	}
	if arch := t.Labels[corev1.LabelArchStable]; arch != "amd64" && arch != "" {
		shape += fmt.Sprintf("-%.10s", arch)
	}
	return strings.TrimRight(fmt.Sprintf("%.63s", shape), "-_.")
}

// ownShapeName makes up an instance type that no other group has.
func ownShapeName(g *engine.Group) string {
	return fmt.Sprintf("%.50s-%s", shapeName(g.Template), shortHash(g.ID.String()))
}

// tellApart gives a type of its own to each group that would otherwise be the same
// offering as another. The core could not price their nodes, nor move from one to the other.
func tellApart(offers []offer) {
	count := map[place]int{}
	for _, o := range offers {
		count[placeOf(o.labels)]++
	}
	for _, o := range offers {
		if at := placeOf(o.labels); count[at] > 1 && strings.HasPrefix(at.instanceType, platform.ShapePrefix) {
			o.labels[corev1.LabelInstanceTypeStable] = ownShapeName(o.Group)
		}
	}
}

func shortHash(text string) string {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return fmt.Sprintf("%010x", (h.Sum64()^h.Sum64()>>40)&(1<<40-1))
}

// place is what the core finds a node's price by.
type place struct{ instanceType, zone, capacityType string }

func placeOf(labels map[string]string) place {
	return place{labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone], labels[karpv1.CapacityTypeLabelKey]}
}
