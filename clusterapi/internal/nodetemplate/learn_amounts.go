package nodetemplate

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/util/labelset"
)

// maxLearnedResources bounds the record. A Node has about six resources, and one more for each kind of device.
const maxLearnedResources = 32

// addAmounts takes in the capacity and the allocatable of the Nodes.
func (r *record) addAmounts(samples []Sample) {
	// These copies are never nil.
	r.Capacity = maps.Collect(maps.All(r.Capacity))
	r.Allocatable = maps.Collect(maps.All(r.Allocatable))
	seen := map[[2]labelset.Set]bool{}
	for _, s := range samples {
		if size := [2]labelset.Set{s.capacity, s.allocatable}; !seen[size] {
			seen[size] = true
			mergeAmounts(r.Capacity, s.capacity)
			mergeAmounts(r.Allocatable, s.allocatable)
		}
	}
	for name, quantity := range r.Allocatable {
		if quantity.IsZero() {
			delete(r.Allocatable, name)
		}
	}
}

// mergeAmounts keeps the least of each resource, so that a pod that fits the template fits any of the Nodes. There are two
// exceptions. Fewer devices than before means that one is broken. And any amount beats zero, as devices and huge pages show up late.
func mergeAmounts(known corev1.ResourceList, seen labelset.Set) {
	for name, quantity := range amountsOf(seen) {
		before, ok := known[name]
		switch {
		case !ok && isDevice(name) && len(known) >= maxLearnedResources, !ok && len(known) >= 2*maxLearnedResources:
			// The record is full. Devices get only half of it, so that they cannot crowd out CPU and memory.
		case !ok, before.IsZero():
			known[name] = quantity
		case quantity.IsZero():
			// The amount that is known beats zero.
		case isDevice(name) && quantity.Cmp(before) > 0, !isDevice(name) && quantity.Cmp(before) < 0:
			known[name] = quantity
		}
	}
}
