package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

type scaleFlags struct {
	*connection
	replicas int32
	dryRun   bool
	waits    planner.Policy
}

const dryRunUsage = "Say what would be done, and write nothing."

func (a *app) scaleCommand() *cobra.Command {
	var f scaleFlags
	cmd := &cobra.Command{
		Use:   "scale GROUP --replicas N",
		Short: "Change a group's size, in a transaction",
		Long: `Change a group's size, and wait for the result. A replica that fails is rolled
back, and Ctrl-C rolls back all that have not joined. To shrink, it takes the
replicas that are not working first, and then the newest. The platform drains
their Nodes.

` + groupHelp,
		Args: cobra.ExactArgs(1),
		RunE: interruptible(f.run),
	}
	f.connection = a.connection(cmd)
	cmd.ValidArgsFunction = f.complete(groupNames)
	cmd.Flags().Int32Var(&f.replicas, "replicas", 0, "The size that the group should have.")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, dryRunUsage)
	cmd.Flags().DurationVar(&f.waits.JoinTimeout, "join-timeout", 0, "How long a new replica has to become a Node, unless the group's annotation says. By default 15m.")
	_ = cmd.MarkFlagRequired("replicas")
	return cmd
}

func (f *scaleFlags) run(ctx context.Context, args []string) error {
	if f.replicas < 0 {
		return fmt.Errorf("--replicas is %d: write 0 or more", f.replicas)
	}
	if d := f.waits.JoinTimeout; d != 0 && d < planner.MinWait {
		return fmt.Errorf("--join-timeout is %s: write a duration of %s or more", d, planner.MinWait)
	}
	p, err := f.act(ctx, args[0], f.dryRun, func(config *engine.Config) {
		config.Waits, config.Target = config.Waits.Override(f.waits), &f.replicas
	})
	if err != nil {
		return err
	}
	defer p.close()
	s, err := p.group(args[0])
	if err == nil {
		err = cmp.Or(refuseKarpenter(s), f.refuseBusy(s))
	}
	switch {
	case err != nil:
		return err
	case f.replicas == s.Size:
		p.say(s.ID, plain, "it already has "+count(s.Size, "replica"))
		return nil
	case f.replicas > s.Size:
		return p.grow(ctx, s, f.replicas, f.dryRun)
	case f.replicas < s.Settings.Min:
		return fmt.Errorf("%s: %w: %d is under the minimum of %d", s.ID, txn.ErrBounds, f.replicas, s.Settings.Min)
	}
	vacancies, victims := choose(s, s.Size-f.replicas)
	return p.shrink(ctx, s, vacancies, victims, f.dryRun)
}

// refuseBusy keeps a size from being worked out from one that is about to change. Only scale-ups add up.
func (f *scaleFlags) refuseBusy(s engine.Status) error {
	for _, t := range s.Transactions {
		if t.Kind != engine.ScaleUp || t.Count > 0 && f.replicas < s.Size {
			return fmt.Errorf(`%s has a %s by %s open; try again when "%s status %[1]s" shows that it has closed`, s.ID, transactionNouns[t.Kind], t.Caller, f.name)
		}
	}
	return nil
}

// overtaken explains the refusal of a request that was within bounds a moment ago.
func overtaken(err error) error {
	if errors.Is(err, txn.ErrBounds) {
		return fmt.Errorf("the group has changed meanwhile, and this would no longer give the size that you asked for (%w)", err)
	}
	return err
}

// refuseKarpenter keeps a count from changing that must agree with NodeClaims.
func refuseKarpenter(s engine.Status) error {
	if s.Settings.Karpenter || slices.ContainsFunc(s.Machines, func(m engine.Machine) bool { return m.Claim != "" || m.ClaimedByPreviousProvider }) {
		return fmt.Errorf(`%s is managed by Karpenter, as it or a Machine has the label %s; its size follows the pods, and "kubectl delete nodeclaim NAME" drains and removes one node`,
			s.ID, wellknown.MemberLabel)
	}
	return nil
}

// choose picks what is worth least: vacancies, Machines that have failed, that have not joined, that are not Ready, and then the newest.
func choose(s engine.Status, n int32) (vacancies int32, victims []engine.Machine) {
	for range s.Vacancies {
		vacancies = min(vacancies+1, n)
	}
	worth := func(m engine.Machine) (worth int) {
		for _, holds := range []bool{m.NotRemovable.Holds(), m.Failure.Class == "", m.Joined, m.Ready} {
			if worth *= 2; holds {
				worth++
			}
		}
		return worth
	}
	victims = slices.DeleteFunc(slices.Clone(s.Machines), func(m engine.Machine) bool { return m.Leaving })
	slices.SortStableFunc(victims, func(a, b engine.Machine) int { return cmp.Or(worth(a)-worth(b), b.Created.Compare(a.Created)) })
	return vacancies, victims[:min(len(victims), int(n-vacancies))]
}

func (p *progress) grow(ctx context.Context, s engine.Status, target int32, dryRun bool) error {
	waits, err := p.Try(s.ID, target-s.Size)
	if errors.Is(err, txn.ErrBackoff) {
		err = fmt.Errorf(`%w; if you have mended that, run "%s retry %s"`, err, p.app.name, s.ID)
	}
	if err != nil || dryRun {
		return p.dryRun(s.ID, fmt.Sprintf("would go from %d to %s", s.Size, count(target, "replica")), waits, err)
	}

	stop := p.follow(ctx, s.ID, "rolling back what has not joined")
	transaction, err := p.Grow(ctx, s.ID, target-s.Size)
	if err == nil {
		if err = p.advise(s.ID, p.Await(ctx, s.ID)); ctx.Err() != nil {
			// After an error the rollback goes on, and finish says how it ends.
			_ = p.RollBack(ctx, s.ID, transaction)
			err = errInterrupted
		}
	}
	if !errors.Is(err, engine.ErrOwed) {
		err = errors.Join(overtaken(err), p.finish(ctx, s.ID))
	}
	stop()
	after := p.outcome(s.ID)
	if err = cmp.Or(err, p.harm(s.ID)); err != nil {
		return err
	}
	n, undone := p.noted(s.ID, txn.ScaleUpFailed, txn.Superseded, txn.RolledBack)
	switch {
	case n.Reason == txn.RolledBack && after.Backoff.Attempts > 0:
		n.Message = after.Backoff.Failure.Error()
	case !undone && after.Size >= target:
		return nil
	case !undone:
		n.Message = "another caller has removed some meanwhile"
	}
	return fmt.Errorf("%s has %s, and not %d: %s", s.ID, count(after.Size, "replica"), target, n.Message)
}

// dryRun returns the refusal, or else says what would be done.
func (p *progress) dryRun(id machineapi.ID, plan, waits string, refusal error) error {
	if refusal != nil {
		return refusal
	}
	if waits != "" {
		plan += ", but would first have to wait: " + waits
	}
	p.say(id, plain, plan+" (dry run)")
	return nil
}

// outcome says how the group stands at the end.
func (p *progress) outcome(id machineapi.ID) engine.Status {
	s, found := p.Status(id)
	if found {
		r := newReport(s, p.app.name, p.Now())
		p.say(id, bold, fmt.Sprintf("now %s: %s", count(s.Replicas, "replica"), r.counts()))
	}
	return s
}
