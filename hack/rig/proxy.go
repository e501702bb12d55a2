package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

// Proxy stands between a client and an API server. It logs every request, and
// can refuse, delay, or apply and then fail any of them.
type Proxy struct {
	// Config and Kubeconfig lead through the proxy.
	Config     *rest.Config
	Kubeconfig string

	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu     sync.Mutex
	log    []*Request
	faults []*Fault
}

// Request is one request to the API server.
type Request struct {
	Verb, APIGroup, Resource, Subresource, Namespace, Name string
	Body                                                   []byte
	DryRun                                                 bool
	// Selector is the label selector of a list or a watch.
	Selector string
	// Status is what the API server answered. It is zero if it has not, or was never asked.
	Status int
}

// IsWrite reports whether the request could change something.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// Applied reports whether the API server carried the request out.
func (r Request) Applied() bool { return r.Status >= 200 && r.Status < 300 }

// Fault is what to do to the requests that match. Its fields combine.
type Fault struct {
	Match func(Request) bool
	// Times is how many requests it hits, or all of them if zero.
	Times int

	// Delay and Hold keep a request back, for a time and until the channel closes.
	// It then goes on even if its client has left, as one stuck in a queue would.
	Delay time.Duration
	Hold  <-chan struct{}
	// Refuse answers with this status, and does not pass the request on.
	Refuse int
	// Answer answers in the place of the API server.
	Answer http.HandlerFunc
	// LoseReply passes the request on and, if it is applied, answers with a timeout.
	// Requests that the API server turns down do not count toward Times.
	LoseReply bool
	// BeforeReply passes the request on and, if it is applied, runs while the client still waits
	// for the reply. As with LoseReply, only such requests count toward Times.
	BeforeReply func()

	proxy *Proxy
	hits  int
	off   bool
}

// NewProxy starts a proxy for the plane. Its client acts as user, or as an administrator if that is empty.
func (p *Plane) NewProxy(user string) (*Proxy, error) {
	target, err := url.Parse(p.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(p.Config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	proxy := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	proxy.server = httptest.NewUnstartedServer(http.HandlerFunc(proxy.serve))
	proxy.server.EnableHTTP2, proxy.server.Config.ErrorLog = true, quiet
	proxy.server.StartTLS()
	proxy.Config = &rest.Config{
		Host: proxy.server.URL, BearerToken: p.Config.BearerToken, Impersonate: rest.ImpersonationConfig{UserName: user},
		TLSClientConfig: rest.TLSClientConfig{CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.server.Certificate().Raw})},
	}
	proxy.Kubeconfig, err = WriteKubeconfig(proxy.Config)
	return proxy, err
}

// Close drops the proxy's connections and takes no more.
func (p *Proxy) Close() {
	_ = p.server.Listener.Close()
	p.server.CloseClientConnections()
}

// Cut drops the proxy's connections, which ends every watch. Clients may connect again.
func (p *Proxy) Cut() { p.server.CloseClientConnections() }

// Inject adds a fault. The first one that matches a request applies.
func (p *Proxy) Inject(f Fault) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.proxy = p
	p.faults = append(p.faults, &f)
	return &f
}

// Hits returns how many requests the fault has hit.
func (f *Fault) Hits() int {
	f.proxy.mu.Lock()
	defer f.proxy.mu.Unlock()
	return f.hits
}

// Stop ends the fault.
func (f *Fault) Stop() {
	f.proxy.mu.Lock()
	defer f.proxy.mu.Unlock()
	f.off = true
}

// Requests returns the requests that match, in their order of arrival.
func (p *Proxy) Requests(match func(Request) bool) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []Request
	for _, r := range p.log {
		if match(*r) {
			found = append(found, *r)
		}
	}
	return found
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (p *Proxy) serve(w http.ResponseWriter, in *http.Request) {
	info, err := requestParser.NewRequestInfo(in)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(in.Body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	in.Body = io.NopCloser(bytes.NewReader(body))
	r := &Request{Verb: info.Verb, APIGroup: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name, Body: body}
	r.Selector = in.URL.Query().Get("labelSelector")
	r.DryRun = in.URL.Query().Has("dryRun") || r.Verb == "delete" && bytes.Contains(body, []byte(`"dryRun"`))
	fault := p.admit(r)

	if fault.Delay > 0 || fault.Hold != nil || r.IsWrite() {
		// Given a context that can never end, ReverseProxy would watch the client's connection instead.
		ctx, cancel := context.WithCancel(context.WithoutCancel(in.Context()))
		defer cancel()
		in = in.WithContext(ctx)
	}
	time.Sleep(fault.Delay) //nolint:forbidigo // The delay is the fault.
	if fault.Hold != nil {
		<-fault.Hold
	}
	if fault.Refuse != 0 {
		refuse(w, r, fault.Refuse)
		return
	}
	if fault.Answer != nil {
		fault.Answer(w, in)
		return
	}
	forward := *p.forward
	forward.ModifyResponse = func(response *http.Response) error {
		p.mu.Lock()
		r.Status = response.StatusCode
		if !r.Applied() && (fault.LoseReply || fault.BeforeReply != nil) {
			fault.hits--
		}
		p.mu.Unlock()
		if r.Applied() && fault.BeforeReply != nil {
			fault.BeforeReply()
		}
		if r.Applied() && fault.LoseReply {
			return context.DeadlineExceeded
		}
		return nil
	}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { refuse(w, r, http.StatusGatewayTimeout) }
	forward.ServeHTTP(w, in)
}

// admit logs a request and returns the fault that hits it, or an empty one.
func (p *Proxy) admit(r *Request) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, r)
	for _, f := range p.faults {
		if !f.off && (f.Times == 0 || f.hits < f.Times) && f.Match(*r) {
			f.hits++
			return f
		}
	}
	return &Fault{}
}

func refuse(w http.ResponseWriter, r *Request, code int) {
	status := apierrors.NewGenericServerResponse(code, r.Verb, schema.GroupResource{Resource: r.Resource}, r.Name, "injected by the rig", 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) //nolint:errchkjson // The client may have left.
}
