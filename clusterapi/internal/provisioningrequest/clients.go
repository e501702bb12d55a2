package provisioningrequest

import (
	"cmp"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	nodeclient "k8s.io/client-go/kubernetes/typed/node/v1"
	"k8s.io/client-go/rest"
)

// clients are those for the workload cluster.
type clients struct {
	core      *coreclient.CoreV1Client
	apps      *appsclient.AppsV1Client
	node      *nodeclient.NodeV1Client
	discovery *discovery.DiscoveryClient
	dynamic   dynamic.Interface
}

func newClients(config *rest.Config) (clients, error) {
	config = rest.CopyConfig(config)
	config.QPS = cmp.Or(config.QPS, -1) // client-go's default would take 40 s to label 100 Nodes.
	core, coreErr := coreclient.NewForConfig(config)
	apps, appsErr := appsclient.NewForConfig(config)
	node, nodeErr := nodeclient.NewForConfig(config)
	discoverer, discoveryErr := discovery.NewDiscoveryClientForConfig(config)
	untyped, dynamicErr := dynamic.NewForConfig(config)
	return clients{core, apps, node, discoverer, untyped}, cmp.Or(coreErr, appsErr, nodeErr, discoveryErr, dynamicErr)
}

func (c clients) requests() dynamic.NamespaceableResourceInterface {
	return c.dynamic.Resource(Resource)
}
