package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// errInterrupted ends a command with the status that a shell gives to Ctrl-C.
var errInterrupted = errors.New("interrupted")

// interruptible gives a command a context that the first Ctrl-C ends. The second kills the process.
func interruptible(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		context.AfterFunc(ctx, func() {
			// A terminal that closes may send SIGHUP twice, and the second must not kill us in the middle of a rollback.
			signal.Ignore(syscall.SIGHUP)
			stop()
		})
		// A reader that leaves, such as head, must not end a transaction half way.
		signal.Ignore(syscall.SIGPIPE)
		err := run(ctx, args)
		if ctx.Err() != nil && err != nil && !errors.Is(err, errInterrupted) {
			return fmt.Errorf("%w: %w", errInterrupted, err)
		}
		return err
	}
}
