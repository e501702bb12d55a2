package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

// InstanceTypes returns the instance types of a NodePool. openedKeys are the label keys that package schedulerview has added to it.
//
// A group that cannot grow is listed as an unavailable offering. If it were left out, the core would replace its nodes as drifted.
func (c *Catalog) InstanceTypes(ctx context.Context, pool *karpv1.NodePool, openedKeys []string) ([]*cloudprovider.InstanceType, error) {
	if err := ValidatePool(pool); err != nil {
		return nil, err
	}
	groups, err := c.ForPool(ctx, pool.Spec.Template.Spec.NodeClassRef, pool)
	if err != nil {
		return nil, err
	}
	var claims karpv1.NodeClaimList
	if err := c.Workload.Cache.List(ctx, &claims, client.MatchingLabels{karpv1.NodePoolLabelKey: pool.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	return typeBuilder{pool: pool, openedKeys: openedKeys, available: c.Available}.build(groups, claims.Items), nil
}

// typeBuilder makes the instance types of one NodePool.
type typeBuilder struct {
	pool       *karpv1.NodePool
	openedKeys []string
	available  func(Group) bool

	// The rest is set by build.

	// running holds the groups that have a price, and nodes in the NodePool.
	running []Group
	// customValues holds the values in use for each custom label that a claim of the NodePool can require.
	customValues map[string][]string
}

// build makes one instance type of the groups that share an instance type label. claims are those of the NodePool.
func (b typeBuilder) build(groups []Group, claims []karpv1.NodeClaim) []*cloudprovider.InstanceType {
	b.running = pricedGroupsInUse(groups, claims)
	b.customValues = customLabelValues(b.pool, b.openedKeys, groups)

	spec := b.pool.Spec.Template.Spec
	groupsByType := map[string][]Group{}
	for _, g := range groups {
		if g.Template.Capacity != nil && !g.InOtherCluster() && g.declaredTaintsAreIn(spec.Taints, spec.StartupTaints) {
			name := g.NodeLabels[corev1.LabelInstanceTypeStable]
			groupsByType[name] = append(groupsByType[name], g)
		}
	}
	types := map[string]*cloudprovider.InstanceType{}
	for name, members := range groupsByType {
		types[name] = b.instanceType(name, members)
	}
	hideEmptyZone(types)
	addRunningOfferings(types, groups, claims)
	return slices.SortedFunc(maps.Values(types), func(a, b *cloudprovider.InstanceType) int { return cmp.Compare(a.Name, b.Name) })
}

func pricedGroupsInUse(groups []Group, claims []karpv1.NodeClaim) []Group {
	inUse := sets.New[string]()
	for i := range claims {
		inUse.Insert(claims[i].Annotations[nodeclaim.GroupAnnotation])
	}
	var priced []Group
	for _, g := range groups {
		if g.Template.Priced && inUse.Has(g.ID.String()) {
			priced = append(priced, g)
		}
	}
	return priced
}

// instanceType returns a type with one offering for each group, the cheapest first.
// The type allows the label values of all its groups, and has the least of their resources.
func (b typeBuilder) instanceType(name string, groups []Group) *cloudprovider.InstanceType {
	slices.SortStableFunc(groups, ByPrice)
	capacity, allocatable := leastResources(groups)
	instanceType := &cloudprovider.InstanceType{
		Name:     name,
		Capacity: capacity,
		Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: overhead(capacity, allocatable)},
	}
	var available []Group
	for i, g := range groups {
		requirements := g.requirements(b.openedKeys...)
		offering := &cloudprovider.Offering{
			Requirements: offeringRequirements(requirements, b.customValues),
			Price:        g.launchPrice(b.running),
			Available:    b.available(g),
		}
		if g.isReserved() {
			offering.ReservationCapacity = g.headroom()
		}
		// The core expects to pay for the dearest offering that is available, but we launch from the cheapest.
		// So a dearer group with the same node is hidden for as long as the cheaper one can grow.
		for j, cheaper := range instanceType.Offerings {
			if cheaper.Available && groups[j].IsCheaperEquivalentOf(g) && maps.EqualFunc(cheaper.Requirements, offering.Requirements, sameRequirement) {
				offering.Available = false
			}
		}
		if offering.Available {
			available = append(available, g)
		}
		setResourceOverrides(offering, instanceType, g)
		g.overlaid.record(instanceType, offering)
		instanceType.Offerings = append(instanceType.Offerings, offering)
		if i > 0 {
			requirements = union(instanceType.Requirements, requirements)
		}
		instanceType.Requirements = requirements
	}
	if len(available) == 0 {
		available = groups // The core also reads from the type which devices a booting node will have.
	}
	instanceType.DynamicResources = dynamicResources(available)
	return instanceType
}
