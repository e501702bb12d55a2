package standalone

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// Endpoint is where [Serve] listens. Whoever can call it can delete nodes, so
// a socket admits only this user, and TCP only a client with a certificate.
type Endpoint struct {
	// Address is unix:///PATH or HOST:PORT. If it is empty, it is the socket $TMPDIR/scaletx-UID/grpc.sock.
	Address string
	// TLS is required for HOST:PORT.
	TLS TLSFiles
	// Metrics, if it is set, is the HOST:PORT for metrics and health. Health is one for health alone.
	Metrics, Health string
}

// serverOptions checks the endpoint, and returns what the gRPC server needs for it. The options work until ctx ends.
func (e Endpoint) serverOptions(ctx context.Context, log logr.Logger) ([]grpc.ServerOption, error) {
	usesTLS := e.TLS != TLSFiles{}
	usesTCP := e.Address != "" && !strings.HasPrefix(e.Address, "unix:///")
	if usesTCP {
		host, _, err := net.SplitHostPort(e.Address)
		if err != nil || host == "unix" {
			return nil, fmt.Errorf("--address is %q: write unix:///PATH or HOST:PORT", e.Address)
		}
		if !usesTLS {
			return nil, fmt.Errorf("--address is %q: whoever reaches a TCP port could delete nodes, on loopback too; use unix:///PATH, or set --tls-cert, --tls-key and --tls-client-ca", e.Address)
		}
	}
	if !usesTLS {
		return nil, nil
	}
	config, err := e.TLS.watch(ctx, log)
	if err != nil {
		return nil, err
	}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(config))}, nil
}

func (e Endpoint) listen(ctx context.Context) (net.Listener, error) {
	if path, isSocket := strings.CutPrefix(e.Address, "unix://"); isSocket {
		return listenPrivately(ctx, path)
	}
	if e.Address != "" {
		return new(net.ListenConfig).Listen(ctx, "tcp", e.Address)
	}
	path, err := defaultSocket()
	if err != nil {
		return nil, err
	}
	return listenPrivately(ctx, path)
}
