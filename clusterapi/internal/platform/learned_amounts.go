package platform

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// maxLearnedResources bounds the record. A Node has about six resources, and one more for each kind of device.
const maxLearnedResources = 32

// addAmounts takes in the capacity and the allocatable of the Nodes.
func (l *learned) addAmounts(samples []Sample) {
	l.Capacity, l.Allocatable = maps.Collect(maps.All(l.Capacity)), maps.Collect(maps.All(l.Allocatable))
	seen := map[[2]labelSet]bool{}
	for _, s := range samples {
		if size := [2]labelSet{s.capacity, s.allocatable}; !seen[size] {
			seen[size] = true
			mergeAmounts(l.Capacity, s.capacity)
			mergeAmounts(l.Allocatable, s.allocatable)
		}
	}
	for name, quantity := range l.Allocatable {
		if quantity.IsZero() {
			delete(l.Allocatable, name)
		}
	}
}

// mergeAmounts keeps the least of each resource, so that a pod that fits the template fits any of the Nodes. There are two
// exceptions. Fewer devices than before means that one is broken. And any amount beats zero, as devices and huge pages show up late.
func mergeAmounts(known corev1.ResourceList, seen labelSet) {
	for name, quantity := range amountsOf(seen) {
		before, ok := known[name]
		switch {
		case !ok && isDevice(name) && len(known) >= maxLearnedResources, !ok && len(known) >= 2*maxLearnedResources:
			// The record is full. Devices get only half of it, so that they cannot crowd out CPU and memory.
		case !ok, before.IsZero():
			known[name] = quantity
		case quantity.IsZero():
		case isDevice(name) && quantity.Cmp(before) > 0, !isDevice(name) && quantity.Cmp(before) < 0:
			known[name] = quantity
		}
	}
}
