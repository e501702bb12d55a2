package watchcache

import (
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Scalables returns every MachineDeployment, then every MachineSet, then every MachinePool, each in order of namespace and name.
func (c *Cache) Scalables() []*platform.Scalable {
	return slices.Concat(c.deployments.all(), c.sets.all(), c.pools.all())
}

// Fallbacks returns, in the order of [Cache.Scalables], the groups that name others to return to, or that have the record of a return.
func (c *Cache) Fallbacks() []*platform.Scalable {
	return slices.Concat(c.deployments.lookup(byState, fallback), c.sets.lookup(byState, fallback), c.pools.lookup(byState, fallback))
}

// Scalable returns a MachineDeployment, a MachineSet or a MachinePool, or nil.
func (c *Cache) Scalable(id machineapi.ID) *platform.Scalable {
	return c.storeOf(id.Kind).get(id.Namespace, id.Name)
}

// Machine returns a Machine, or nil.
func (c *Cache) Machine(namespace, name string) *platform.Machine {
	return c.machines.get(namespace, name)
}

func (c *Cache) storeOf(kind machineapi.Kind) *store[*platform.Scalable] {
	switch kind {
	case machineapi.MachineDeployment:
		return c.deployments
	case machineapi.MachinePool:
		return c.pools
	default:
		return c.sets
	}
}

// Objects returns a group with its MachineSets and Machines, and whether there is such a group.
func (c *Cache) Objects(id machineapi.ID) (platform.GroupObjects, bool) {
	g := c.Scalable(id)
	if g == nil || !g.IsGroup() {
		return platform.GroupObjects{}, false
	}
	objects := platform.GroupObjects{Group: g, Sets: c.SetsOf(g)}
	for _, set := range objects.Sets {
		if owned := c.machines.lookup(byOwner, string(set.UID)); objects.Machines == nil {
			objects.Machines = owned
		} else {
			objects.Machines = append(objects.Machines, owned...)
		}
	}
	return objects, true
}

// WithSurroundings adds the group's Cluster, and the MachineHealthChecks of its namespace.
func (c *Cache) WithSurroundings(objects platform.GroupObjects) platform.GroupObjects {
	g := objects.Group
	objects.Cluster, objects.ClustersHidden = c.clusters.get(g.Namespace, g.Cluster), c.clustersHidden
	objects.HealthChecks, objects.HealthChecksHidden = c.healthChecks.lookup(byNamespace, g.Namespace), c.healthChecksHidden
	return objects
}

// SetsOf returns the objects that own a group's Machines.
func (c *Cache) SetsOf(g *platform.Scalable) []*platform.Scalable {
	if g.Kind == machineapi.MachineDeployment {
		return c.sets.lookup(byOwner, string(g.UID))
	}
	return []*platform.Scalable{g}
}

// GroupOf returns the group that a Machine belongs to, if its owner is known.
func (c *Cache) GroupOf(m *platform.Machine) (machineapi.ID, bool) {
	for _, owners := range []*store[*platform.Scalable]{c.sets, c.pools} {
		if set := owners.get(m.Namespace, m.Set.Name); set != nil && set.UID == m.Set.UID {
			return groupOfSet(set), true
		}
	}
	return machineapi.ID{}, false
}

func groupOfSet(s *platform.Scalable) machineapi.ID {
	if s.IsGroup() {
		return s.ID()
	}
	return machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: s.Namespace, Name: s.Deployment.Name}
}

// HasClaimedMachines reports whether a claim, of ours or of the previous provider, holds one of a group's Machines.
func (c *Cache) HasClaimedMachines(g *platform.Scalable) bool {
	return slices.ContainsFunc(c.SetsOf(g), func(set *platform.Scalable) bool { return c.machines.has(byClaimedSet, string(set.UID)) })
}

// MachinesOfClaim returns the Machines that have a claim's label.
func (c *Cache) MachinesOfClaim(claim string) []*platform.Machine {
	return c.machines.lookup(byClaim, claim)
}

// PoolsOfInstance returns the MachinePools that list a provider ID.
func (c *Cache) PoolsOfInstance(providerID string) []*platform.Scalable {
	return c.pools.lookup(byProviderID, platform.ProviderKey(providerID))
}

// MachinesOfNode returns the Machines that could be behind a Node. Either argument may be empty.
func (c *Cache) MachinesOfNode(providerID, nodeName string) []*platform.Machine {
	key := platform.ProviderKey(providerID)
	if found := c.machines.lookup(byProviderID, key); len(found) > 0 {
		return found
	}
	n := c.Nodes().Named(nodeName)
	for _, byID := range c.nodes.lookup(byProviderID, key) {
		n = byID
	}
	if n == nil {
		// The Node is gone, or new. Only a Machine with no ID of its own can still be meant.
		return slices.DeleteFunc(c.machines.lookup(byNodeName, nodeName), func(m *platform.Machine) bool { return m.State.ProviderID != "" })
	}
	if m := c.Machine(n.machine.Namespace, n.machine.Name); m != nil && m.State.ProviderID == "" {
		return []*platform.Machine{m}
	}
	return slices.DeleteFunc(c.machines.lookup(byNodeName, n.Name), func(m *platform.Machine) bool { return !isNodeOf(m, n) })
}
