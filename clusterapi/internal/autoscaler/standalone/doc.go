// Package standalone is "scaletx serve": the externalgrpc provider as a process of its own, for a
// stock cluster-autoscaler ("the core") that something else has started.
//
//   - serve.go has [Serve], which runs one engine for each period in which a core is connected.
//   - clients.go notices when the core has gone.
//   - endpoint.go checks the address and listens on it, with socket.go for Unix sockets and tls.go for mutual TLS.
package standalone
