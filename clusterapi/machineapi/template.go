package machineapi

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// described is what a group's own spec and annotations say of its Nodes.
type described struct {
	capacity corev1.ResourceList
	labels   map[string]string
	zone     string
	taints   []corev1.Taint
	price    *float64
	// bad is set if some of it could not be read. A Node made up from the rest could draw the wrong pods.
	bad bool
}

func parseDescription(r *annotationReader, wire wireTemplate) described {
	before := len(r.problems)
	d := described{capacity: parseCapacity(r), labels: parseLabels(r, wire), taints: parseTaints(r, wire.Spec.Taints)}
	d.bad = len(r.problems) > before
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

func parseCapacity(r *annotationReader) corev1.ResourceList {
	capacity := corev1.ResourceList{}
	openShiftCapacity(r, capacity)
	for _, q := range []struct {
		key, example string
		name         corev1.ResourceName
	}{
		{"cpu", `"4" or "500m"`, corev1.ResourceCPU},
		{"memory", `"16Gi" or "16G"`, corev1.ResourceMemory},
		{"ephemeral-disk", `"100Gi"`, corev1.ResourceEphemeralStorage},
	} {
		value := read(r, capacityKey+q.key, "write a Kubernetes quantity, such as "+q.example+", and at most 1Pi", func(text string) (resource.Quantity, bool) {
			quantity, ok := parseQuantity(text)
			return quantity, ok && (quantity.IsZero() || q.name == corev1.ResourceCPU || quantity.Value() >= leastBytes)
		})
		if value != nil && !value.IsZero() {
			capacity[q.name] = *value
		}
	}
	if n := r.count(capacityKey + "maxPods"); n != nil && *n > 0 {
		capacity[corev1.ResourcePods] = *resource.NewQuantity(int64(*n), resource.DecimalSI)
	}
	name, _ := r.get(capacityKey + "gpu-type")
	if n := r.count(capacityKey + "gpu-count"); n != nil && *n > 0 {
		name = strings.TrimSpace(name)
		if !strings.Contains(name, "/") || len(validation.IsQualifiedName(name)) > 0 {
			r.complain(capacityKey+"gpu-type", `gpu-count needs the name of a resource here, such as "nvidia.com/gpu"`)
		}
		capacity[corev1.ResourceName(name)] = *resource.NewQuantity(int64(*n), resource.DecimalSI)
	}
	return capacity
}

func parseLabels(r *annotationReader, wire wireTemplate) map[string]string {
	labels := map[string]string{}
	for key, value := range wire.Metadata.Labels {
		if reachesNode(key) {
			labels[key] = value
		}
	}
	maps.Copy(labels, wire.Spec.Metadata.Labels)
	const key = capacityKey + "labels"
	for _, item := range r.items(key) {
		name, value, ok := pair(item)
		if !ok || !strings.Contains(item, "=") {
			r.complain(key, "write "+abridge(item)+" as key=value, with a valid label key and value")
			continue
		}
		labels[name] = value
	}
	return labels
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
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for _, item := range r.items(key) {
		head, tail, _ := strings.Cut(item, ":")
		name, value, ok := pair(head)
		effect := corev1.TaintEffect(strings.TrimSpace(tail))
		if !ok || !slices.Contains(effects, effect) {
			r.complain(key, "write "+abridge(item)+" as key=value:Effect or key:Effect, where Effect is NoSchedule, PreferNoSchedule or NoExecute")
			continue
		}
		taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool { return t.Key == name && t.Effect == effect })
		taints = append(taints, corev1.Taint{Key: name, Value: value, Effect: effect})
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

// pair splits key=value, and checks both by the rules for labels.
func pair(item string) (key, value string, ok bool) {
	key, value, _ = strings.Cut(item, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	return key, value, len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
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
