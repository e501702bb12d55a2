package platform

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// HealthCheck is a MachineHealthCheck.
type HealthCheck struct {
	Meta

	cluster  string
	selector labels.Selector
	// startupTimeout is how long it gives a Machine to become a Node, or zero if its owner has not said.
	startupTimeout time.Duration
}

// defaultStartupTimeout is what the platforms fill in, so it says nothing of the owner's hardware.
const defaultStartupTimeout = 10 * time.Minute

func startupTimeoutOf(u *unstructured.Unstructured) time.Duration {
	spec := fieldsOf(u, new(error)).object("spec")
	timeout, err := time.ParseDuration(spec.text("nodeStartupTimeout"))
	if err != nil {
		timeout = time.Duration(spec.object("checks").count("nodeStartupTimeoutSeconds", 0)) * time.Second
	}
	if timeout == defaultStartupTimeout {
		return 0
	}
	return timeout
}

// parseHealthCheck takes one that it cannot read to cover every Machine.
func parseHealthCheck(u *unstructured.Unstructured) *HealthCheck {
	h := &HealthCheck{Meta: MetaOf(u), selector: labels.Everything(), startupTimeout: startupTimeoutOf(u)}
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

// Same reports whether two versions of a MachineHealthCheck cover the same Machines, and give them the same time.
func (h *HealthCheck) Same(other *HealthCheck) bool {
	return h.cluster == other.cluster && h.startupTimeout == other.startupTimeout && h.selector.String() == other.selector.String()
}

func (h *HealthCheck) covers(cluster string, machine labelSet) bool {
	return (h.cluster == "" || h.cluster == cluster) && h.selector.Matches(machine)
}
