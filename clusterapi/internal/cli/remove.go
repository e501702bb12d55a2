package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

type removeFlags struct {
	*connection
	dryRun bool
}

func (a *app) removeCommand() *cobra.Command {
	var f removeFlags
	cmd := &cobra.Command{
		Use:   "remove NODE|MACHINE",
		Short: "Remove one Machine and its replica, in a transaction",
		Long: `Remove this Machine, and lower its group's replicas by one. The platform drains
its Node. A failure or Ctrl-C before the decrement leaves all as it was.

Write NAME, node/NAME or machine/NAME.`,
		Args: cobra.ExactArgs(1),
		RunE: interruptible(f.run),
	}
	f.connection = a.connection(cmd)
	cmd.ValidArgsFunction = f.complete(machineNames)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, dryRunUsage)
	return cmd
}

func (f *removeFlags) run(ctx context.Context, args []string) error {
	p, err := f.act(ctx, "", f.dryRun)
	if err != nil {
		return err
	}
	defer p.close()
	s, m, err := p.machine(args[0])
	if err == nil {
		err = refuseKarpenter(s)
	}
	switch {
	case err != nil:
		return err
	case m.InstanceOnly:
		return fmt.Errorf(`the provider of %s chooses which instance goes, so %s cannot be named; use "%s scale"`, s.ID, args[0], f.name)
	case m.Transaction != "":
		return fmt.Errorf("%s belongs to the open scale-up %s, whose caller rolls it back if it does not join", m.Name, m.Transaction)
	case m.Leaving:
		p.say(s.ID, plain, m.Name+" is already on its way out")
		if len(s.Transactions) > 0 {
			p.say(s.ID, plain, newReport(s, f.name, p.Now()).NextStep)
		}
		return nil
	}
	return p.shrink(ctx, s, 0, []engine.Machine{m}, f.dryRun)
}

// shrink gives up the vacancies first, since one of them could absorb the decrement for a Machine.
func (p *progress) shrink(ctx context.Context, s engine.Status, vacancies int32, machines []engine.Machine, dryRun bool) error {
	var victims []planner.Victim
	var names []string
	target := s.Size - vacancies
	for _, m := range machines {
		victims, names, target = append(victims, planner.Victim{Name: m.Name, UID: m.UID}), append(names, m.Name), target-1
	}
	unnamed := len(machines) > 0 && machines[0].InstanceOnly
	if unnamed {
		names = []string{count(len(machines), "instance") + " of the pool's own choice, which nothing has drained"}
	}
	if vacancies > 0 {
		names = append(names, count(vacancies, "replica")+" with no Machine")
	}
	waits, err := p.Try(s.ID, -vacancies, victims...)
	if err == nil && s.NodesElsewhere && slices.ContainsFunc(machines, func(m engine.Machine) bool { return m.Ready }) {
		err = fmt.Errorf("the Nodes of %s are in another cluster, and a removal has to see them; give --workload-kubeconfig or --workload-context", s.ID)
	}
	if err != nil || dryRun {
		return p.dryRun(s.ID, fmt.Sprintf("would go from %d to %s, removing %s", s.Size, count(target, "replica"), some(names)), waits, err)
	}

	p.say(s.ID, plain, "removing "+some(names))
	stop := p.follow(ctx, s.ID, "finishing what can no longer be undone, and dropping the rest")
	if vacancies > 0 {
		if err = p.Withdraw(ctx, s.ID, vacancies, false); err == nil {
			err = p.finish(ctx, s.ID)
		}
	}
	if err == nil && len(victims) > 0 {
		err = p.Shrink(ctx, s.ID, victims...)
	}
	if !errors.Is(err, engine.ErrOwed) {
		err = errors.Join(overtaken(err), p.finish(ctx, s.ID))
	}
	stop()
	after := p.outcome(s.ID)
	if err == nil && !unnamed {
		err = p.harm(s.ID)
	}
	if err == nil && vacancies > 0 && after.Size > target {
		err = fmt.Errorf("%s has %s, and not %d: a Machine was made meanwhile; run the command again", s.ID, count(after.Size, "replica"), target)
	}
	return err
}
