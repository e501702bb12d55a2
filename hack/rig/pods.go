package rig

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var app = metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app", Labels: map[string]string{"app": "app"}}

// SetPods keeps this many pods in the workload cluster. Each needs a node to itself.
func (c *Cluster) SetPods(ctx context.Context, count int32) error {
	deployment := &appsv1.Deployment{ObjectMeta: *app.DeepCopy(), Spec: appsv1.DeploymentSpec{
		Replicas: &count, Selector: &metav1.LabelSelector{MatchLabels: app.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app.Labels}, Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: ptr.To[int64](0),
			Containers: []corev1.Container{{
				Name: "app", Image: "app.invalid/app",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}},
			}},
		}},
	}}
	if err := c.Workload.Client.Create(ctx, deployment); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return c.Workload.Patch(ctx, &appsv1.Deployment{ObjectMeta: *app.DeepCopy()}, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count))
}

// Pods is where the pods of SetPods are.
type Pods struct {
	Pending int
	// Running holds the node of each running pod.
	Running []string
}

// Pods reads the pods of SetPods.
func (c *Cluster) Pods(ctx context.Context) (Pods, error) {
	var list corev1.PodList
	err := c.Workload.Client.List(ctx, &list, client.InNamespace(app.Namespace), client.MatchingLabels(app.Labels))
	var pods Pods
	for _, pod := range list.Items {
		if pod.Status.Phase == corev1.PodRunning {
			pods.Running = append(pods.Running, pod.Spec.NodeName)
		} else {
			pods.Pending++
		}
	}
	return pods, err
}
