package kubeconfig

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

func TestOnlyCredentialsAreRenewed(t *testing.T) {
	dev, prod := newCluster(t, "dev"), newCluster(t, "prod")
	// Each case also renews the token of the user dev.
	for name, tc := range map[string]struct {
		edit  func(*clientcmdapi.Config)
		token string
	}{
		"nothing else":            {func(*clientcmdapi.Config) {}, "renewed"},
		"another current context": {func(c *clientcmdapi.Config) { c.CurrentContext = "prod" }, "renewed"},
		"no current context":      {func(c *clientcmdapi.Config) { c.CurrentContext = "" }, "renewed"},
		"a second authority": {func(c *clientcmdapi.Config) {
			c.Clusters["dev"].CertificateAuthorityData = slices.Concat(prod.CertificateAuthorityData, dev.CertificateAuthorityData)
		}, "renewed"},
		"the context is gone":               {func(c *clientcmdapi.Config) { c.CurrentContext = "prod"; delete(c.Contexts, "dev") }, "dev"},
		"the context names another cluster": {func(c *clientcmdapi.Config) { c.Contexts["dev"] = c.Contexts["prod"] }, "dev"},
		"the cluster names another server":  {func(c *clientcmdapi.Config) { c.Clusters["dev"] = prod }, "dev"},
		"another path on the server":        {func(c *clientcmdapi.Config) { c.Clusters["dev"].Server += "/clusters/prod" }, "dev"},
		"another TLS name":                  {func(c *clientcmdapi.Config) { c.Clusters["dev"].TLSServerName = "prod" }, "dev"},
		"another proxy":                     {func(c *clientcmdapi.Config) { c.Clusters["dev"].ProxyURL = prod.Server }, "dev"},
		"another authority": {func(c *clientcmdapi.Config) {
			c.Clusters["dev"].CertificateAuthorityData = prod.CertificateAuthorityData
		}, "dev"},
		"no authority": {func(c *clientcmdapi.Config) {
			c.Clusters["dev"] = &clientcmdapi.Cluster{Server: dev.Server, InsecureSkipTLSVerify: true}
		}, "dev"},
	} {
		t.Run(name, func(t *testing.T) {
			all := laptop(dev, prod)
			path := newFile(t, all)
			config := mustLoad(t, path)
			answers(t, config, "dev /version Bearer dev")
			all.AuthInfos["dev"].Token = "renewed"
			tc.edit(all)
			save(t, all, path)
			answers(t, config, "dev /version Bearer "+tc.token)

			all = laptop(dev, prod)
			all.AuthInfos["dev"].Token = "put-right"
			save(t, all, path)
			answers(t, config, "dev /version Bearer put-right")
		})
	}
}

func TestIgnoredChangeIsLoggedOnceWithoutItsSecrets(t *testing.T) {
	var log strings.Builder
	klog.SetLoggerWithOptions(funcr.New(func(_, line string) { log.WriteString(line + "\n") }, funcr.Options{}), klog.ContextualLogger(true))
	t.Cleanup(klog.ClearLogger)
	dev := newCluster(t, "dev")
	all := laptop(dev, dev)
	path := newFile(t, all)
	config := mustLoad(t, path)

	write(t, path, "users: [{name: dev, user: {token: *s3cret}}]")
	answers(t, config, "dev /version Bearer dev")
	answers(t, config, "dev /version Bearer dev")
	all.Clusters["dev"].Server = strings.Replace(dev.Server, "//", "//admin:s3cret@", 1) + "/other"
	save(t, all, path)
	answers(t, config, "dev /version Bearer dev")
	if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "names another server") || strings.Contains(text, "s3cret") {
		t.Errorf("got the log:\n%s", text)
	}
}

// A Secret may hold a kubeconfig together with the files that it names.
func TestFilesBesideTheKubeconfigAreRenewedOnlyForItsCluster(t *testing.T) {
	dev, prod, dir := newCluster(t, "dev"), newCluster(t, "prod"), t.TempDir()
	mount := func(server string, authority []byte, token string) string {
		all := laptop(&clientcmdapi.Cluster{Server: server, CertificateAuthority: "ca.pem"}, prod)
		all.AuthInfos["dev"] = &clientcmdapi.AuthInfo{TokenFile: "token"}
		write(t, filepath.Join(dir, "ca.pem"), string(authority))
		write(t, filepath.Join(dir, "token"), token+"\n")
		return save(t, all, filepath.Join(dir, "config"))
	}
	config := mustLoad(t, mount(dev.Server, dev.CertificateAuthorityData, "first"))
	mount(prod.Server, prod.CertificateAuthorityData, "prod")
	answers(t, config, "dev /version Bearer first")
	mount(dev.Server, dev.CertificateAuthorityData, "second")
	answers(t, config, "dev /version Bearer second")
	mount(dev.Server, dev.CertificateAuthorityData, "third")
	answers(t, config, "dev /version Bearer third")
	mount(dev.Server, dev.CertificateAuthorityData, "")
	answers(t, config, "dev /version Bearer third")
	mount(dev.Server, prod.CertificateAuthorityData, "prod")
	answers(t, config, "dev /version Bearer third")
}
