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
	wire, err := decode[wireGroup](u)
	if err != nil {
		return h
	}
	h.cluster = wire.Spec.ClusterName
	if selector, err := metav1.LabelSelectorAsSelector(wire.Spec.Selector); err == nil && wire.Spec.Selector != nil {
		h.selector = selector
	}
	return h
}

func (h *HealthCheck) covers(cluster string, m *Machine) bool {
	return (h.cluster == "" || h.cluster == cluster) && h.selector.Matches(labels.Set(m.labels))
}
