package machineapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// HealthCheck is a MachineHealthCheck.
type HealthCheck struct {
	Meta

	cluster  string
	selector labels.Selector
}

// parseHealthCheck takes one that it cannot read to cover every Machine.
func parseHealthCheck(u *unstructured.Unstructured) *HealthCheck {
	h := &HealthCheck{Meta: MetaOf(u), selector: labels.Everything()}
	spec, err := readSpec(u)
	if err != nil {
		return h
	}
	h.cluster = spec.ClusterName
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil && spec.Selector != nil {
		h.selector = selector
	}
	return h
}

// Same reports whether two versions of a MachineHealthCheck cover the same Machines.
func (h *HealthCheck) Same(other *HealthCheck) bool {
	return h.cluster == other.cluster && h.selector.String() == other.selector.String()
}

func (h *HealthCheck) covers(cluster string, m *Machine) bool {
	return (h.cluster == "" || h.cluster == cluster) && h.selector.Matches(m.labels)
}
