package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/internal/cli/terminal"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// checker prints findings, and counts them.
type checker struct {
	*connection
	problems, warnings int
}

func (a *app) checkCommand() *cobra.Command {
	var c checker
	cmd := &cobra.Command{
		Use:   "check [GROUP]",
		Short: "Find missing rights and badly set up groups, and give the fix",
		Long: `Look for missing rights, bad annotations, groups that cannot scale from zero, and
other owners of replicas. It exits with 1 on a problem; a warning is not one.
It also names each infrastructure provider, and says whether its errors are known.

The rights are yours. For those of a deployed scaletx, add
--as=system:serviceaccount:NAMESPACE:NAME.

` + groupHelp,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(c.run),
	}
	c.connection = a.newConnection(cmd).withSelectorFlags(cmd)
	cmd.ValidArgsFunction = c.complete(groupNames)
	return cmd
}

const findingIndent = "         "

// problem prints a finding that makes the command fail.
func (c *checker) problem(text string) {
	c.problems++
	c.out.Hanging(c.out.Paint(terminal.Red, "problem")+": ", findingIndent, terminal.Plain, text)
}

func (c *checker) warning(text string) {
	c.warnings++
	c.out.Hanging(c.out.Paint(terminal.Yellow, "warning")+": ", findingIndent, terminal.Plain, text)
}

func (c *checker) run(ctx context.Context, args []string) error {
	config, err := c.engineConfig(optionalArg(args))
	if err != nil {
		return err
	}
	eng, err := engine.New(ctx, config)
	if err != nil {
		return err
	}
	// Without the right to read the groups, the engine does not start, and the missing rights are all that can be said.
	sess, startErr := openSession(ctx, config)
	if startErr == nil {
		defer sess.close()
		eng = sess.Engine
	}
	nodes := platform.Right{Resource: schema.GroupResource{Resource: "nodes"}, Verbs: []string{"list", "watch"}, Without: "Nothing can be scaled"}
	err = errors.Join(c.rights(ctx, config.Management, config.Selectors[0].Namespace, eng.Rights()...), c.rights(ctx, config.Workload, "", nodes))
	if err != nil || startErr != nil {
		return errors.Join(startErr, err)
	}
	groups, err := sess.findGroups(args)
	if err != nil {
		return err
	}
	c.printProviders(groups)
	for _, s := range groups {
		c.checkGroup(s)
	}
	if err := c.rights(ctx, config.Workload, "", deviceRights(groups)...); err != nil {
		return err
	}
	if len(groups) == 0 {
		c.warning("there are no groups " + sess.where() + "; choose one with -n, or all with -A")
	}
	summary := fmt.Sprintf("%s and %s in %s", plural(c.problems, "problem"), plural(c.warnings, "warning"), plural(len(groups), "group"))
	if c.problems > 0 {
		return errors.New("found " + summary)
	}
	c.out.Line(terminal.Green, summary)
	return nil
}

// deviceRights lists what the groups that declare DRA devices need in the workload cluster.
func deviceRights(groups []engine.Status) (rights []platform.Right) {
	declared := func(karpenter bool) bool {
		return slices.ContainsFunc(groups, func(s engine.Status) bool { return s.Template.Devices.Count > 0 && s.Settings.Karpenter == karpenter })
	}
	if declared(false) {
		rights = append(rights, platform.Right{
			Resource: resourcev1.Resource("resourceslices"), Verbs: []string{"list", "create", "delete"}, Optional: true,
			Without: "Under cluster-autoscaler, a pod with a ResourceClaim cannot wake a group that is at zero",
		})
	}
	if declared(true) {
		for _, right := range platform.DeviceSchedulingRights() {
			right.Without = "Under Karpenter, a pod with a ResourceClaim gets no node"
			rights = append(rights, right)
		}
	}
	return rights
}

func (c *checker) rights(ctx context.Context, config *rest.Config, namespace string, rights ...platform.Right) error {
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := authorization.NewForConfig(config)
	if err != nil {
		return err
	}
	where := "in a ClusterRole"
	if namespace != "" {
		where = "in the namespace " + namespace
	}
	for _, right := range rights {
		missing, err := right.Missing(ctx, client, namespace)
		if err != nil {
			return fmt.Errorf("asking %s about rights: %w", config.Host, err)
		}
		if len(missing) > 0 {
			report := c.problem
			if right.Optional {
				report = c.warning
			}
			report(fmt.Sprintf("%s; grant %s on %s %s", right.Without, strings.Join(missing, ", "), right.Resource, where))
		}
	}
	return nil
}

// checkGroup prints what is wrong with how one group is set up.
func (c *checker) checkGroup(s engine.Status) {
	id := s.ID.String()
	for _, problem := range s.Problems {
		c.problem(id + ": " + problem)
	}
	if s.Settings.Karpenter && s.ID.Kind == machineapi.MachinePool {
		c.problem(id + ": Karpenter cannot use a MachinePool; take the label " + wellknown.MemberLabel + " off this one, and offer it a MachineDeployment")
	}
	// A group that is already at zero has this among its Problems.
	if autoscaled(s.Settings) && s.Template.Capacity == nil && s.Replicas > 0 && s.Settings.Min == 0 {
		c.warning(id + ": it cannot scale from zero until scaletx has run beside one of its Nodes: " + nodetemplate.NoCapacity)
	}
	i := slices.IndexFunc(s.Machines, func(m engine.Machine) bool { return m.NotRemovable.Holds() && !m.InstanceOnly && !m.Leaving })
	if i >= 0 && !s.Rollout.Holds() {
		c.warning(fmt.Sprintf("%s: Machine %s cannot be removed now: %s", id, s.Machines[i].Name, s.Machines[i].NotRemovable))
	}
	if s.Paused.Holds() {
		c.warning(id + ": nothing is scaled or recovered until the pause ends: " + s.Paused.String())
	}
}
