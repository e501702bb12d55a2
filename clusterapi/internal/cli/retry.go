package cli

import (
	"context"

	"github.com/spf13/cobra"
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
			p, err := c.act(ctx, args[0], false)
			if err != nil {
				return err
			}
			defer p.close()
			s, err := p.group(args[0])
			if err != nil {
				return err
			}
			ended, err := p.Retry(ctx, s.ID)
			if err == nil && !ended {
				p.say(s.ID, plain, "it is not backing off")
			}
			return err
		}),
	}
	c = a.connection(cmd)
	cmd.ValidArgsFunction = c.complete(groupNames)
	return cmd
}
