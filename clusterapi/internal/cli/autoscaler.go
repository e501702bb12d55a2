package cli

import (
	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler/launcher"
)

func (a *app) autoscalerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "autoscaler [cluster-autoscaler's own flags]",
		Short: "Run cluster-autoscaler with scaletx as its clusterapi provider",
		Long: `Run the stock cluster-autoscaler, found at $SCALETX_STOCK_AUTOSCALER or else at
/cluster-autoscaler-stock. With --cloud-provider=clusterapi or openshift, scaletx
is its provider. With any other, the stock binary runs with its arguments unchanged.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			a.status, err = launcher.Launch(cmd.Context(), args, a.log)
			return err
		},
	}
}
