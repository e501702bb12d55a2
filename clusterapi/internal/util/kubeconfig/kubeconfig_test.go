package kubeconfig

import (
	"path/filepath"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestListIsMergedAndAFlagWinsOverIt(t *testing.T) {
	all := laptop(newCluster(t, "dev"), newCluster(t, "prod"))
	last := newFile(t, all)
	first := newFile(t, &clientcmdapi.Config{CurrentContext: "prod"})
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", strings.Join([]string{first, first + ".absent", last}, string(filepath.ListSeparator)))
	config := mustLoad(t, "")
	answers(t, config, "prod /version Bearer prod")
	answers(t, mustLoad(t, last), "dev /version Bearer dev")

	all.AuthInfos["prod"].Token = "renewed"
	save(t, all, last)
	answers(t, config, "prod /version Bearer renewed")
}

func TestEntriesMeanWhatTheyDoToKubectl(t *testing.T) {
	server := newCluster(t, "dev")
	const credential = `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"from-plugin"}}` //nolint:gosec // It is made up.
	// The payload of this token says that it expires in 2286.
	const idToken = "e30.eyJleHAiOjk5OTk5OTk5OTl9.e30" //nolint:gosec // It is made up.
	for name, tc := range map[string]struct {
		edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)
		want string
	}{
		"relative paths": {func(c *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			c.CertificateAuthority, c.CertificateAuthorityData, u.TokenFile = "ca.pem", nil, "token"
		}, "dev /version Bearer from-file"},
		"path prefix": {func(c *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			c.Server, u.Token = c.Server+"/k8s/clusters/c-1", "a"
		}, "dev /k8s/clusters/c-1/version Bearer a"},
		"password in the URL": {func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.Server = strings.Replace(c.Server, "//", "//a:b@", 1)
		}, "dev /version Basic YTpi"},
		"exec plugin": {func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.Exec = &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", Command: "echo", Args: []string{credential}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			}
		}, "dev /version Bearer from-plugin"},
		"auth provider": {func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{"idp-issuer-url": server.Server, "client-id": "a", "id-token": idToken}}
		}, "dev /version Bearer " + idToken},
	} {
		t.Run(name, func(t *testing.T) {
			all, dir := laptop(server, server), t.TempDir()
			write(t, filepath.Join(dir, "ca.pem"), string(server.CertificateAuthorityData))
			write(t, filepath.Join(dir, "token"), "from-file")
			all.AuthInfos["dev"].Token = ""
			tc.edit(all.Clusters["dev"], all.AuthInfos["dev"])
			answers(t, mustLoad(t, save(t, all, filepath.Join(dir, "config"))), tc.want)
		})
	}
}

func TestErrorsNameTheSourceAndTheCause(t *testing.T) {
	dir, empty := t.TempDir(), newFile(t, clientcmdapi.NewConfig())
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", empty)
	for path, want := range map[string]string{
		"":              `KUBECONFIG is "` + empty + `": it has no current context`,
		empty:           `--kubeconfig is "` + empty + `": it has no current context`,
		dir:             "is a directory",
		dir + "/absent": "no such file",
	} {
		if _, err := Load("--kubeconfig", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
