package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// Identity is the files of a self-signed certificate for a client or a server on loopback. It is its own CA.
type Identity struct{ Cert, Key string }

// NewIdentity makes an Identity that lasts a day.
func NewIdentity() (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = rand.Text()
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	dir, dirErr := os.MkdirTemp("", "identity-")
	if err := errors.Join(certErr, keyErr, dirErr); err != nil {
		return Identity{}, err
	}
	id := Identity{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	return id, errors.Join(os.WriteFile(id.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600), os.WriteFile(id.Key, keyPEM, 0o600))
}
