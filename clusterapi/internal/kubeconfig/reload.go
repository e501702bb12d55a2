package kubeconfig

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"os"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// reloader sends each request with the credentials that a kubeconfig has now.
// Secrets that hold one are renewed as often as every few minutes.
type reloader struct {
	path string

	mu      sync.Mutex
	content []byte
	server  *url.URL
	next    http.RoundTripper
}

// reload keeps what it has if the file is unreadable or half written.
func (r *reloader) reload() error {
	content, err := os.ReadFile(r.path)
	if err != nil || r.next != nil && bytes.Equal(content, r.content) {
		return err
	}
	config, err := load(r.path)
	if err != nil {
		return err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return errors.New("its server is not a URL")
	}
	next, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	if r.next != nil {
		utilnet.CloseIdleConnectionsFor(r.next)
	}
	r.content, r.server, r.next = content, server, next
	return nil
}

func (r *reloader) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	_ = r.reload()
	server, next := r.server, r.next
	r.mu.Unlock()
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host = server.Scheme, server.Host, ""
	if password, set := server.User.Password(); set && request.Header.Get("Authorization") == "" {
		request.SetBasicAuth(server.User.Username(), password)
	}
	return next.RoundTrip(request)
}
