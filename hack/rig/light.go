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
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi")}
	err := client.IgnoreAlreadyExists(in.pool.workload.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: map[string]string{GroupLabel: in.pool.group}},
		Spec:       corev1.NodeSpec{ProviderID: "kubemark://" + key.Name},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
		}},
	}))
	in.needsNode = err != nil
	return err
}
