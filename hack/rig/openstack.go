package rig

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/hack/rig/openstack"
)

// groupMetadata is the key in a server's metadata that holds the name of its group.
const groupMetadata = "group"

// NewClusterOnOpenStack makes a cluster whose name starts with prefix, and a fake OpenStack project for it alone.
// The Machines of its groups are run by the platform's real OpenStack provider, so [GroupSpec.Cloud] has no effect on them.
//
// Kubermatic needs [EverythingForTheSoak]. Cluster API needs [OpenStackProviderVariable] and [OpenStackConfigVariable].
func (r *Rig) NewClusterOnOpenStack(ctx context.Context, prefix string, platform Platform) (c *Cluster, project *openstack.Cloud, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+Port())
	if err != nil {
		return nil, nil, err
	}
	keystone := "http://" + listener.Addr().String() + openstack.IdentityPath
	switch platform {
	case ClusterAPI:
		c, err = r.newClusterAPIOnOpenStack(ctx, prefix, keystone)
	case Kubermatic:
		c, err = r.newKubermaticOnOpenStack(ctx, prefix, keystone)
	default:
		err = fmt.Errorf("the rig has no OpenStack provider for %s", platform)
	}
	if err != nil {
		_ = listener.Close()
		return nil, nil, err
	}
	project = openstack.New(serverKubelets{c})
	// A provider goes on asking about a cluster that was closed, so the project lasts as long as the run.
	go func() { _ = (&http.Server{Handler: project, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	return c, project, nil
}

// serverKubelets gives each server of a cluster's project a hollow kubelet.
type serverKubelets struct{ cluster *Cluster }

func (k serverKubelets) Start(server openstack.Server) error {
	cloud, namespace := k.cluster.Management.cloud, k.cluster.Name
	cloud.mu.Lock()
	defer cloud.mu.Unlock()
	p := cloud.pools[types.NamespacedName{Namespace: namespace, Name: server.Metadata[groupMetadata]}]
	if p == nil {
		return fmt.Errorf("server %s belongs to no group: its metadata is %v", server.Name, server.Metadata)
	}
	if p.closed {
		return nil
	}
	// A hollow kubelet would register with a provider ID of its own kind, but it takes over a Node that exists.
	err := p.workload.Create(context.Background(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: server.Name, Labels: map[string]string{GroupLabel: p.group}},
		Spec:       corev1.NodeSpec{ProviderID: server.ProviderID()},
	})
	if err != nil {
		return err
	}
	kubelet, err := Run("kubelet-"+server.Name, roomy, Binary("kubemark"), append([]string{"--name=" + server.Name, "--kubelet-port=" + Port()}, p.kubeletArgs...)...)
	cloud.instances[types.NamespacedName{Namespace: namespace, Name: server.Name}] = &instance{pool: p, kubelet: kubelet}
	return err
}

func (k serverKubelets) Stop(server openstack.Server) {
	k.cluster.Management.cloud.terminate(types.NamespacedName{Namespace: k.cluster.Name, Name: server.Name})
}
