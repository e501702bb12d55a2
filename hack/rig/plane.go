package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Plane is one Kubernetes control plane.
type Plane struct {
	// Config, Client and Kubeconfig give an administrator's access, past any proxy.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string

	processes []*Process
	// cloud is nil unless this is a management cluster.
	cloud *cloud
}

func startPlane(ctx context.Context, name, etcd string) (p *Plane, err error) {
	dir, err := os.MkdirTemp("", name+"-")
	if err != nil {
		return nil, err
	}
	identity, err := NewIdentity()
	if err != nil {
		return nil, err
	}
	certificate, err := os.ReadFile(identity.Cert)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	token, port := rand.Text(), Port()
	args := []string{
		"--etcd-servers=" + etcd, "--etcd-prefix=/" + filepath.Base(dir),
		"--bind-address=127.0.0.1", "--secure-port=" + port, "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + identity.Cert, "--tls-private-key-file=" + identity.Key,
		"--authorization-mode=RBAC", "--service-account-issuer=https://rig.invalid", "--service-cluster-ip-range=10.96.0.0/24",
		"--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false", "--profiling=false",
	}
	for flag, content := range map[string][]byte{
		"service-account-key-file": signingKey, "service-account-signing-key-file": signingKey,
		"token-auth-file": []byte(token + ",admin,admin,system:masters\n"),
	} {
		path := filepath.Join(dir, flag)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--"+flag+"="+path)
	}

	p = &Plane{Config: &rest.Config{
		Host: "https://127.0.0.1:" + port, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}, QPS: -1,
	}}
	if p.Kubeconfig, err = WriteKubeconfig(p.Config); err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(p.Config)
	if err != nil {
		return nil, err
	}
	server, err := p.run(name, "kube-apiserver", args...)
	if err != nil {
		return nil, err
	}
	if err := server.Await(ctx, func(ctx context.Context) error {
		return clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return nil, err
	}
	p.Client, err = client.NewWithWatch(p.Config, client.Options{})
	return p, err
}

// startControllers comes after the CRDs, which the garbage collector is slow to discover. flags are for kube-controller-manager.
func (p *Plane) startControllers(name string, flags ...string) error {
	common := []string{"--kubeconfig=" + p.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	_, err := p.run(name, "kube-controller-manager", append(slices.Concat(common, flags),
		"--controllers=deployment,replicaset,daemonset,disruption,garbagecollector,namespace,nodelifecycle,podgc,taint-eviction-controller",
		"--kube-api-qps=200", "--kube-api-burst=400")...)
	if err == nil {
		_, err = p.run(name, "kube-scheduler", common...)
	}
	return err
}

// roomy has a program spend memory to save processor time, which is what the rig runs out of.
var roomy = []string{"GOGC=400", "GOMEMLIMIT=2GiB"}

func (p *Plane) run(plane, name string, args ...string) (*Process, error) {
	process, err := Run(plane+"-"+name, roomy, Binary(name), args...)
	if err == nil {
		p.processes = append(p.processes, process)
	}
	return process, err
}

// Stop kills the plane's processes.
func (p *Plane) Stop() {
	for _, process := range p.processes {
		process.Kill()
	}
}

// WriteKubeconfig saves config in a file of the run, and returns its path.
func WriteKubeconfig(config *rest.Config) (string, error) {
	file, err := os.CreateTemp("", "kubeconfig-")
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return "", err
	}
	return file.Name(), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: config.BearerToken, Impersonate: config.Impersonate.UserName}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, file.Name())
}

// Expose makes the API server reachable from outside the rig's private network,
// on the host's loopback, and returns a kubeconfig for that. It works once in a run.
func (p *Plane) Expose(ctx context.Context) (kubeconfig string, err error) {
	door, err := net.FileListener(os.NewFile(doorFD, "door"))
	if err != nil {
		return "", fmt.Errorf("taking over the supervisor's listener: %w", err)
	}
	return p.relay(ctx, door)
}
