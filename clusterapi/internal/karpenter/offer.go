package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// offer is a group as a class presents it to the core.
type offer struct {
	*engine.Group
	// labels are those of its nodes, with all that the core needs.
	labels map[string]string
	// refusal says why Karpenter may not scale the group until a person acts, or is empty.
	refusal string
	// rivalled is set if that is because cluster-autoscaler scales it.
	rivalled bool
	overlaid overlaid
}

const elsewhere = "its Nodes are in another cluster"

func (p *provider) offerOf(g *engine.Group) offer {
	o := offer{Group: g, labels: nodeLabels(g), rivalled: p.rival.scales(g.ID, p.host.Now())}
	switch {
	case g.OtherCluster || g.NodesElsewhere:
		o.refusal = elsewhere
	case g.ID.Kind == machineapi.MachinePool:
		o.refusal = "a MachinePool cannot give a claim a Machine of its own; use a MachineDeployment"
	case o.rivalled:
		o.refusal = "cluster-autoscaler scales it too; narrow cluster-autoscaler's --node-group-auto-discovery to leave it out; " + platform.WithdrawalDrains
	case g.Unusable.Holds():
		o.refusal = g.Unusable.String()
	case g.Template.Capacity == nil:
		o.refusal = platform.NoCapacity
	}
	return o
}

// offers returns the groups that a class selects.
func (p *provider) offers(class *v1alpha1.ClusterAPINodeClass, groups []engine.Group) ([]offer, error) {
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

// offersOf returns the groups of a class, as a pool would have them.
func (p *provider) offersOf(ctx context.Context, ref *karpv1.NodeClassReference, pool *karpv1.NodePool) ([]offer, error) {
	return p.offersAmong(ctx, ref, pool, p.engine.Groups())
}

func (p *provider) offersAmong(ctx context.Context, ref *karpv1.NodeClassReference, pool *karpv1.NodePool, groups []engine.Group) ([]offer, error) {
	class, err := p.class(ctx, ref)
	if err != nil {
		return nil, err
	}
	overlays, err := p.nodeOverlays(ctx)
	if err != nil {
		return nil, err
	}
	offers, err := p.offers(class, groups)
	for i, o := range offers {
		offers[i] = o.in(pool).withOverlays(overlays, pool)
	}
	return offers, err
}

// in returns the group as it is in a pool. If its Nodes have shown team=a and the pool labels its nodes team=b, the pool wins.
func (o offer) in(pool *karpv1.NodePool) offer {
	o.labels = maps.Clone(o.labels)
	for key := range pool.Spec.Template.Labels {
		if o.onlyObserved(key) {
			delete(o.labels, key)
		}
	}
	if taints := o.learnedTaintsBeyond(pool); len(taints) > 0 {
		o.labels[taintsLabel] = shortHash(strings.Join(taintNames(taints), ","))
	}
	return o
}

// withTemplate returns the offer with another template. It copies the group, which other offers share.
func (o offer) withTemplate(t platform.Template) offer {
	g := *o.Group
	g.Template, o.Group = t, &g
	return o
}

func (o offer) has(key string) bool {
	_, has := o.labels[key]
	return has
}

// onlyObserved reports whether a custom label is known from the group's Nodes alone.
func (o offer) onlyObserved(key string) bool {
	_, found := slices.BinarySearch(o.Template.Observed, key)
	return found && isCustomLabel(key)
}

func (o offer) isReserved() bool {
	return o.labels[karpv1.CapacityTypeLabelKey] == karpv1.CapacityTypeReserved
}

// room returns how many more claims the group can serve.
func (o offer) room() int {
	if !o.CanGrow() {
		return int(o.Spare)
	}
	return int(o.Spare) + int(o.Settings.Max-o.Size)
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

func selects(selector labels.Selector, g *engine.Group) bool {
	return g.Settings.Karpenter && selector.Matches(labels.Set(g.Labels))
}

// requirements is what the group's nodes can meet. A well-known label that they lack
// is ruled out: the core would place a claim on the group, and then find that drifted.
// The same goes for the keys that [provider.poolCopies] has opened. Any other label that they lack is left for the pool to set.
func (o offer) requirements(opened ...string) scheduling.Requirements {
	r := scheduling.NewLabelRequirements(o.labels)
	for _, key := range append(karpv1.WellKnownLabels.UnsortedList(), opened...) {
		if !r.Has(key) && key != karpv1.NodePoolLabelKey {
			r.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return r
}

// serves reports whether a pool could have nodes of the group.
func (o offer) serves(pool *karpv1.NodePool) bool {
	spec := pool.Spec.Template.Spec
	return o.within(spec.Taints, spec.StartupTaints) && o.in(pool).requirements().Intersects(poolRequirements(pool)) == nil
}

// available reports whether a new claim could be served now.
func (p *provider) available(o offer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.refusal != "" || p.host.Now().Before(p.resting[o.ID]) {
		return false
	}
	delete(p.resting, o.ID)
	return o.CanGrow() || o.Spare > 0 && !o.Paused.Holds()
}
