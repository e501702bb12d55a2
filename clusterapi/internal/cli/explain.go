package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scaletx/scaletx/clusterapi/internal/cli/terminal"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
)

func (a *app) explainCommand() *cobra.Command {
	var c *connection
	cmd := &cobra.Command{
		Use:   "explain machine/NAME",
		Short: "Show why a Machine counts as failed, or why not",
		Long: `Show the errors that scaletx reads of one Machine, the rule that each matches, the
verdict, and how long that has to last. You may also write NAME or node/NAME.

The waits and rules are the defaults, with the group's annotations and the SCALETX_
variables of your shell. A deployed scaletx may have been given others.`,
		Args: cobra.ExactArgs(1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			sess, err := c.openForReading(ctx, "")
			if err != nil {
				return err
			}
			defer sess.close()
			group, m, err := sess.findMachine(args[0])
			if err != nil {
				return err
			}
			diagnosis, found := sess.Diagnose(group.ID, m.Name)
			if !found {
				return fmt.Errorf("the Machine %s has just gone", m.Name)
			}
			printDiagnosis(c.out, &group.Group, &m, &diagnosis, sess.Now())
			return nil
		}),
	}
	c = a.newConnection(cmd)
	cmd.ValidArgsFunction = c.complete(machineNames)
	return cmd
}

func printDiagnosis(out *terminal.Printer, g *engine.Group, m *engine.Machine, d *engine.Diagnosis, now time.Time) {
	row := func(label, text string) { out.Paragraph(fmt.Sprintf("%-10s", label), terminal.Plain, text) }
	row("Machine:", fmt.Sprintf("%s, of %s", m.Name, g.ID))
	row("Provider:", describeProvider(g.Provider))
	for _, source := range d.Sources {
		row("Read:", describeSource(source))
	}
	for i := range d.Exhibits {
		exhibit := &d.Exhibits[i]
		row("Evidence:", fmt.Sprintf("%s %s, %s: %s", exhibit.Kind, exhibit.Name, exhibit.Field, exhibit.Text))
		row("  Rule:", describeBasis(exhibit, len(d.Exhibits) > 1))
	}
	switch {
	case d.Fault.Class != "":
		row("Verdict:", string(d.Fault.Class))
		lasted := "the error has shown for at least " + timeBetween(d.Since, now)
		if !d.Reported.IsZero() {
			lasted = "Events must repeat the error for that long, and have done so for " + timeBetween(d.Since, d.Reported)
		}
		row("Wait:", fmt.Sprintf("%s, %s; %s", d.Wait.Name, *d.Wait.Value, lasted))
	case len(d.Exhibits) > 0:
		row("Verdict:", "none; nothing that it shows is known to be a failure")
	default:
		row("Verdict:", "none; it shows no error")
	}
	row("Outcome:", describeOutcome(m, d, now))
}

func describeSource(s platform.EvidenceSource) string {
	switch {
	case s.Events && s.Missing:
		return "not the Events of " + s.Kind + " " + s.Name + "; grant list and watch on events"
	case s.Events:
		return "the Events of " + s.Kind + " " + s.Name
	case s.Missing:
		return "not " + s.Kind + " " + s.Name + "; it does not exist, or you may not list and watch that kind"
	}
	return s.Kind + " " + s.Name
}

func describeBasis(x *platform.Exhibit, hasRivals bool) (text string) {
	switch x.Basis {
	case errorrules.NoRule:
		text = "none applies"
	case errorrules.ByField:
		text = fmt.Sprintf("%s, as the platform's own fields say", x.Class)
	case errorrules.AsTerminal:
		text = fmt.Sprintf("%s, as no rule matches and the platform calls it terminal", x.Class)
	case errorrules.ByRule:
		quoted := make([]string, len(x.Matched))
		for i, matched := range x.Matched {
			quoted[i] = strconv.Quote(matched)
		}
		text = fmt.Sprintf("%s, by %s, which looks for %s", x.Class, x.Rule, strings.Join(quoted, " with "))
	}
	if x.Caveat.Holds() {
		text += "; " + x.Caveat.String()
	}
	if x.Decides && hasRivals && x.Class != "" {
		text += "; this one decides"
	}
	return text
}

func describeOutcome(m *engine.Machine, d *engine.Diagnosis, now time.Time) string {
	switch {
	case m.Leaving:
		return "It is on its way out."
	case m.Ready:
		return "Its Node is Ready, so no error can make it fail."
	case d.FailsAt.IsZero() && d.Kept.Holds():
		return "It does not count as failed, and is left alone: " + d.Kept.String() + "."
	case d.FailsAt.IsZero():
		return "It does not count as failed, since it may have a Node that runs pods."
	}
	when := fmt.Sprintf("It counts as failed, with the class %s.", d.Failure.Class)
	if d.FailsAt.After(now) {
		when = fmt.Sprintf("Unless it changes, it counts as failed in %s, with the class %s.", timeBetween(now, d.FailsAt), d.Failure.Class)
	}
	switch {
	case m.Transaction != "":
		return when + " The caller of the scale-up " + m.Transaction + " then rolls it back."
	case d.Kept.Holds():
		return when + " It is not replaced: " + d.Kept.String() + "."
	}
	return when + " Recovery then replaces it, once any backoff has ended."
}
