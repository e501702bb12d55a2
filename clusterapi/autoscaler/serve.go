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
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/stats"

	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// Endpoint is where [Serve] listens.
type Endpoint struct {
	// Address is unix:///PATH or HOST:PORT.
	Address string
	// Cert, Key and ClientCA are the files for mutual TLS. Give all or none.
	Cert, Key, ClientCA string
	// Metrics, if it is set, is the HOST:PORT for metrics and health.
	Metrics string
}

// Serve is the provider for a stock cluster-autoscaler that runs by itself, until
// ctx ends. args holds those of that program's flags that bear on the provider.
//
// It leads from a client's first call until that client's connection closes,
// which it does when the client loses its lease and exits. It then starts afresh.
func Serve(ctx context.Context, at Endpoint, args []string, log logr.Logger) error {
	network, address, options, err := at.resolve()
	if err != nil {
		return err
	}
	config, err := configure(split(args))
	if err != nil {
		return err
	}
	metrics := monitor.New()
	config.Log, config.Reported = log, metrics.Count
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := metrics.Serve(ctx, at.Metrics); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := serveTerm(ctx, config, metrics, network, address, options); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func serveTerm(ctx context.Context, config nodegroup.Config, metrics *monitor.Monitor, network, address string, options []grpc.ServerOption) error {
	term, end := context.WithCancel(ctx)
	defer end()
	engine, err := nodegroup.New(term, config)
	if err != nil {
		return err
	}
	defer func() { end(); engine.Wait() }()
	if err := engine.Start(term); err != nil {
		return err
	}
	if network == "unix" {
		removeStaleSocket(term, address)
	}
	listener, err := new(net.ListenConfig).Listen(term, network, address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	server := NewServer(term, engine, append([]grpc.ServerOption{grpc.StatsHandler(&clients{gone: end})}, options...)...)
	defer context.AfterFunc(term, server.Stop)()
	metrics.Watch(engine)
	defer metrics.Watch(nil)
	config.Log.Info("Serving, and writing nothing until the first call", "address", address)
	if err := server.Serve(listener); term.Err() == nil {
		return fmt.Errorf("serving on %s: %w", address, err)
	}
	return nil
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

func (e Endpoint) resolve() (network, address string, options []grpc.ServerOption, err error) {
	secure := e.Cert+e.Key+e.ClientCA != ""
	if secure {
		if _, err := e.tlsConfig(); err != nil {
			return "", "", nil, err
		}
		// The files are read for each connection, so that renewed ones take effect.
		options = append(options, grpc.Creds(credentials.NewTLS(&tls.Config{
			MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return e.tlsConfig() },
		})))
	}
	if path, ok := strings.CutPrefix(e.Address, "unix://"); ok && strings.HasPrefix(path, "/") {
		return "unix", path, options, nil
	}
	host, _, err := net.SplitHostPort(e.Address)
	if err != nil || host == "unix" {
		return "", "", nil, fmt.Errorf("--address is %q: write unix:///PATH or HOST:PORT", e.Address)
	}
	if !secure && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "", "", nil, fmt.Errorf("--address is %q: whoever reaches it could delete nodes; use a loopback address or a unix socket, or set --tls-cert, --tls-key and --tls-client-ca", e.Address)
	}
	return "tcp", e.Address, options, nil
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

// clients calls gone when the last connection that has made a call closes. A probe makes none.
type clients struct {
	gone    func()
	callers atomic.Int32
}

type calledKey struct{}

func (*clients) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, calledKey{}, new(atomic.Bool))
}

func (c *clients) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	if called, ok := ctx.Value(calledKey{}).(*atomic.Bool); ok && !called.Swap(true) {
		c.callers.Add(1)
	}
	return ctx
}

func (c *clients) HandleConn(ctx context.Context, s stats.ConnStats) {
	called, ok := ctx.Value(calledKey{}).(*atomic.Bool)
	if _, ended := s.(*stats.ConnEnd); ended && ok && called.Load() && c.callers.Add(-1) == 0 {
		c.gone()
	}
}

func (*clients) HandleRPC(context.Context, stats.RPCStats) {}
