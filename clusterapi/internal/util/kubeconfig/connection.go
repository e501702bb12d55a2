package kubeconfig

import (
	"bytes"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// connection is what one reading of the kubeconfig gave for the context in use.
type connection struct {
	// entries is a kubeconfig with only that context, its cluster and its user.
	entries *clientcmdapi.Config
	// files are the certificates, the key and the token that the entries name. Any may be "".
	files  []string
	server *url.URL
	// authorities is empty if the context relies on the system's own, or on none.
	authorities []*x509.Certificate
	transport   http.RoundTripper
}

func connect(config *rest.Config, entries *clientcmdapi.Config) (*connection, error) {
	c := &connection{entries: entries, files: []string{config.CAFile, config.CertFile, config.KeyFile, config.BearerTokenFile}}
	// The transport gets the content of these files, and not their paths. Given the paths, client-go would read the files again
	// by itself. If someone had filled their Secret with another cluster's credentials, it would send those to our cluster.
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, errors.New("a certificate or key that it names cannot be read")
	}
	if token, err := os.ReadFile(config.BearerTokenFile); err == nil {
		config.BearerToken = strings.TrimSpace(string(token))
		if config.BearerToken == "" {
			return nil, errors.New("its tokenFile is empty")
		}
	}
	config.CAFile, config.CertFile, config.KeyFile, config.BearerTokenFile = "", "", "", ""

	var err error
	if c.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, errors.New("its server is not a URL")
	}
	c.authorities, _ = cert.ParseCertsPEM(config.CAData) // The transport refuses data that has no certificate.
	c.transport, err = rest.TransportFor(config)
	return c, err
}

// sameCluster returns an error unless next leads where c does. The URL alone does not show that:
// clusters behind a tunnel, a proxy or a gateway that routes by TLS name often share one.
func (c *connection) sameCluster(next *connection) error {
	if c.route() != next.route() {
		return errors.New("the context now names another server; restart to use that one")
	}
	// While a cluster rotates its certificate authority, its kubeconfig has both the old one and the new one.
	shared := slices.ContainsFunc(c.authorities, func(a *x509.Certificate) bool {
		return slices.ContainsFunc(next.authorities, func(b *x509.Certificate) bool {
			return bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo)
		})
	})
	if !shared && len(c.authorities)+len(next.authorities) > 0 {
		return errors.New("the context now has another certificate authority, so it may name another cluster; restart to use that one")
	}
	return nil
}

// route is all that decides which server a request reaches.
type route struct{ server, tlsName, proxy string }

func (c *connection) route() route {
	// The entries have at most one cluster.
	for _, cluster := range c.entries.Clusters {
		return route{server: Public(c.server.String()), tlsName: cluster.TLSServerName, proxy: Public(cluster.ProxyURL)}
	}
	return route{}
}
