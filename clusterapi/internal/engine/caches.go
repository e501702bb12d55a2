package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// caches holds all that is watched, and follows the links between objects.
type caches struct {
	deployments, sets, pools *store[*platform.Scalable]
	machines                 *store[*platform.Machine]
	clusters                 *store[*platform.Cluster]
	nodes                    *store[*node]
	healthChecks             *store[*platform.HealthCheck]
	// healthChecksHidden and clustersHidden are set, by Start, if we may not read those.
	healthChecksHidden, clustersHidden bool
}

// newCaches calls touch with the group that a change bears on.
func newCaches(touch func(machineapi.ID)) *caches {
	c := &caches{}
	scalableChanged := func(s *platform.Scalable) { touch(groupOfSet(s)) }
	scalableKeys := func(s *platform.Scalable) []indexKey { return []indexKey{{byOwner, string(s.Deployment.UID)}} }
	machineChanged := func(m *platform.Machine) {
		if id, ok := c.groupOf(m); ok {
			touch(id)
		}
	}
	c.deployments = newStore(scalableKeys, scalableChanged)
	c.sets = newStore(scalableKeys, scalableChanged)
	c.pools = newStore(func(s *platform.Scalable) (keys []indexKey) {
		for _, id := range s.ProviderIDs() {
			keys = append(keys, indexKey{byProviderID, platform.ProviderKey(id)})
		}
		return keys
	}, scalableChanged)
	c.machines = newStore(func(m *platform.Machine) []indexKey {
		return []indexKey{
			{byOwner, string(m.Set.UID)}, {byProviderID, platform.ProviderKey(m.State.ProviderID)},
			{byNodeName, m.NodeName}, {byClaim, m.State.Claim}, {byClaimedSet, claimedSet(m)},
		}
	}, machineChanged)
	c.nodes = newStore(nodeKeys, func(n *node) {
		for _, m := range c.machinesOf(n.providerID, n.Name) {
			machineChanged(m)
		}
		for _, pool := range c.pools.lookup(byProviderID, platform.ProviderKey(n.providerID)) {
			scalableChanged(pool)
		}
	})
	namespaceChanged := func(namespace string) {
		for _, s := range c.scalables() {
			if s.Namespace == namespace {
				scalableChanged(s)
			}
		}
	}
	c.clusters = newStore(noKeys, func(cluster *platform.Cluster) { namespaceChanged(cluster.Namespace) })
	c.healthChecks = newStore(
		func(h *platform.HealthCheck) []indexKey { return []indexKey{{byNamespace, h.Namespace}} },
		func(h *platform.HealthCheck) { namespaceChanged(h.Namespace) })
	// Each change of these has every group of a namespace looked at, and their statuses change all the time.
	c.clusters.same, c.healthChecks.same = (*platform.Cluster).Same, (*platform.HealthCheck).Same
	return c
}

// Start begins to watch, and returns when the caches are full. The watches run
// until ctx ends.
func (e *Engine) Start(ctx context.Context) error {
	ctx = klog.NewContext(ctx, e.config.Log)
	var pending []<-chan struct{}
	var failed error
	add := func(synced <-chan struct{}, err error) {
		if pending = append(pending, synced); failed == nil {
			failed = err
		}
	}
	// optional returns a refusal, and takes a kind that is not served to have no objects.
	optional := func(synced <-chan struct{}, err error) error {
		if apierrors.IsForbidden(err) {
			return err
		}
		if !apierrors.IsNotFound(err) {
			add(synced, err)
		}
		return nil
	}
	add(watch(ctx, e, e.nodes, e.nodeFeed(), ""))
	if e.config.OnDemand && e.config.ReadOnly && apierrors.IsForbidden(failed) {
		pending, failed = nil, nil // For a look, the platform's word on the Nodes will do.
	}
	if failed != nil {
		return fmt.Errorf("workload cluster at %s: %w", e.config.Workload.Host, failed)
	}
	for _, ns := range e.config.namespaces() {
		add(watch(ctx, e, e.deployments, e.api.Scalables(machineapi.MachineDeployment, ns), ns))
		add(watch(ctx, e, e.sets, e.api.Scalables(machineapi.MachineSet, ns), ns))
		add(watch(ctx, e, e.machines, e.api.Machines(ns), ns))
		if err := optional(watch(ctx, e, e.pools, e.api.Scalables(machineapi.MachinePool, ns), ns)); err != nil {
			e.config.Log.Info("MachinePools are not scaled", "cause", err.Error())
		}
		if err := optional(watch(ctx, e, e.clusters, e.api.Clusters(ns), ns)); err != nil {
			e.config.Log.Info("A pause is learned from each group's Paused condition", "cause", err.Error())
			e.clustersHidden = true
		}
		if err := optional(watch(ctx, e, e.healthChecks, e.api.HealthChecks(ns), ns)); err != nil {
			e.config.Log.Info("Machines that have had a Node are not recovered, and a health check's startup timeout is not known", "cause", err.Error())
			e.healthChecksHidden = true
		}
	}
	if failed != nil {
		return fmt.Errorf("management cluster at %s: %w", e.config.Management.Host, failed)
	}
	for _, synced := range pending {
		select {
		case <-synced:
		case <-ctx.Done():
			return fmt.Errorf("filling the watch caches: %w", context.Cause(ctx))
		}
	}
	e.infraMachines.enable(ctx)
	e.infraTemplates.enable(ctx)
	e.Groups() // This starts the watches of infrastructure objects.
	if e.config.OnDemand {
		return e.poll(ctx, func() bool { return e.infraMachines.settled() && e.infraTemplates.settled() })
	}
	return nil
}

