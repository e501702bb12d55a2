package rig

import (
	"context"
	"fmt"
	"net"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/hack/rig/openstack"
)

// kubermaticPrograms are Kubermatic's own commands, as pinned in hack/kubermatic. They link the SDK of every cloud.
var kubermaticPrograms = []target{
	{"machine-controller", "k8c.io/machine-controller/cmd/machine-controller", [2]string{"k8c.io/machine-controller/cmd/machine-controller", "../../examples"}},
	{name: "machine-controller-webhook", pkg: "k8c.io/machine-controller/cmd/webhook"},
}

// bootstrapNamespace is where Kubermatic's controller looks for the user data of a server.
const bootstrapNamespace = "cloud-init-settings"

// startWholeKubermatic starts a management cluster with Kubermatic's own controller and webhook.
func startWholeKubermatic(ctx context.Context, etcd string) (*Plane, error) {
	const name = "whole-kubermatic"
	manifests := filepath.Join(Binary("machine-controller-config"), "machine-controller.yaml")
	p, err := startPlane(ctx, name, etcd)
	if err != nil {
		return nil, err
	}
	// This cloud only keeps the kubelets. It runs no controller, since there are no HollowMachines.
	p.cloud = &cloud{pools: map[types.NamespacedName]*pool{}, instances: map[types.NamespacedName]*instance{}}
	if _, err := envtest.InstallCRDs(p.Config, envtest.CRDInstallOptions{Paths: []string{manifests}, ErrorIfPathMissing: true, MaxTime: installTimeout}); err != nil {
		return nil, err
	}
	webhooks, err := p.installWebhooks(manifests)
	if err != nil {
		return nil, err
	}
	if err := p.startControllers(name); err != nil {
		return nil, err
	}
	kubeconfig, err := p.asServiceAccount(ctx, name)
	if err != nil {
		return nil, err
	}
	common := []string{"-kubeconfig=" + kubeconfig, "-node-external-cloud-provider", "-log-format=console"}
	address := fmt.Sprint("127.0.0.1:", webhooks.LocalServingPort)
	webhook, err := p.run(name, "machine-controller-webhook", append(common, "-listen-address="+address,
		"-tls-cert-path="+filepath.Join(webhooks.LocalServingCertDir, "tls.crt"), "-tls-key-path="+filepath.Join(webhooks.LocalServingCertDir, "tls.key"))...)
	if err != nil {
		return nil, err
	}
	if err := webhook.Await(ctx, Listening("tcp", address)); err != nil {
		return nil, err
	}
	health := "127.0.0.1:" + Port()
	controller, err := p.run(name, "machine-controller", append(common,
		"-health-probe-address="+health, "-metrics-address=0", "-enable-leader-election=false", "-worker-count=5")...)
	if err != nil {
		return nil, err
	}
	if err := controller.Await(ctx, healthy("http://"+health+"/readyz")); err != nil {
		return nil, err
	}
	return p, p.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: bootstrapNamespace}})
}

// Listening returns a check that passes once an address accepts connections. The file of a Unix socket appears a moment before that.
func Listening(network, address string) func(context.Context) error {
	return func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return err
		}
		return connection.Close()
	}
}

func (r *Rig) newKubermaticOnOpenStack(ctx context.Context, prefix, keystone string) (*Cluster, error) {
	plane, err := r.wholeKubermatic()
	if err != nil {
		return nil, fmt.Errorf("starting Kubermatic's controller: %w", err)
	}
	c := &Cluster{Name: prefix + "-" + rand.String(4), Management: plane, Workload: plane, Platform: Kubermatic}
	c.createGroup = func(ctx context.Context, group client.Object, spec GroupSpec) error {
		var fields map[string]any
		err := yaml.Unmarshal(fmt.Appendf(nil, kubermaticGroup, spec.Replicas, GroupLabel, spec.Name, keystone, groupMetadata), &fields)
		if err != nil {
			return err
		}
		group.(*unstructured.Unstructured).Object["spec"] = fields
		return plane.Create(ctx, bootstrapSecret(group), group)
	}
	return c, plane.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}})
}

// bootstrapSecret is what operating-system-manager would write for the first revision of a MachineDeployment.
// The controller launches no server for a later revision, so these groups cannot be rolled out.
func bootstrapSecret(group client.Object) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: bootstrapNamespace, Name: group.GetName() + "-" + group.GetNamespace() + "-bootstrap-config",
			Annotations: map[string]string{"k8c.io/machine-deployment-revision": "1"},
		},
		StringData: map[string]string{"cloud-config": "#cloud-config\n"},
	}
}

const kubermaticGroup = `
replicas: %[1]d
selector: {matchLabels: {%[2]s: %[3]s}}
template:
  metadata: {labels: {%[2]s: %[3]s}}
  spec:
    versions: {kubelet: 1.36.0}
    providerSpec:
      value:
        operatingSystem: ubuntu
        operatingSystemSpec: {}
        cloudProvider: openstack
        cloudProviderSpec:
          identityEndpoint: %[4]s
          applicationCredentialID: rig
          applicationCredentialSecret: rig
          tags: {%[5]s: %[3]s}
          rootDiskSizeGB: 50
          region: ` + openstack.Region + `
          availabilityZone: ` + openstack.Zone + `
          flavor: ` + openstack.Flavor + `
          image: ` + openstack.Image + `
          network: ` + openstack.Network + `
          subnet: ` + openstack.Subnet + `
          securityGroups: [` + openstack.SecurityGroup + `]`
