package workload

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

// NodeClass returns a ClusterAPINodeClass from the cache.
func (c *Client) NodeClass(ctx context.Context, ref *karpv1.NodeClassReference) (*v1alpha1.ClusterAPINodeClass, error) {
	var class v1alpha1.ClusterAPINodeClass
	if err := c.Cache.Get(ctx, client.ObjectKey{Name: ref.Name}, &class); err != nil {
		return nil, fmt.Errorf("reading ClusterAPINodeClass %s: %w", ref.Name, err)
	}
	return &class, nil
}

// NodePoolOf returns a claim's NodePool from the cache, or an empty one if it has none. The result must not be changed.
func (c *Client) NodePoolOf(ctx context.Context, claim *karpv1.NodeClaim) *karpv1.NodePool {
	var pool karpv1.NodePool
	key := client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}
	if err := c.Cache.Get(ctx, key, &pool, client.UnsafeDisableDeepCopy); err != nil {
		return &karpv1.NodePool{}
	}
	return &pool
}

// IsBusy reports whether a Node has pods that would have to move if it went. If the pods cannot be read, it says yes.
func (c *Client) IsBusy(ctx context.Context, nodeName string) bool {
	var pods corev1.PodList
	if err := c.Cache.List(ctx, &pods, client.MatchingFields{"spec.nodeName": nodeName}, client.UnsafeDisableDeepCopy); err != nil {
		return true
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return podutils.IsReschedulable(&pod) })
}

// MayHaveReadyNode reports whether a Ready Node has the claim's provider ID. If the Nodes cannot be read, it says yes.
func (c *Client) MayHaveReadyNode(ctx context.Context, claim *karpv1.NodeClaim) bool {
	var nodes corev1.NodeList
	if err := c.Cache.List(ctx, &nodes, client.MatchingFields{"spec.providerID": claim.Status.ProviderID}, client.UnsafeDisableDeepCopy); err != nil {
		return true
	}
	return slices.ContainsFunc(nodes.Items, isReady)
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
