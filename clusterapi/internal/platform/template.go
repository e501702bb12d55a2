package platform

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// described is what a group's own spec and annotations say of its Nodes.
type described struct {
	capacity corev1.ResourceList
	// doubtful has the memory if that seems to lack its unit. It serves only where nothing else gives the memory.
	doubtful corev1.ResourceList
	devices  Devices
	labels   map[string]string
	zone     string
	taints   []corev1.Taint
	price    *float64
	// platformLabels are those that the platform copies from the Machine template to the Node.
	platformLabels []string
}

// Devices is the GPUs of one Node that a driver offers through Dynamic Resource Allocation.
type Devices struct {
	Driver string
	Count  int32
}

// Attributes returns those of each device. They are the ones that the in-tree provider gives it.
func (Devices) Attributes() map[resourcev1.QualifiedName]resourcev1.DeviceAttribute {
	return map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"type": {StringValue: new("gpu")}}
}

// parseDescription leaves out each value that it cannot read, and keeps the rest.
func parseDescription(r *annotationReader, wire wireTemplate) described {
	d := described{labels: platformLabels(wire)}
	d.platformLabels = slices.Collect(maps.Keys(d.labels))
	d.parseCapacity(r)
	d.parseGPUs(r)
	d.parseLabels(r)
	d.taints = parseTaints(r, slices.DeleteFunc(wire.Spec.Taints, func(t corev1.Taint) bool { return !validTaint(t) }))
	if zone := wire.Spec.FailureDomain; len(validation.IsValidLabelValue(zone)) == 0 {
		d.zone = zone
	}
	for _, key := range []string{capacityKey + "price", clusterAPIGroup + "/machine-current-price"} {
		d.price = cmp.Or(r.number(key, `write the price of an hour as a plain number, such as "0.12"`, math.MaxFloat32), d.price)
	}
	return d
}

// leastBytes is under any real memory or disk. Less is a number whose unit is missing, or "m" for "Mi".
const leastBytes = 1 << 24

// mostUnits is above any real resource, and its thousandths still fit the scheduler's int64.
const mostUnits = 1 << 50

// shortQuantity rules out what would stall the parser with a huge power of ten, such as 1e-999999999.
var shortQuantity = regexp.MustCompile(`^[+-]?[0-9.]{1,40}([a-zA-Z]{0,2}|[eE][+-]?[0-9]{1,2})$`)

// parseQuantity reads an amount of a resource, from zero to mostUnits.
func parseQuantity(text string) (resource.Quantity, bool) {
	if !shortQuantity.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil && quantity.Sign() >= 0 && quantity.AsApproximateFloat64() <= mostUnits
}

func (d *described) parseCapacity(r *annotationReader) {
	d.capacity = corev1.ResourceList{}
	openShiftCapacity(r, d.capacity)
	for _, q := range []struct {
		key, example string
		name         corev1.ResourceName
	}{
		{"cpu", `"4" or "500m"`, corev1.ResourceCPU},
		{"memory", `"16Gi" or "16G"`, corev1.ResourceMemory},
		{"ephemeral-disk", `"100Gi"`, corev1.ResourceEphemeralStorage},
	} {
		fix := "write a Kubernetes quantity, such as " + q.example + ", and at most 1Pi"
		switch value := read(r, capacityKey+q.key, fix, parseQuantity); {
		case value == nil || value.IsZero():
		case q.name == corev1.ResourceCPU || value.Value() >= leastBytes:
			d.capacity[q.name] = *value
		default:
			r.complain(capacityKey+q.key, "that is under 16Mi, so its unit seems to be missing; "+fix)
			if q.name == corev1.ResourceMemory {
				d.doubtful = corev1.ResourceList{q.name: *value}
			}
		}
	}
	if n := r.count(capacityKey + "maxPods"); n != nil && *n > 0 {
		d.capacity[corev1.ResourcePods] = *resource.NewQuantity(int64(*n), resource.DecimalSI)
	}
}

