package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

type cleanFlags struct {
	*connection
	dryRun, settings, force bool
}

func (a *app) cleanCommand() *cobra.Command {
	var f cleanFlags
	cmd := &cobra.Command{
		Use:   "clean [GROUP]",
		Short: "Settle open transactions, and take scaletx's annotations off",
		Long: `Make groups ready to be left, or clear up after a process that died. A group for
which a scaletx is running is refused. To find those, it puts a label on each
group for a few seconds, which a running scaletx takes off.

Replicas that an open scale-up still waits for are rolled back. A scale-down is
finished if it has lowered replicas, and dropped if not. Then what scaletx has
written comes off the groups, their MachineSets and their Machines.

` + groupHelp,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.connection = a.connection(cmd).several(cmd)
	cmd.ValidArgsFunction = f.complete(groupNames)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "Say what would be done, and write nothing but the label that looks for a running scaletx.")
	cmd.Flags().BoolVar(&f.force, "force", false, "Do not look for a running scaletx. If there is one, its open scale-ups are rolled back.")
	cmd.Flags().BoolVar(&f.settings, "settings", false, "Also take off the scaletx.dev/ annotations that you have set, and print their values.")
	return cmd
}

func (f *cleanFlags) run(ctx context.Context, args []string) error {
	var workload *rest.Config
	p, err := f.act(ctx, first(args), f.dryRun, func(config *engine.Config) { workload = config.Workload })
	if err != nil {
		return err
	}
	defer p.close()
	groups, err := p.groups(args)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		f.out.line(plain, "There are no groups "+p.where()+".")
	}
	var found presence
	if !f.force {
		found = findPresence(ctx, p.Engine, workload, groups)
	}
	// A group that cannot be cleaned holds up no other.
	var failures []error
	for _, s := range groups {
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err := f.clean(ctx, p, s, found); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (f *cleanFlags) clean(ctx context.Context, p *progress, before engine.Status, found presence) error {
	// The groups ahead of this one may have taken minutes.
	s, exists := p.Status(before.ID)
	if !exists {
		return nil
	}
	traces, err := p.Traces(ctx, s.ID)
	if err != nil {
		return err
	}
	var kept []string
	traces = slices.DeleteFunc(traces, func(t platform.Trace) bool {
		if t.Setting && !f.settings {
			kept = append(kept, t.Key)
		}
		return t.Setting && !f.settings
	})
	if !f.force {
		if err := found.refusal(before, s, len(traces) > 0, f.name, p.Now()); err != nil {
			return err
		}
	}
	if err := p.Cleanable(s.ID); err != nil && len(traces) > 0 {
		return err
	}
	settle, took := "settling", "took"
	if f.dryRun {
		settle, took = "would settle", "would take"
	}
	for _, t := range s.Transactions {
		p.say(s.ID, plain, fmt.Sprintf("%s the %s of %d by %s (%s)", settle, transactionNouns[t.Kind], t.Count, t.Caller, t.ID))
	}
	if !f.dryRun && len(traces) > 0 {
		traces, err = p.Clean(ctx, s.ID, f.settings)
		err = errors.Join(err, p.harm(s.ID))
	}
	for _, t := range traces {
		if t.Setting {
			t.Key += fmt.Sprintf("=%q", t.Value)
		}
		p.say(s.ID, plain, fmt.Sprintf("%s %s off %s %s", took, t.Key, t.Kind, t.Name))
	}
	switch {
	case err != nil:
	case len(kept) > 0:
		p.say(s.ID, plain, "your settings stay, unless you add --settings: "+some(slices.Compact(slices.Sorted(slices.Values(kept)))))
	case !f.dryRun || len(traces) == 0:
		p.say(s.ID, green, "clean")
	}
	return err
}
