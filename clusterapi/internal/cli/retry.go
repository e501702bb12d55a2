package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/cli/terminal"
)

func (a *app) retryCommand() *cobra.Command {
	var c *connection
	cmd := &cobra.Command{
		Use:   "retry GROUP",
		Short: "End a group's backoff, once you have mended the cause",
		Long: `End a group's backoff, as when its quota has just been raised. The scaletx that
runs for it then takes scale-ups again, and replaces a failed Machine at once.
cluster-autoscaler also keeps a backoff of its own, which this does not end.

` + groupHelp,
		Args: cobra.ExactArgs(1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			config, err := c.engineConfig(args[0])
			if err != nil {
				return err
			}
			w, err := c.openForWriting(ctx, config)
			if err != nil {
				return err
			}
			defer w.close()
			s, err := w.findGroup(args[0])
			if err != nil {
				return err
			}
			ended, err := w.Retry(ctx, s.ID)
			if err == nil && !ended {
				w.print(s.ID, terminal.Plain, "it is not backing off")
			}
			return err
		}),
	}
	c = a.newConnection(cmd)
	cmd.ValidArgsFunction = c.complete(groupNames)
	return cmd
}
