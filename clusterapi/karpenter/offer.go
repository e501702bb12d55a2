package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// The labels that give a node's size, in CPUs and in MiB.
const (
	cpuLabel    = "karpenter.cluster.x-k8s.io/instance-cpu"
	memoryLabel = "karpenter.cluster.x-k8s.io/instance-memory"
)

// knownLabels are those that karpenter-provider-cluster-api lets a pod or a pool ask for.
var knownLabels = []string{
	cpuLabel, memoryLabel, "karpenter.cluster.x-k8s.io/instance-size", "karpenter.cluster.x-k8s.io/instance-family",
	"capacity.karpenter.cluster.x-k8s.io/cpu", "capacity.karpenter.cluster.x-k8s.io/memory",
}

// offer is a group as a class presents it to the core.
type offer struct {
	*nodegroup.Group
	// labels are those of its nodes, with all that the core needs.
	labels map[string]string
	// refusal says why Karpenter may not scale the group until a person acts, or is empty.
	refusal string
	// rivalled is set if that is because cluster-autoscaler scales it.
	rivalled bool
}

const elsewhere = "its Nodes are in another cluster"

func (p *provider) offerOf(g *nodegroup.Group) offer {
	o := offer{Group: g, labels: nodeLabels(g), rivalled: p.rival.scales(g.ID, p.host.Now())}
	switch {
	case g.Foreign || g.Elsewhere:
		o.refusal = elsewhere
	case g.ID.Kind == machineapi.MachinePool:
		o.refusal = "a MachinePool cannot give a claim a Machine of its own; use a MachineDeployment"
	case o.rivalled:
		o.refusal = "cluster-autoscaler scales it too; narrow cluster-autoscaler's --node-group-auto-discovery to leave it out; " + machineapi.WithdrawalDrains
	case g.Unusable != "":
		o.refusal = g.Unusable
	case g.Template.Capacity == nil:
		o.refusal = machineapi.NoCapacity
	}
	return o
}

// offers returns the groups that a class selects.
func (p *provider) offers(class *v1alpha1.ClusterAPINodeClass, groups []nodegroup.Group) ([]offer, error) {
	selector, err := selectorOf(class)
	if err != nil {
		return nil, err
	}
	var offers []offer
	for i := range groups {
		if g := &groups[i]; selects(selector, g) {
			offers = append(offers, p.offerOf(g))
		}
	}
	tellApart(offers)
	return offers, nil
}

func (p *provider) offersOf(ctx context.Context, ref *karpv1.NodeClassReference) ([]offer, error) {
	class, err := p.class(ctx, ref)
	if err != nil {
		return nil, err
	}
	return p.offers(class, p.engine.Groups())
}

func (p *provider) class(ctx context.Context, ref *karpv1.NodeClassReference) (*v1alpha1.ClusterAPINodeClass, error) {
	var class v1alpha1.ClusterAPINodeClass
	if err := p.cached.Get(ctx, client.ObjectKey{Name: ref.Name}, &class); err != nil {
		return nil, fmt.Errorf("reading ClusterAPINodeClass %s: %w", ref.Name, err)
	}
	return &class, nil
}

func selectorOf(class *v1alpha1.ClusterAPINodeClass) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(class.Spec.ScalableResourceSelector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, fmt.Errorf("ClusterAPINodeClass %s has a bad spec.scalableResourceSelector: %w; write it as a Kubernetes label selector", class.Name, err)
	}
	return selector, nil
}

func selects(selector labels.Selector, g *nodegroup.Group) bool {
	return g.Settings.Karpenter && selector.Matches(labels.Set(g.Labels))
}

// nodeLabels fills in the three labels without which the core consolidates no node.
func nodeLabels(g *nodegroup.Group) map[string]string {
	t := g.Template
	cpus, mebibytes := strconv.FormatInt(t.Capacity.Cpu().Value(), 10), t.Capacity.Memory().Value()>>20
	shape := fmt.Sprintf("%s%scpu-%dgib", machineapi.ShapePrefix, cpus, (mebibytes+512)>>10)
	var gpus int64
	for name, quantity := range t.Capacity {
		if strings.HasSuffix(string(name), "/gpu") {
			gpus += quantity.Value()
		}
	}
	if gpus > 0 {
		shape += fmt.Sprintf("-%dgpu", gpus)
	}
	if arch := t.Labels[corev1.LabelArchStable]; arch != "amd64" && arch != "" {
		shape += fmt.Sprintf("-%.10s", strings.Trim(arch, "-_."))
	}
	out := map[string]string{
		corev1.LabelInstanceTypeStable: shape, corev1.LabelTopologyZone: "", karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
		cpuLabel: cpus, memoryLabel: strconv.FormatInt(mebibytes, 10),
	}
	maps.Copy(out, t.Labels)
	out[corev1.LabelInstanceTypeStable] = cmp.Or(out[corev1.LabelInstanceTypeStable], shape)
	return out
}

// tellApart gives a type of its own to each group that would otherwise be the same
// offering as another. The core could not price their nodes, nor move from one to the other.
func tellApart(offers []offer) {
	count := map[place]int{}
	for _, o := range offers {
		count[placeOf(o.labels)]++
	}
	for _, o := range offers {
		if at := placeOf(o.labels); count[at] > 1 && strings.HasPrefix(at.instanceType, machineapi.ShapePrefix) {
			o.labels[corev1.LabelInstanceTypeStable] = fmt.Sprintf("%.50s-%s", at.instanceType, shortHash(o.ID.String()))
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

// requirements is what the group's nodes can meet. A well-known label that they lack
// is ruled out: the core would place a claim on the group, and then find that drifted.
func (o offer) requirements() scheduling.Requirements {
	r := scheduling.NewLabelRequirements(o.labels)
	for key := range karpv1.WellKnownLabels {
		if !r.Has(key) && key != karpv1.NodePoolLabelKey {
			r.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return r
}

// within reports whether each taint of the group is among these. The scheduler knows only a pool's taints.
func (o offer) within(taints, startupTaints []corev1.Taint) bool {
	known := slices.Concat(taints, startupTaints)
	return !slices.ContainsFunc(o.Template.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !scheduling.IsKnownEphemeralTaint(&t) &&
			!slices.ContainsFunc(known, func(k corev1.Taint) bool { return k.MatchTaint(&t) && k.Value == t.Value })
	})
}

// serves reports whether a pool could have nodes of the group.
func (o offer) serves(pool *karpv1.NodePool) bool {
	spec := pool.Spec.Template.Spec
	return o.within(spec.Taints, spec.StartupTaints) && o.requirements().Intersects(poolRequirements(pool)) == nil
}

func poolRequirements(pool *karpv1.NodePool) scheduling.Requirements {
	r := scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...)
	r.Add(scheduling.NewLabelRequirements(pool.Spec.Template.Labels).Values()...)
	return r
}

// available reports whether a new claim could be served now.
func (p *provider) available(o offer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.refusal != "" || p.host.Now().Before(p.resting[o.ID]) {
		return false
	}
	delete(p.resting, o.ID)
	return o.CanGrow() || o.Spare > 0 && o.Paused == ""
}
