package standalone

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// TLSFiles names the PEM files for mutual TLS. Give all or none.
type TLSFiles struct {
	Cert, Key, ClientCA string
}

// watch returns a server's TLS configuration, which takes up renewed files until ctx ends.
func (f TLSFiles) watch(ctx context.Context, log logr.Logger) (*tls.Config, error) {
	if f.Cert == "" || f.Key == "" || f.ClientCA == "" {
		return nil, errors.New("TLS is always mutual: set all of --tls-cert, --tls-key and --tls-client-ca")
	}
	watcher, err := certwatcher.New(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert is %q and --tls-key is %q: %w; name the PEM files of a certificate and its key", f.Cert, f.Key, err)
	}
	if _, err := f.readClientCA(); err != nil {
		return nil, err
	}
	go func() {
		if err := watcher.Start(ctx); err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot watch --tls-cert and --tls-key, so a renewed certificate will need a restart")
		}
	}()

	// certwatcher knows only a certificate and its key, so the client CA is read for each connection.
	forClient := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		authorities, err := f.readClientCA()
		if err != nil {
			return nil, err
		}
		return &tls.Config{
			MinVersion:     tls.VersionTLS12,
			NextProtos:     []string{"h2"},
			GetCertificate: watcher.GetCertificate,
			ClientCAs:      authorities,
			ClientAuth:     tls.RequireAndVerifyClientCert,
		}, nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: forClient}, nil
}

func (f TLSFiles) readClientCA() (*x509.CertPool, error) {
	authorities := x509.NewCertPool()
	pem, err := os.ReadFile(f.ClientCA)
	if err != nil || !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--tls-client-ca is %q: no certificate can be read from it; name a PEM file", f.ClientCA)
	}
	return authorities, nil
}
