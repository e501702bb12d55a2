// Package cli is the scaletx command.
package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2/textlogger"

	"github.com/scaletx/scaletx/clusterapi/autoscaler"
)

// Run runs the command line argv, whose first word is the program's name, and
// returns the exit status.
func Run(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	status := 0
	log := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(stderr))).WithName("scaletx")
	root := &cobra.Command{
		Use:           "scaletx",
		Short:         "Transactional node scaling and recovery for Cluster API, Kubermatic and OpenShift",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(recoverCommand(log), serveCommand(log), &cobra.Command{
		Use:   "autoscaler [cluster-autoscaler's own flags]",
		Short: "Run cluster-autoscaler with scaletx as its clusterapi provider",
		Long: `Run the stock cluster-autoscaler, found at $SCALETX_STOCK_AUTOSCALER or else at
/cluster-autoscaler-stock. With --cloud-provider=clusterapi, scaletx is its provider.
With any other provider, the stock binary runs with its arguments unchanged.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			status, err = autoscaler.Launch(cmd.Context(), args, log)
			return err
		},
	})

	args := argv[1:]
	if filepath.Base(argv[0]) == "cluster-autoscaler" {
		args = append([]string{"autoscaler"}, args...)
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(stderr, "scaletx:", err)
		return 1
	}
	return status
}
