package rig

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// addLightNode makes the Node of an instance that has no kubelet to do so.
func (c *cloud) addLightNode(ctx context.Context, key types.NamespacedName) error {
	c.mu.Lock()
	in := c.instances[key]
	c.mu.Unlock()
	if !in.needsNode {
		return nil
	}
	node := lightNode(key.Name, in.pool.group, "kubemark://"+key.Name)
	if in.pool.takesPods {
		room := resource.MustParse("110")
		node.Status.Capacity[corev1.ResourcePods], node.Status.Allocatable[corev1.ResourcePods] = room, room
	}
	err := client.IgnoreAlreadyExists(in.pool.workload.Create(ctx, node))
	in.needsNode = err != nil
	return err
}

func lightNode(name, group, providerID string) *corev1.Node {
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{GroupLabel: group}},
		Spec:       corev1.NodeSpec{ProviderID: providerID},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
		}},
	}
}
