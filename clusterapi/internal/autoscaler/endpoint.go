package autoscaler

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// Endpoint is where [Serve] listens. Whoever can call it can delete nodes, so
// a socket admits only this user, and TCP only a client with a certificate.
type Endpoint struct {
	// Address is unix:///PATH or HOST:PORT. If it is empty, it is the socket $TMPDIR/scaletx-UID/grpc.sock.
	Address string
	// Cert, Key and ClientCA are the files for mutual TLS. Give all or none.
	Cert, Key, ClientCA string
	// Metrics, if it is set, is the HOST:PORT for metrics and health. Health is one for health alone.
	Metrics, Health string
}

// options checks the endpoint, and returns what the gRPC server needs for it.
func (e Endpoint) options() ([]grpc.ServerOption, error) {
	secure := e.Cert+e.Key+e.ClientCA != ""
	if e.Address != "" && !strings.HasPrefix(e.Address, "unix:///") {
		if host, _, err := net.SplitHostPort(e.Address); err != nil || host == "unix" {
			return nil, fmt.Errorf("--address is %q: write unix:///PATH or HOST:PORT", e.Address)
		}
		if !secure {
			return nil, fmt.Errorf("--address is %q: whoever reaches a TCP port could delete nodes, on loopback too; use unix:///PATH, or set --tls-cert, --tls-key and --tls-client-ca", e.Address)
		}
	}
	if !secure {
		return nil, nil
	}
	if _, err := e.tlsConfig(); err != nil {
		return nil, err
	}
	// The files are read for each connection, so that renewed ones take effect.
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return e.tlsConfig() },
	}))}, nil
}

func (e Endpoint) tlsConfig() (*tls.Config, error) {
	if e.Cert == "" || e.Key == "" || e.ClientCA == "" {
		return nil, errors.New("TLS is always mutual: set all of --tls-cert, --tls-key and --tls-client-ca")
	}
	pair, err := tls.LoadX509KeyPair(e.Cert, e.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert is %q and --tls-key is %q: %w; name the PEM files of a certificate and its key", e.Cert, e.Key, err)
	}
	authorities := x509.NewCertPool()
	if pem, err := os.ReadFile(e.ClientCA); err != nil || !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--tls-client-ca is %q: no certificate can be read from it; name a PEM file", e.ClientCA)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2"},
		Certificates: []tls.Certificate{pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

func (e Endpoint) listen(ctx context.Context) (listener net.Listener, err error) {
	switch path, named := strings.CutPrefix(e.Address, "unix://"); {
	case named:
		listener, err = listenPrivately(ctx, path)
	case e.Address != "":
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", e.Address)
	default:
		if path, err = defaultSocket(); err == nil {
			listener, err = listenPrivately(ctx, path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set --address to another place", err)
	}
	return listener, nil
}

// defaultSocket has a fixed path, since cluster-autoscaler's config must name it. Another user could
// have made its directory first, and could then put a socket of their own in the place of ours.
func defaultSocket() (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("scaletx-", os.Geteuid()))
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("there is no place for the default socket: %w", err)
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("the default socket goes in %s, which is not a directory that only this user can enter", dir)
	}
	return filepath.Join(dir, "grpc.sock"), nil
}

// listenPrivately sets the socket's mode through the umask. With a chmod afterwards, another
// user could connect in between, and keep that connection.
func listenPrivately(ctx context.Context, path string) (net.Listener, error) {
	removeStaleSocket(ctx, path)
	defer syscall.Umask(syscall.Umask(0o077))
	return new(net.ListenConfig).Listen(ctx, "unix", path)
}

// removeStaleSocket clears what a killed process left, and nothing else.
func removeStaleSocket(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = conn.Close()
		return
	}
	_ = os.Remove(path)
}
