package rig

import (
	"context"
	"io"
	"net"
	"strings"

	"k8s.io/client-go/rest"
)

// relay passes the listener's connections on to the API server, and returns a kubeconfig that leads through it.
// When ctx ends, it closes the listener and every connection.
func (p *Plane) relay(ctx context.Context, listener net.Listener) (kubeconfig string, err error) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(ctx, outer, strings.TrimPrefix(p.Config.Host, "https://"))
		}
	}()
	config := rest.CopyConfig(p.Config)
	config.Host = "https://" + listener.Addr().String()
	return WriteKubeconfig(config)
}

func forward(ctx context.Context, outer net.Conn, address string) {
	defer func() { _ = outer.Close() }()
	defer context.AfterFunc(ctx, func() { _ = outer.Close() })()
	inner, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(inner, outer)
		_ = inner.Close()
	}()
	_, _ = io.Copy(outer, inner)
}
