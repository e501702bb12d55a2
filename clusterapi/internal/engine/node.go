package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// startupTime is how long a new Node that is not Ready counts as starting.
const startupTime = 15 * time.Minute

// node is a Node of the workload cluster.
type node struct {
	platform.Meta
	providerID string
	// mark is our mark, as the platform has copied it from the Machine.
	mark         string
	ready        bool
	controlPlane bool
	// machine is the Machine that the Node names as its own.
	machine key
	// cluster is namespace/name of the Cluster that the Node names as its own, or empty.
	cluster string
	// public is what every summary of its group shares.
	public Node
	// hints are what a Machine's NodeHints could hold.
	hints []string
}

// nodePage is how many whole Nodes are in memory at a time.
const nodePage = 250

func nodeSource(nodes corev1client.NodeInterface) platform.Source[*node] {
	return platform.Source[*node]{
		Resource: "nodes",
		List: func(ctx context.Context, o metav1.ListOptions, yield func(runtime.Object)) (metav1.ListMeta, error) {
			// A call with no limit is a pager's last, and its reply is taken for the whole list.
			whole := o.Limit == 0
			// Given a version, the API server may send every Node at once.
			o.Limit, o.ResourceVersion, o.ResourceVersionMatch = min(cmp.Or(o.Limit, nodePage), nodePage), "", ""
			for {
				list, err := nodes.List(ctx, o)
				if err != nil {
					return metav1.ListMeta{}, err
				}
				for i := range list.Items {
					yield(&list.Items[i])
				}
				if o.Continue = list.Continue; !whole || o.Continue == "" {
					return list.ListMeta, nil
				}
			}
		},
		Watch:   nodes.Watch,
		Example: &corev1.Node{},
		Parse: func(o runtime.Object, _ *node) (*node, error) {
			n, ok := o.(*corev1.Node)
			if !ok {
				return nil, fmt.Errorf("got a %T in place of a Node", o)
			}
			return parseNode(n), nil
		},
	}
}

// nodeFeed is the source of the Node cache.
func (e *Engine) nodeFeed() platform.Source[*node] {
	plain := nodeSource(e.workload)
	source := plain
	source.List = func(ctx context.Context, o metav1.ListOptions, yield func(runtime.Object)) (metav1.ListMeta, error) {
		meta, err := plain.List(ctx, o, yield)
		if err != nil {
			e.setNodesUnwatched(true)
		}
		return meta, err
	}
	source.Watch = func(ctx context.Context, o metav1.ListOptions) (apiwatch.Interface, error) {
		w, err := plain.Watch(ctx, o)
		e.setNodesUnwatched(err != nil)
		return w, err
	}
	return source
}

// setNodesUnwatched has every group looked at after a change, since one may have given the other explanation.
func (e *Engine) setNodesUnwatched(unwatched bool) {
	if e.nodesUnwatched.Swap(unwatched) != unwatched {
		e.touchAll()
	}
}

const unreachable = "scaletx cannot reach the workload cluster"

// whyNoNodes explains a group none of whose Nodes is in the cache.
func (e *Engine) whyNoNodes() string {
	if e.nodesUnwatched.Load() {
		return unreachable
	}
	return "none of the group's Nodes is in the workload cluster that scaletx watches"
}

func parseNode(n *corev1.Node) *node {
	_, controlPlane := n.Labels["node-role.kubernetes.io/control-plane"]
	_, master := n.Labels["node-role.kubernetes.io/master"]
	hints := []string{n.Name, n.Labels["machine-controller/owned-by"], path.Base("/" + n.Spec.ProviderID)}
	for _, a := range n.Status.Addresses {
		hints = append(hints, a.Address)
	}
	return &node{
		hints: slices.Compact(slices.Sorted(slices.Values(hints))), public: Node{Name: n.Name, Created: n.CreationTimestamp.Time, NodeTraits: platform.TraitsOf(n)},
		machine: supported.MachineOf(n), cluster: supported.ClusterOf(n),
		Meta: platform.MetaOf(n), providerID: n.Spec.ProviderID, mark: n.Annotations[wellknown.MarkAnnotation],
		controlPlane: controlPlane || master,
		ready: slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
}

// anyCluster indexes every Node that names a Cluster.
const anyCluster = "*"

// foreign reports whether Nodes name Clusters, and none names the group's.
func (e *Engine) foreign(s *platform.Scalable) bool {
	return e.config.Claims && e.nodes.has(byCluster, anyCluster) && !e.nodes.has(byCluster, s.Namespace+"/"+s.Cluster)
}

// unseen says why the Nodes that we watch may not be those of a group's Cluster, or returns "".
func (e *Engine) unseen(s *platform.Scalable, machines []planner.Machine) string {
	if !s.InCluster() || e.nodes.has(byCluster, s.Namespace+"/"+s.Cluster) {
		return ""
	}
	// With no Node that names any Cluster, this may be the group's own cluster before its first Machine has joined.
	// An autoscaler is always pointed at that. A command that was given one cluster only is looking at the management cluster.
	c := e.config
	autoscaler := c.Claims || c.Scales != nil && !c.OnDemand
	if !e.nodes.has(byCluster, anyCluster) && (autoscaler || c.Workload.Host != c.Management.Host) {
		// That cannot be so for the groups of two Clusters. They are looked through only when a Machine's fate depends on it.
		rival := func(other *platform.Scalable) bool {
			return (other.Namespace != s.Namespace || other.Cluster != s.Cluster) && e.selects(other) && c.scales(other)
		}
		if !slices.ContainsFunc(machines, func(m planner.Machine) bool { return !m.Joined }) || !slices.ContainsFunc(e.scalables(), rival) {
			return ""
		}
	}
	return "scaletx sees no Node of Cluster " + s.Cluster + ", so the Machine may have one; give scaletx that cluster's kubeconfig as its workload cluster"
}

func nodeKeys(n *node) []indexKey {
	keys := []indexKey{{byProviderID, platform.ProviderKey(n.providerID)}}
	if n.cluster != "" {
		keys = append(keys, indexKey{byCluster, n.cluster}, indexKey{byCluster, anyCluster})
	}
	for _, hint := range n.hints {
		keys = append(keys, indexKey{byHint, hint})
	}
	return keys
}

// mayHaveReadyNode reports whether a Node that the platform has not linked to m
// could be m's. It is only ever a reason to keep a Machine.
func mayHaveReadyNode(nodes *store[*node], m *platform.Machine) bool {
	return slices.ContainsFunc(m.NodeHints, func(hint string) bool {
		return slices.ContainsFunc(nodes.lookup(byHint, hint), func(n *node) bool { return n.ready })
	})
}

// nodeOf returns a Machine's Node, or nil.
func nodeOf(nodes *store[*node], m *platform.Machine) *node {
	if n := nodes.get("", m.NodeName); n != nil && links(m, n) {
		return n
	}
	return nodes.first(byProviderID, platform.ProviderKey(m.State.ProviderID))
}

// links reports whether the Node that m names is n. A name alone does not say: names repeat across clusters.
func links(m *platform.Machine, n *node) bool {
	if id := m.State.ProviderID; id != "" && (id == n.providerID || platform.ProviderKey(id) == platform.ProviderKey(n.providerID)) {
		return true
	}
	return m.NodeUID == n.UID || m.NodeUID == "" && m.State.ProviderID == ""
}
