package standalone

import (
	"bytes"
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mountSecret updates dir as the kubelet updates a Secret's volume. Each file is a link through
// "..data", which is switched to a new directory in one step. The old directory is then removed.
func mountSecret(t *testing.T, dir string) (TLSFiles, tls.Certificate) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	check(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	check(t, err)

	data := filepath.Join(dir, "..data")
	old, _ := os.Readlink(data)
	next := t.TempDir()
	for name, content := range map[string][]byte{"tls.crt": chain, "tls.key": key, "ca.crt": chain} {
		check(t, os.WriteFile(filepath.Join(next, name), content, 0o600))
		if old == "" {
			check(t, os.Symlink(filepath.Join(data, name), filepath.Join(dir, name)))
		}
	}
	check(t, os.Symlink(next, data+".next"))
	check(t, os.Rename(data+".next", data))
	check(t, os.RemoveAll(old))
	return TLSFiles{Cert: filepath.Join(dir, "tls.crt"), Key: filepath.Join(dir, "tls.key"), ClientCA: filepath.Join(dir, "ca.crt")}, pair
}

func TestRenewedFilesNeedNoRestart(t *testing.T) {
	dir := t.TempDir()
	files, _ := mountSecret(t, dir)
	server, err := files.watch(t.Context(), logr.Discard())
	check(t, err)
	for range 2 {
		_, renewed := mountSecret(t, dir)
		connection, err := server.GetConfigForClient(nil)
		check(t, err)
		want, err := cert.NewPool(files.ClientCA)
		check(t, err)
		if !connection.ClientCAs.Equal(want) {
			t.Error("the next connection still has the old client CA")
		}
		check(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 25*time.Second, true, func(context.Context) (bool, error) {
			served, err := connection.GetCertificate(nil)
			return err == nil && bytes.Equal(served.Certificate[0], renewed.Certificate[0]), err
		}))
	}
}

func TestBadTLSFileIsNamed(t *testing.T) {
	good, _ := mountSecret(t, t.TempDir())
	other, _ := mountSecret(t, t.TempDir())
	for files, want := range map[TLSFiles]string{
		{Cert: good.Cert, Key: good.Key}:                                 "TLS is always mutual",
		{Cert: good.Cert + ".x", Key: good.Key, ClientCA: good.ClientCA}: "tls.crt.x: no such file",
		{Cert: good.Cert, Key: other.Key, ClientCA: good.ClientCA}:       "private key does not match",
		{Cert: good.Cert, Key: good.Key, ClientCA: good.Key}:             "--tls-client-ca is",
	} {
		if _, err := files.watch(t.Context(), logr.Discard()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
