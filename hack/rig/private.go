package rig

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
)

// PrivateCluster has a management cluster that nothing else uses, so its API server may be stopped.
type PrivateCluster struct {
	*Cluster
	server *Process
}

// NewPrivateCluster is [Rig.NewClusterOn] with a control plane of its own. Its cloud runs until ctx ends.
func (r *Rig) NewPrivateCluster(ctx context.Context, prefix string, platform Platform) (*PrivateCluster, error) {
	if platform == ClusterAPI {
		return nil, fmt.Errorf("a private cluster runs %s or %s", Kubermatic, OpenShift)
	}
	plane, err := startPlatform(ctx, platform, r.etcd)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", platform, err)
	}
	c := &PrivateCluster{
		Cluster: &Cluster{Name: prefix + "-" + rand.String(4), Management: plane, Workload: plane, Platform: platform},
		server:  plane.processes[0], // Every other process needs it, so it is the first.
	}
	return c, plane.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}})
}

// KillAPIServer is kill -9 of the API server. What it has stored stays in etcd.
func (c *PrivateCluster) KillAPIServer() { c.server.Kill() }

// StartAPIServer runs a killed API server again, at the same address, until it is ready.
func (c *PrivateCluster) StartAPIServer(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(c.Management.Config)
	if err != nil {
		return err
	}
	server, err := c.Management.run(c.Name, "kube-apiserver", c.server.cmd.Args[1:]...)
	if err != nil {
		return err
	}
	c.server = server
	return server.Await(ctx, func(ctx context.Context) error {
		return clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// Close ends the cluster's instances and its control plane.
func (c *PrivateCluster) Close() {
	c.Management.cloud.closeNamespace(c.Name)
	c.Management.Stop()
}