// parseGPUs reads gpu-count, which counts both the resource that gpu-type names and the devices of dra-driver.
func (d *described) parseGPUs(r *annotationReader) {
	const countKey, typeKey, driverKey = capacityKey + "gpu-count", capacityKey + "gpu-type", capacityKey + "dra-driver"
	name := read(r, typeKey, `write the name of a resource, such as "nvidia.com/gpu"`, func(text string) (corev1.ResourceName, bool) {
		return corev1.ResourceName(text), validLabel(text, "") && (strings.Contains(text, "/") || strings.HasPrefix(text, corev1.ResourceHugePagesPrefix))
	})
	driver := read(r, driverKey, `write the name of a DRA driver, such as "gpu.nvidia.com"`, func(text string) (string, bool) {
		return text, len(text) <= resourcev1.DriverNameMaxLength && len(validation.IsDNS1123Subdomain(strings.ToLower(text))) == 0
	})
	count := r.count(countKey)
	if _, counted := r.values[countKey]; !counted && driver != nil {
		r.complain(driverKey, "that has no effect by itself; also set "+countKey)
	} else if _, other := r.values[openShiftGroup+"/GPU"]; !counted && !other && name != nil {
		r.complain(typeKey, "that has no effect by itself; also set "+countKey)
	}
	if count == nil || *count == 0 {
		return
	}
	_, named := r.values[typeKey]
	if _, driven := r.values[driverKey]; !named && !driven {
		r.complain(countKey, "that has no effect by itself; also set "+typeKey+" or "+driverKey)
	}
	if name != nil {
		d.capacity[*name] = *resource.NewQuantity(int64(*count), resource.DecimalSI)
	}
	if driver != nil {
		if d.devices = (Devices{Driver: *driver, Count: min(*count, resourcev1.ResourceSliceMaxDevices)}); d.devices.Count < *count {
			r.complain(countKey, fmt.Sprintf("only %d devices of a DRA driver are counted", d.devices.Count))
		}
	}
}

func platformLabels(wire wireTemplate) map[string]string {
	labels := map[string]string{}
	for key, value := range wire.Metadata.Labels {
		if reachesNode(key) {
			labels[key] = value
		}
	}
	maps.Copy(labels, wire.Spec.Metadata.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool { return !validLabel(key, value) })
	return labels
}

func (d *described) parseLabels(r *annotationReader) {
	const key = capacityKey + "labels"
	for _, item := range r.items(key) {
		if name, value := pair(item); validLabel(name, value) && strings.Contains(item, "=") {
			d.labels[name] = value
		} else {
			r.complain(key, "write "+safetext.Abridge(item)+" as key=value, with a valid label key and value")
		}
	}
}

// reachesNode reports whether Cluster API copies a Machine's label to its Node.
func reachesNode(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	within := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	return domain == "node-role.kubernetes.io" || within("node-restriction.kubernetes.io") || within("node.cluster.x-k8s.io")
}

// parseTaints adds the annotation's taints to the template's, and lets them win.
func parseTaints(r *annotationReader, taints []corev1.Taint) []corev1.Taint {
	const key = capacityKey + "taints"
	for _, item := range r.items(key) {
		head, tail, _ := strings.Cut(item, ":")
		name, value := pair(head)
		taint := corev1.Taint{Key: name, Value: value, Effect: corev1.TaintEffect(strings.TrimSpace(tail))}
		if !validTaint(taint) {
			r.complain(key, "write "+safetext.Abridge(item)+" as key=value:Effect or key:Effect, where Effect is NoSchedule, PreferNoSchedule or NoExecute")
			continue
		}
		taints = append(slices.DeleteFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), taint)
	}
	return taints
}

// items splits a list on commas and line ends, and drops what is blank.
func (r *annotationReader) items(key string) []string {
	list, _ := r.get(key)
	var found []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			found = append(found, item)
		}
	}
	return found
}

// pair splits key=value.
func pair(item string) (key, value string) {
	key, value, _ = strings.Cut(item, "=")
	return strings.TrimSpace(key), strings.TrimSpace(value)
}

func validLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

func validTaint(t corev1.Taint) bool {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	return validLabel(t.Key, t.Value) && slices.Contains(effects, t.Effect)
}

// EstimatePrice prices an hour of the resources. It only has to rank sizes: the
// rates are round numbers near those of public clouds.
func EstimatePrice(resources corev1.ResourceList) float64 {
	const perCPU, perGiB, perGPU = 0.03, 0.004, 0.7
	price := perCPU*resources.Cpu().AsApproximateFloat64() + perGiB*resources.Memory().AsApproximateFloat64()/(1<<30)
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if quantity := resources[name]; strings.HasSuffix(string(name), "/gpu") {
			price += perGPU * quantity.AsApproximateFloat64()
		}
	}
	return price
}