func (c *caches) scalables() []*platform.Scalable {
	return slices.Concat(c.deployments.all(), c.sets.all(), c.pools.all())
}

func (c *caches) storeOf(kind machineapi.Kind) *store[*platform.Scalable] {
	switch kind {
	case machineapi.MachineDeployment:
		return c.deployments
	case machineapi.MachinePool:
		return c.pools
	default:
		return c.sets
	}
}

func claimedSet(m *platform.Machine) string {
	if m.State.Claim == "" && !m.State.ClaimedByPreviousProvider {
		return ""
	}
	return string(m.Set.UID)
}

func groupOfSet(s *platform.Scalable) machineapi.ID {
	if s.IsGroup() {
		return s.ID()
	}
	return machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: s.Namespace, Name: s.Deployment.Name}
}

func (c *caches) groupOf(m *platform.Machine) (machineapi.ID, bool) {
	for _, owners := range []*store[*platform.Scalable]{c.sets, c.pools} {
		if set := owners.get(m.Namespace, m.Set.Name); set != nil && set.UID == m.Set.UID {
			return groupOfSet(set), true
		}
	}
	return machineapi.ID{}, false
}

func (c *caches) family(id machineapi.ID) (platform.GroupObjects, bool) {
	g := c.storeOf(id.Kind).get(id.Namespace, id.Name)
	if g == nil || !g.IsGroup() {
		return platform.GroupObjects{}, false
	}
	f := platform.GroupObjects{Group: g, Sets: c.setsOf(g)}
	for _, set := range f.Sets {
		if owned := c.machines.lookup(byOwner, string(set.UID)); f.Machines == nil {
			f.Machines = owned
		} else {
			f.Machines = append(f.Machines, owned...)
		}
	}
	return f, true
}

func (c *caches) setsOf(g *platform.Scalable) []*platform.Scalable {
	if g.Kind == machineapi.MachineDeployment {
		return c.sets.lookup(byOwner, string(g.UID))
	}
	return []*platform.Scalable{g}
}

// known lends the caches to a live read.
type known struct{ *caches }

// Scalable implements [machineapi.Known].
func (c known) Scalable(id machineapi.ID) *platform.Scalable {
	return c.storeOf(id.Kind).get(id.Namespace, id.Name)
}

// Machine implements [machineapi.Known].
func (c known) Machine(namespace, name string) *platform.Machine {
	return c.machines.get(namespace, name)
}

// remember brings the caches up to what a live read has shown.
func (c *caches) remember(f platform.GroupObjects) {
	for _, m := range f.Machines {
		c.machines.refresh(m)
	}
	for _, set := range f.Sets {
		c.storeOf(set.Kind).refresh(set)
	}
	c.storeOf(f.Group.Kind).refresh(f.Group)
}

// machinesOf returns the Machines that could be behind a Node.
func (c *caches) machinesOf(providerID, nodeName string) []*platform.Machine {
	key := platform.ProviderKey(providerID)
	if found := c.machines.lookup(byProviderID, key); len(found) > 0 {
		return found
	}
	n := c.nodes.get("", nodeName)
	for _, byID := range c.nodes.lookup(byProviderID, key) {
		n = byID
	}
	if n == nil {
		// The Node is gone, or new. Only a Machine with no ID of its own can still be meant.
		return slices.DeleteFunc(c.machines.lookup(byNodeName, nodeName), func(m *platform.Machine) bool { return m.State.ProviderID != "" })
	}
	if m := c.machines.get(n.machine.Namespace, n.machine.Name); m != nil && m.State.ProviderID == "" {
		return []*platform.Machine{m}
	}
	return slices.DeleteFunc(c.machines.lookup(byNodeName, n.Name), func(m *platform.Machine) bool { return !links(m, n) })
}
