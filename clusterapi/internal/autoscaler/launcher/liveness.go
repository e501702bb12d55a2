package launcher

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

const (
	// defaultAddress is where the core serves its metrics and its liveness probe, unless --address says otherwise.
	defaultAddress = ":8085"
	// startupLimit is how long the core allows itself to start, by default.
	startupLimit = 20 * time.Minute
)

// answerLiveness answers the core's liveness probe at address until stop is called.
//
// The core opens that port before it does anything slow, and the official chart's probe counts on that. We start the core
// only once our caches are full, which in a large management cluster can take longer than the probe's 30 seconds.
func answerLiveness(ctx context.Context, address string, log logr.Logger) (stop func()) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		log.Info("The liveness probe gets no answer until cluster-autoscaler has started", "cause", err.Error())
		return func() {}
	}
	starting, cancel := context.WithTimeout(ctx, startupLimit)
	mux := http.NewServeMux()
	mux.HandleFunc("/health-check", func(w http.ResponseWriter, _ *http.Request) {
		if starting.Err() != nil {
			http.Error(w, "scaletx has not filled its caches", http.StatusInternalServerError)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // It ends when the server is closed.
	}()
	return func() {
		_ = server.Close()
		<-done
		cancel()
	}
}
