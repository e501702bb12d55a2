package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// GetInstanceTypes lists a group that cannot grow as an unavailable offering.
// Left out, its nodes would be replaced as drifted.
func (p *provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	groups, err := p.groupsOf(ctx, pool.Spec.Template.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	return instanceTypes(groups, p.available), nil
}

func (p *provider) available(g *nodegroup.Group) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.clock.Now().Before(p.resting[g.ID]) {
		delete(p.resting, g.ID)
		return g.CanGrow()
	}
	return false
}

// groupsOf returns the groups of a class whose size of node is known.
func (p *provider) groupsOf(ctx context.Context, ref *karpv1.NodeClassReference) ([]*nodegroup.Group, error) {
	var class v1alpha1.ClusterAPINodeClass
	if err := p.cached.Get(ctx, client.ObjectKey{Name: ref.Name}, &class); err != nil {
		return nil, fmt.Errorf("reading ClusterAPINodeClass %s: %w", ref.Name, err)
	}
	selector, err := selectorOf(&class)
	if err != nil {
		return nil, err
	}
	var chosen []*nodegroup.Group
	groups := p.engine.Groups()
	for i := range groups {
		if g := &groups[i]; g.Template.Capacity != nil && selector.Matches(labels.Set(g.Labels)) {
			chosen = append(chosen, g)
		}
	}
	return chosen, nil
}

func selectorOf(class *v1alpha1.ClusterAPINodeClass) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(class.Spec.ScalableResourceSelector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, fmt.Errorf("ClusterAPINodeClass %s has a bad spec.scalableResourceSelector: %w; write it as a Kubernetes label selector", class.Name, err)
	}
	return selector, nil
}

// nodeLabels returns the labels of a group's nodes, with those that the core needs.
func nodeLabels(g *nodegroup.Group) map[string]string {
	out := map[string]string{corev1.LabelInstanceTypeStable: g.ID.Name, karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand}
	maps.Copy(out, g.Template.Labels)
	return out
}

// requirements is what a group's nodes can meet. A well-known label that it lacks
// is ruled out: the core would place a claim on it, and then find that drifted.
func requirements(g *nodegroup.Group) scheduling.Requirements {
	r := scheduling.NewLabelRequirements(nodeLabels(g))
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if !r.Has(key) {
			r.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return r
}

// instanceTypes makes the groups that share an instance type's name its offerings.
func instanceTypes(groups []*nodegroup.Group, available func(*nodegroup.Group) bool) []*cloudprovider.InstanceType {
	byName := map[string]*cloudprovider.InstanceType{}
	for _, g := range groups {
		r := requirements(g)
		name := r.Get(corev1.LabelInstanceTypeStable).Any()
		t := byName[name]
		if t == nil {
			t = &cloudprovider.InstanceType{
				Name: name, Requirements: r, Capacity: g.Template.Capacity.DeepCopy(),
				Overhead: &cloudprovider.InstanceTypeOverhead{},
			}
			byName[name] = t
		}
		offering := &cloudprovider.Offering{
			Requirements: scheduling.NewRequirements(r.Get(karpv1.CapacityTypeLabelKey), r.Get(corev1.LabelTopologyZone)),
			Price:        g.Template.HourlyPrice, Available: available(g),
		}
		t.Offerings = append(t.Offerings, offering)
		widen(t, r, g.Template.Capacity)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *cloudprovider.InstanceType) int { return cmp.Compare(a.Name, b.Name) })
}

// widen makes t describe one more group: any of their labels, and the least of their sizes.
func widen(t *cloudprovider.InstanceType, r scheduling.Requirements, capacity corev1.ResourceList) {
	merged := scheduling.NewRequirements()
	for key, known := range t.Requirements {
		if r.Has(key) {
			merged.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, slices.Concat(known.Values(), r.Get(key).Values())...))
		}
	}
	t.Requirements = merged
	for name, known := range t.Capacity {
		if quantity := capacity[name]; quantity.Cmp(known) < 0 {
			t.Capacity[name] = quantity
		}
	}
}
