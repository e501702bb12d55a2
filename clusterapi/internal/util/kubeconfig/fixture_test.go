package kubeconfig

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCluster starts a server with a certificate authority of its own. It answers with its name, the path and the credentials that it got.
func newCluster(t *testing.T, name string) *clientcmdapi.Cluster {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	check(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, name, r.URL.Path, r.Header.Get("Authorization")) //nolint:gosec // No browser reads it.
	}))
	server.TLS = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return &clientcmdapi.Cluster{Server: server.URL, CertificateAuthorityData: chain}
}

// laptop is a kubeconfig with the contexts dev, which is current, and prod. Each has a token of its own name.
func laptop(dev, prod *clientcmdapi.Cluster) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"dev": dev.DeepCopy(), "prod": prod.DeepCopy()},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"dev": {Token: "dev"}, "prod": {Token: "prod"}},
		Contexts:       map[string]*clientcmdapi.Context{"dev": {Cluster: "dev", AuthInfo: "dev"}, "prod": {Cluster: "prod", AuthInfo: "prod"}},
		CurrentContext: "dev",
	}
}

func save(t *testing.T, config *clientcmdapi.Config, path string) string {
	t.Helper()
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

func newFile(t *testing.T, config *clientcmdapi.Config) string {
	t.Helper()
	return save(t, config, filepath.Join(t.TempDir(), "config"))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func mustLoad(t *testing.T, path string) *rest.Config {
	t.Helper()
	config, err := Load("--kubeconfig", path)
	check(t, err)
	return config
}

// answers checks what a new client for config gets for /version.
func answers(t *testing.T, config *rest.Config, want string) {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+"/version", nil)
	check(t, err)
	response, err := client.Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	got, err := io.ReadAll(response.Body)
	if check(t, err); string(got) != want+"\n" {
		t.Fatalf("got %q, want %q", got, want)
	}
}
