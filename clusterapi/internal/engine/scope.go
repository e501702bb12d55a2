package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
)

// scope tells which groups are this engine's business.
type scope struct {
	config *Config
	cache  *watchcache.Cache
	// outsiderName takes the place of our caller name in a group that we do not select. Say that there is one autoscaler for each
	// value of a label, all with one caller name, and that a group is relabelled. The other autoscaler's transactions must not pass for ours.
	outsiderName string
}

// selects reports whether a group is ours. With [Config.Claims], one that has claimed Machines stays ours whatever its labels.
func (s *scope) selects(g *platform.Scalable) bool {
	return s.matches(g, matchesLabels) || s.config.Claims && s.cache.HasClaimedMachines(g) && s.selectsButForLabels(g)
}

// selectsButForLabels reports whether a group is in a namespace and a cluster of ours.
func (s *scope) selectsButForLabels(g *platform.Scalable) bool {
	return s.matches(g, func(Selector, *platform.Scalable) bool { return true })
}

func (s *scope) matches(g *platform.Scalable, labelTest func(Selector, *platform.Scalable) bool) bool {
	selectors := s.config.Selectors
	return g.IsGroup() && (len(selectors) == 0 || slices.ContainsFunc(selectors, func(sel Selector) bool {
		return (sel.Namespace == "" || sel.Namespace == g.Namespace) && (sel.Cluster == "" || sel.Cluster == g.Cluster) && labelTest(sel, g)
	}))
}

func matchesLabels(sel Selector, g *platform.Scalable) bool {
	return sel.Labels == nil || sel.Labels.Matches(labels.Set(g.Labels))
}

// scales reports whether the caller scales a group that is selected.
func (s *scope) scales(g *platform.Scalable) bool {
	return s.config.Scales == nil || s.config.Scales(g.Settings)
}

// isOfOtherCluster reports, for a caller that serves claims, whether the watched Nodes name Clusters and none names the group's.
func (s *scope) isOfOtherCluster(g *platform.Scalable) bool {
	nodes := s.cache.Nodes()
	return s.config.Claims && nodes.NameAnyCluster() && !nodes.NameClusterOf(g)
}

var noNodeOfCluster = cause.Define("scaletx sees no Node of Cluster %s, so the Machine may have one; give scaletx that cluster's kubeconfig as its workload cluster")

// maybeOtherCluster says why the Nodes that we watch may not be those of a group's Cluster. A Machine could then have a Ready Node that we do not see.
func (s *scope) maybeOtherCluster(g *platform.Scalable, machines []planner.Machine) cause.Cause {
	if !g.InCluster() || s.cache.Nodes().NameClusterOf(g) || s.watchesNewClusterOf(g, machines) {
		return cause.Cause{}
	}
	return noNodeOfCluster.With(g.Cluster)
}

// watchesNewClusterOf reports whether we take the workload cluster for the group's own, before its first Machine has joined.
func (s *scope) watchesNewClusterOf(g *platform.Scalable, machines []planner.Machine) bool {
	if s.cache.Nodes().NameAnyCluster() {
		return false
	}
	// An autoscaler is always pointed at its workload cluster. A command that was given one cluster only is looking at the management cluster.
	c := s.config
	isAutoscaler := c.Claims || c.Scales != nil && !c.OnDemand
	if !isAutoscaler && c.Workload.Host == c.Management.Host {
		return false
	}
	// If we scale the groups of two Clusters, at most one of them is the one that we watch.
	// That takes a look at every group, so we check it only when a Machine's fate depends on it.
	if !slices.ContainsFunc(machines, func(m planner.Machine) bool { return !m.Joined }) {
		return true
	}
	return !slices.ContainsFunc(s.cache.Scalables(), func(other *platform.Scalable) bool {
		return (other.Namespace != g.Namespace || other.Cluster != g.Cluster) && s.selects(other) && s.scales(other)
	})
}
