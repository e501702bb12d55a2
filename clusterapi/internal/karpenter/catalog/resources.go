package catalog

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/dra"
)

// leastResources returns the resources that a node of each of the groups has at least.
func leastResources(groups []Group) (capacity, allocatable corev1.ResourceList) {
	capacity = maps.Clone(groups[0].Template.Capacity)
	allocatable = maps.Clone(groups[0].Template.Allocatable)
	for _, g := range groups[1:] {
		lowerTo(capacity, g.Template.Capacity)
		lowerTo(allocatable, g.Template.Allocatable)
	}
	return capacity, allocatable
}

// lowerTo lowers each quantity in least to that in other, and removes the resources that other lacks.
func lowerTo(least, other corev1.ResourceList) {
	for name, known := range least {
		quantity, has := other[name]
		switch {
		case !has:
			delete(least, name)
		case quantity.Cmp(known) < 0:
			least[name] = quantity
		}
	}
}

// setResourceOverrides gives an offering what its group has beyond the resources of its instance type.
// The core adds the overrides to those, although its documentation says that they replace them.
func setResourceOverrides(offering *cloudprovider.Offering, instanceType *cloudprovider.InstanceType, g Group) {
	offering.CapacityOverride = difference(g.Template.Capacity, instanceType.Capacity)
	if more := difference(overhead(g.Template.Capacity, g.Template.Allocatable), instanceType.Overhead.KubeReserved); more != nil {
		offering.OverheadOverride = &cloudprovider.InstanceTypeOverhead{KubeReserved: more}
	}
}

// overhead returns what the core must take off the capacity to arrive at the allocatable. The core takes huge pages off the memory by itself.
func overhead(capacity, allocatable corev1.ResourceList) corev1.ResourceList {
	reserved := resources.Subtract(capacity, allocatable)
	for name, quantity := range capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			memory := reserved.Memory().DeepCopy()
			memory.Sub(quantity)
			reserved[corev1.ResourceMemory] = memory
		}
	}
	return reserved
}

// difference returns the amounts by which own differs from base, or nil if there are none.
func difference(own, base corev1.ResourceList) corev1.ResourceList {
	more := resources.Subtract(own, base)
	for name, quantity := range more {
		if quantity.IsZero() {
			delete(more, name)
		}
	}
	if len(more) == 0 {
		return nil
	}
	return more
}

// dynamicResources returns the DRA devices of an instance type: for each driver, the fewest that one of its groups has.
func dynamicResources(groups []Group) cloudprovider.DynamicResources {
	fewest := map[string]int32{}
	for _, g := range groups {
		devices := g.Template.Devices
		if devices.Count > 0 && (fewest[devices.Driver] == 0 || devices.Count < fewest[devices.Driver]) {
			fewest[devices.Driver] = devices.Count
		}
	}
	var dynamic cloudprovider.DynamicResources
	for _, driver := range slices.Sorted(maps.Keys(fewest)) {
		dynamic.ResourceSliceTemplates = append(dynamic.ResourceSliceTemplates, dra.SliceTemplate(driver, fewest[driver]))
	}
	return dynamic
}
