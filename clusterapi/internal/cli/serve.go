package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler/coreflags"
	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler/standalone"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
)

const (
	metricsUsage = "The HOST:PORT for /metrics, /healthz and /readyz. By default $" + monitor.AddressVariable + ", or none."
	healthUsage  = "A HOST:PORT for /healthz and /readyz alone. By default none."
)

func serveCommand(log logr.Logger) *cobra.Command {
	var at standalone.Endpoint
	var coreFlags *coreflags.CommandLine
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve an unchanged cluster-autoscaler as its externalgrpc provider",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return standalone.Serve(ctx, at, coreFlags, log)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&at.Address, "address", "", "Where to listen: unix:///PATH, or HOST:PORT with mutual TLS. By default the socket $TMPDIR/scaletx-UID/grpc.sock.")
	flags.StringVar(&at.TLS.Cert, "tls-cert", "", "The server's certificate.")
	flags.StringVar(&at.TLS.Key, "tls-key", "", "Its key.")
	flags.StringVar(&at.TLS.ClientCA, "tls-client-ca", "", "The CA of the clients that may call.")
	flags.StringVar(&at.Metrics, "metrics-address", "", metricsUsage)
	flags.StringVar(&at.Health, "health-address", "", healthUsage)
	coreFlags = coreflags.AddTo(flags)
	return cmd
}
