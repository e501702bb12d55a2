package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// KueueVariable holds the path of a binary of Kueue's controller manager.
const KueueVariable = "SCALETX_KUEUE"

// KueueConfigVariable holds the path of a directory with Kueue's CRDs, its
// webhook configurations, and cluster-autoscaler's CRD for ProvisioningRequests.
const KueueConfigVariable = "SCALETX_KUEUE_CONFIG"

// kueueConfiguration differs from Kueue's defaults only in what it listens on, and in having no leader election.
const kueueConfiguration = `
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: kueue-system
health: {healthProbeBindAddress: %q}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: %d, certDir: %q}
leaderElection: {leaderElect: false}
featureGates: {VisibilityOnDemand: false}
`

// StartKueue runs Kueue and the Job controller in the workload cluster, which must be Separate. It returns when Kueue is ready.
func (c *Cluster) StartKueue(ctx context.Context) (*Process, error) {
	p := c.Workload
	if _, err := p.run(c.Name+"-jobs", "kube-controller-manager", "--kubeconfig="+p.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--controllers=job"); err != nil {
		return nil, err
	}
	webhooks, err := p.installKueue(ctx, os.Getenv(KueueConfigVariable))
	if err != nil {
		return nil, fmt.Errorf("installing Kueue: %w", err)
	}
	health, config := "127.0.0.1:"+Port(), filepath.Join(webhooks.LocalServingCertDir, "kueue.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, kueueConfiguration, health, webhooks.LocalServingPort, webhooks.LocalServingCertDir), 0o600); err != nil {
		return nil, err
	}
	kueue, err := Run(c.Name+"-kueue", roomy, os.Getenv(KueueVariable), "--kubeconfig="+p.Kubeconfig, "--config="+config, "--zap-log-level=2")
	if err != nil {
		return nil, err
	}
	p.processes = append(p.processes, kueue)
	return kueue, kueue.Await(ctx, healthy("http://"+health+"/readyz"))
}

// installKueue applies what a release of Kueue would, apart from its Deployment and its rights.
//
// Kueue has to manage certificates of its own, since it otherwise wants one at a fixed path under /etc. It serves the
// rig's all the same, as nothing mounts its Secret. It leaves our webhook configurations alone, because their names lack its
// prefix, but it does put its CA in its CRDs. So those get only the version that is stored, and nothing is ever converted.
func (p *Plane) installKueue(ctx context.Context, manifests string) (webhooks envtest.WebhookInstallOptions, err error) {
	const namespace = "kueue-system"
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kueue-webhook-server-cert"}}
	if err := p.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, secret); err != nil {
		return webhooks, err
	}
	if webhooks, err = p.installWebhooks(manifests); err != nil {
		return webhooks, err
	}
	all := envtest.CRDInstallOptions{Paths: []string{manifests}, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&all); err != nil {
		return webhooks, err
	}
	requests := envtest.CRDInstallOptions{MaxTime: installTimeout}
	own := envtest.CRDInstallOptions{MaxTime: installTimeout, WebhookOptions: webhooks, Scheme: runtime.NewScheme()}
	for _, crd := range all.CRDs {
		if crd.Spec.Group == provisioningRequest.Group {
			requests.CRDs = append(requests.CRDs, crd)
			continue
		}
		for i, version := range crd.Spec.Versions {
			if version.Storage {
				crd.Spec.Versions = crd.Spec.Versions[i : i+1]
				break
			}
		}
		own.CRDs = append(own.CRDs, crd)
	}
	if len(requests.CRDs) == 0 {
		return webhooks, fmt.Errorf("%s has no CRD for ProvisioningRequests", manifests)
	}
	if _, err := envtest.InstallCRDs(p.Config, requests); err != nil {
		return webhooks, err
	}
	_, err = envtest.InstallCRDs(p.Config, own)
	return webhooks, err
}
