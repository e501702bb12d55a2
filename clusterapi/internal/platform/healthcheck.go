package platform

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/labelset"
)

// HealthCheck is a MachineHealthCheck.
type HealthCheck struct {
	Meta

	cluster  string
	selector labels.Selector
	// startupTimeout is how long it gives a Machine to become a Node, or zero if its owner has not said.
	startupTimeout time.Duration
	// coverage tells a user that this check covers a Machine.
	coverage cause.Cause
}

var (
	coveredBy    = cause.Define("MachineHealthCheck %s covers it")
	maybeCovered = cause.New("a MachineHealthCheck may cover it; grant list and watch on machinehealthchecks")
)

// defaultStartupTimeout is what the platforms fill in, so it says nothing of the owner's hardware.
const defaultStartupTimeout = 10 * time.Minute

func startupTimeoutOf(u *unstructured.Unstructured) time.Duration {
	spec := wire.FieldsOf(u).Object("spec")
	timeout, err := time.ParseDuration(spec.Text("nodeStartupTimeout"))
	if err != nil {
		timeout = time.Duration(spec.Object("checks").Count("nodeStartupTimeoutSeconds", 0)) * time.Second
	}
	if timeout == defaultStartupTimeout {
		return 0
	}
	return timeout
}

// HealthCheck parses a MachineHealthCheck. One that it cannot read is taken to cover every Machine.
func (*Parser) HealthCheck(u *unstructured.Unstructured) *HealthCheck {
	h := &HealthCheck{Meta: MetaOf(u), selector: labels.Everything(), startupTimeout: startupTimeoutOf(u), coverage: coveredBy.With(u.GetName())}
	spec, err := wire.ReadSpec(u)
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

func (h *HealthCheck) covers(cluster string, machine labelset.Set) bool {
	return (h.cluster == "" || h.cluster == cluster) && h.selector.Matches(machine)
}

// covered says which MachineHealthCheck covers a Machine, or may.
func (o GroupObjects) covered(m *Machine) cause.Cause {
	if o.HealthChecksHidden {
		return maybeCovered
	}
	for _, h := range o.HealthChecks {
		if h.covers(o.Group.Cluster, m.labels) {
			return h.coverage
		}
	}
	return cause.Cause{}
}

// allowedUntil returns how long the MachineHealthChecks wait for a Machine's Node, or zero if that is no later than
// joinTimeout says. They count from when its instance was ready, which on bare metal can be long after its creation.
func (o GroupObjects) allowedUntil(m *Machine) (until time.Time) {
	if m.provisioned.IsZero() || o.Group.Settings.Waits.JoinTimeout != 0 {
		return until
	}
	for _, h := range o.HealthChecks {
		end := m.provisioned.Add(h.startupTimeout)
		if h.startupTimeout > 0 && end.After(until) && h.covers(o.Group.Cluster, m.labels) {
			until = end
		}
	}
	return until
}

// joinTimeout returns the longest time that the group, or a MachineHealthCheck that covers it, gives a new
// Machine to become a Node. It is zero if none says. Our own annotation speaks to us alone, so it wins.
func (o GroupObjects) joinTimeout() (longest time.Duration) {
	g := o.Group
	if own := g.Settings.Waits.JoinTimeout; own != 0 {
		return own
	}
	if option := g.Settings.Options.MaxNodeProvisionTime; option != nil {
		longest = *option
	}
	for _, h := range o.HealthChecks {
		if h.startupTimeout > longest && o.isCoveredBy(h) {
			longest = h.startupTimeout
		}
	}
	return longest
}

// isCoveredBy reports whether a MachineHealthCheck covers the group's next Machine, or any that it has.
func (o GroupObjects) isCoveredBy(h *HealthCheck) bool {
	g := o.Group
	return h.covers(g.Cluster, g.templateLabels) || slices.ContainsFunc(o.Machines, func(m *Machine) bool { return h.covers(g.Cluster, m.labels) })
}
