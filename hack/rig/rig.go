package rig

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

//go:embed crds.yaml
var providerCRDs []byte

// Rig is a management cluster with Cluster API and a cloud. It lasts until the program ends, or Management is stopped.
type Rig struct {
	Management *Plane

	etcd string
	// others starts the management cluster of another platform, on first use.
	others map[Platform]func() (*Plane, error)
	// wholeKubermatic and openStackProvider likewise start the real providers for OpenStack.
	wholeKubermatic   func() (*Plane, error)
	openStackProvider func() error
}

// setGlobals runs only once, since a test may start a second rig while the clients of the first are reading these.
var setGlobals = sync.OnceFunc(func() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	utilruntime.Must(clusterv1.AddToScheme(scheme.Scheme))
	v1alpha1.AddToScheme(scheme.Scheme)
})

// Start brings up the management cluster. The cloud runs until ctx ends.
func Start(ctx context.Context) (*Rig, error) {
	if os.Getenv(envDir) == "" {
		return nil, errors.New("rig.Enter must come before rig.Start")
	}
	setGlobals()

	r := &Rig{etcd: "http://127.0.0.1:" + Port()}
	peer := "http://127.0.0.1:" + Port()
	etcd, err := Run("etcd", nil, Binary("etcd"), "--data-dir="+filepath.Join(os.TempDir(), "etcd-"+Port()), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+r.etcd, "--advertise-client-urls="+r.etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return nil, err
	}
	if r.Management, err = startPlane(ctx, "management", r.etcd); err != nil {
		return nil, err
	}
	r.Management.processes = append(r.Management.processes, etcd)
	if err := r.startClusterAPI(ctx); err != nil {
		return nil, fmt.Errorf("starting Cluster API: %w", err)
	}
	if err := r.Management.startControllers("management"); err != nil {
		return nil, err
	}
	r.others = map[Platform]func() (*Plane, error){}
	for _, platform := range []Platform{Kubermatic, OpenShift} {
		r.others[platform] = sync.OnceValues(func() (*Plane, error) { return startPlatform(ctx, platform, r.etcd) })
	}
	r.wholeKubermatic = sync.OnceValues(func() (*Plane, error) { return startWholeKubermatic(ctx, r.etcd) })
	r.openStackProvider = sync.OnceValue(func() error { return r.startOpenStackProvider(ctx) })
	r.Management.cloud, err = startCloud(ctx, r.Management.Config)
	return r, err
}

func (r *Rig) startClusterAPI(ctx context.Context) error {
	config := Binary("cluster-api-config")
	webhooks, err := r.Management.installWebhooks(filepath.Join(config, "webhook", "manifests.yaml"))
	if err != nil {
		return err
	}
	// With the webhook options, each of these CRDs gets the conversion webhook that serves v1beta1.
	_, err = envtest.InstallCRDs(r.Management.Config, envtest.CRDInstallOptions{
		Paths: []string{filepath.Join(config, "crd", "bases")}, ErrorIfPathMissing: true, WebhookOptions: webhooks, Scheme: runtime.NewScheme(), MaxTime: installTimeout,
	})
	if err != nil {
		return err
	}
	if err := r.Management.installCRDs(providerCRDs); err != nil {
		return err
	}
	health := "127.0.0.1:" + Port()
	manager, err := r.Management.run("management", "cluster-api", "--kubeconfig="+r.Management.Kubeconfig,
		fmt.Sprint("--webhook-port=", webhooks.LocalServingPort), "--webhook-cert-dir="+webhooks.LocalServingCertDir,
		"--health-addr="+health, "--diagnostics-address=0", "--kube-api-qps=200", "--kube-api-burst=400", "--feature-gates=ClusterTopology=true")
	if err != nil {
		return err
	}
	return manager.Await(ctx, healthy("http://"+health+"/readyz"))
}

const installTimeout = 2 * time.Minute

// installWebhooks applies the webhook configurations that a file or a directory has, and points them at a free port on loopback.
// The result has that port, and a certificate for the program that is to serve it.
func (p *Plane) installWebhooks(manifests string) (envtest.WebhookInstallOptions, error) {
	webhooks := envtest.WebhookInstallOptions{Paths: []string{manifests}, LocalServingHost: "127.0.0.1", IgnoreSchemeConvertible: true}
	if _, err := fmt.Sscan(Port(), &webhooks.LocalServingPort); err != nil {
		return webhooks, err
	}
	err := webhooks.Install(p.Config)
	return webhooks, err
}

func (p *Plane) installCRDs(manifests []byte) error {
	dir, err := os.MkdirTemp("", "crds-")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "crds.yaml"), manifests, 0o600); err != nil {
		return err
	}
	_, err = envtest.InstallCRDs(p.Config, envtest.CRDInstallOptions{Paths: []string{dir}, MaxTime: installTimeout})
	return err
}

func healthy(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Fetch(ctx, url)
		return err
	}
}

// Fetch returns the body of a successful GET.
func Fetch(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", url, response.Status)
	}
	return string(body), err
}
