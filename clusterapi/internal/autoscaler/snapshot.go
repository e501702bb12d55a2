package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// snapshot is the groups as of the last Refresh and our own writes since. The
// core reads a group's target and its instances in separate calls, and takes any
// difference between them for a fault.
type snapshot struct {
	// order lists the groups that the core is told of.
	order  []string
	groups map[string]*group
	vacant map[machineapi.ID]vacancyClock
}

// group is a group of the snapshot, with what the answers about it need.
type group struct {
	*engine.Group
	// draining counts the Nodes that the core has begun to drain, and has not yet asked us to remove.
	draining int32
	// needsStartupFlag and overtime are what [startupRules] say of it.
	needsStartupFlag bool
	overtime         []string
	// startsSooner is set if its Nodes have less time to start than the core's flag gives.
	startsSooner bool
	// newNode is set once the core has asked about a Node of the group that the snapshot is too old to have.
	newNode *atomic.Bool
}

func (p *provider) newGroup(g *engine.Group) *group {
	now := p.engine.Now()
	out := &group{Group: g, newNode: new(atomic.Bool), needsStartupFlag: p.startup.needsFlag(g, now), overtime: p.startup.overtime(g, now), startsSooner: p.startup.timeOf(g) < p.startup.limit}
	for i := range g.Machines {
		if m := &g.Machines[i]; m.Node != nil && !m.Leaving && m.Node.HasTaint(func(key string) bool { return key == "ToBeDeletedByClusterAutoscaler" }) {
			out.draining++
		}
	}
	out.draining = min(out.draining, g.Size)
	return out
}

// target is the size that the core is told. It leaves out the Nodes that are being drained.
//
// The protocol has no HasInstance, so the core counts such a Node as gone. Say that a group of 3 has one in a slow
// drain. Told a target of 3, the core would expect a third node to arrive, and would leave a pending pod to wait for it.
func (g *group) target() int32 { return g.Size - g.draining }

// noteNode takes note that the core has a real Node of a Machine. Its watch of the Nodes can be ahead of ours.
func (g *group) noteNode(machine string) {
	if i, found := slices.BinarySearchFunc(g.Machines, machine, byName); !found || g.Machines[i].Node == nil {
		g.newNode.Store(true)
	}
}

// invisible reports whether the core must not know of a group. Up to release 1.34, one empty group with no template makes every scale-up fail.
func invisible(g *engine.Group) bool {
	return g.Template.Capacity == nil && g.Replicas == 0 && len(g.Machines) == 0
}

// autoscaled reports whether a group is cluster-autoscaler's to scale.
func autoscaled(s platform.Settings) bool {
	return s.HasMax && s.Max > 0 && !s.BadBounds.Holds() && !s.Karpenter
}

func (p *provider) Refresh(context.Context, *pb.RefreshRequest) (*pb.RefreshResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refresh()
	return &pb.RefreshResponse{}, nil
}

// refresh needs the write lock.
func (p *provider) refresh() {
	last := cmp.Or(p.snapshot, &snapshot{})
	p.snapshot = &snapshot{groups: map[string]*group{}, vacant: map[machineapi.ID]vacancyClock{}}
	groups := p.engine.Groups()
	p.findOtherClusters(groups)
	devices := map[machineapi.ID]platform.Devices{}
	for i := range groups {
		if g := &groups[i]; autoscaled(g.Settings) && !p.elsewhere[clusterOf(g)] {
			id := g.ID.String()
			if p.snapshot.groups[id] = p.newGroup(g); !invisible(g) {
				p.snapshot.order = append(p.snapshot.order, id)
			}
			if g.Template.Devices.Count > 0 {
				devices[g.ID] = g.Template.Devices
			}
			p.snapshot.vacant[g.ID] = last.vacant[g.ID].advance(g, p.engine.Now())
		}
	}
	if p.devices != nil {
		p.devices.want(devices)
	}
}

type clusterName struct{ namespace, name string }

func clusterOf(g *engine.Group) clusterName { return clusterName{g.ID.Namespace, g.Cluster} }

// findOtherClusters looks for clusters whose Nodes the core cannot see. It would
// take them for instances that never registered, and delete them.
func (p *provider) findOtherClusters(groups []engine.Group) {
	away, here := map[clusterName]bool{}, map[clusterName]bool{}
	for i := range groups {
		g := &groups[i]
		away[clusterOf(g)] = away[clusterOf(g)] || g.NodesElsewhere
		here[clusterOf(g)] = here[clusterOf(g)] || !g.NodesElsewhere && g.Healthy > 0
	}
	for cluster, seen := range away {
		// A cluster that has gone dark is no more ours than it was.
		if away[cluster] = (seen || p.elsewhere[cluster]) && !here[cluster]; away[cluster] && !p.elsewhere[cluster] {
			p.engine.Log().Info("The groups of this cluster are left alone, as its Nodes are not in the workload cluster; narrow --node-group-auto-discovery",
				"namespace", cluster.namespace, "cluster", cluster.name)
		}
	}
	p.elsewhere = away
}

// reload brings one group of the snapshot up to date.
func (p *provider) reload(id machineapi.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g, ok := p.engine.Group(id); ok && autoscaled(g.Settings) && p.snapshot.groups[id.String()] != nil {
		fresh := p.newGroup(&g)
		fresh.newNode, p.snapshot.groups[id.String()] = p.snapshot.groups[id.String()].newNode, fresh
	}
}

// read calls f on the snapshot. Some calls come before the first Refresh.
func (p *provider) read(f func(*snapshot)) {
	p.mu.RLock()
	if p.snapshot == nil {
		p.mu.RUnlock()
		p.mu.Lock()
		if p.snapshot == nil {
			p.refresh()
		}
		p.mu.Unlock()
		p.mu.RLock()
	}
	defer p.mu.RUnlock()
	f(p.snapshot)
}

func (p *provider) group(id string) (g *group, err error) {
	if p.read(func(s *snapshot) { g = s.groups[id] }); g == nil {
		return nil, fmt.Errorf("%w: %q", engine.ErrNotFound, id)
	}
	return g, nil
}
