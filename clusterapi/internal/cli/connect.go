package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/scaletx/scaletx/clusterapi/internal/autoscaler"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/environment"
	"github.com/scaletx/scaletx/clusterapi/internal/util/kubeconfig"
)

// connection is the flags that say which clusters and groups a command is for.
type connection struct {
	*app
	management, workload *genericclioptions.ConfigFlags
	allNamespaces        bool
	selector             string
	verbose              bool
}

// kubectlFlag marks the flags that are kubectl's own.
const kubectlFlag = "kubectl"

func (a *app) connection(cmd *cobra.Command) *connection {
	c := &connection{app: a, management: genericclioptions.NewConfigFlags(true), workload: genericclioptions.NewConfigFlags(true)}
	c.management.CacheDir = nil // Nothing is cached on disk.
	addKubectlFlags(cmd, c.management)
	flags := cmd.Flags()
	flags.StringVar(c.workload.KubeConfig, "workload-kubeconfig", "", "The kubeconfig of the cluster that has the Nodes, if it is not the one that has the Machines.")
	flags.StringVar(c.workload.Context, "workload-context", "", "The context of that cluster.")
	flags.BoolVar(&c.verbose, "verbose", false, "Log each step to standard error.")
	return c
}

// several adds the flags of a command that takes any number of groups.
func (c *connection) several(cmd *cobra.Command) *connection {
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "Look in every namespace.")
	cmd.Flags().StringVarP(&c.selector, "selector", "l", "", "Only groups that match this label selector.")
	return c
}

func restConfig(flag string, flags *genericclioptions.ConfigFlags) (*rest.Config, error) {
	if err := cmp.Or(kubeconfig.CheckPath(flag, *flags.KubeConfig), kubeconfig.CheckPath("KUBECONFIG", os.Getenv("KUBECONFIG"))); err != nil {
		return nil, err
	}
	config, err := flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, fmt.Errorf("no cluster is set; give %s, or set KUBECONFIG, as for kubectl", flag)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig (%s, or KUBECONFIG): %w", flag, kubeconfig.Safe(err))
	}
	config.Host = kubeconfig.Public(config.Host)
	return config, nil
}

// scaled reports whether either autoscaler would take a group on.
func scaled(s platform.Settings) bool {
	return !s.BadBounds.Holds() && (s.Karpenter || s.HasMax && s.Max > 0)
}

// config is for an engine that only reads. The namespace of a group's full ID wins over the flags.
func (c *connection) config(group string) (engine.Config, error) {
	config, err := environment.Config()
	if err != nil {
		return config, err
	}
	if config.Management, err = restConfig("--kubeconfig", c.management); err != nil {
		return config, err
	}
	if config.Workload = config.Management; *c.workload.KubeConfig+*c.workload.Context != "" {
		*c.workload.KubeConfig = cmp.Or(*c.workload.KubeConfig, *c.management.KubeConfig)
		if config.Workload, err = restConfig("--workload-kubeconfig", c.workload); err != nil {
			return config, err
		}
	}
	var chosen engine.Selector
	if chosen.Labels, err = parseSelector(c.selector); err != nil {
		return config, err
	}
	if parts := strings.Split(group, "/"); len(parts) == 3 {
		chosen.Namespace = parts[1]
	} else if !c.allNamespaces {
		if chosen.Namespace, _, err = c.management.ToRawKubeConfigLoader().Namespace(); err != nil {
			return config, kubeconfig.Safe(err)
		}
	}
	if config.Log = logr.Discard(); c.verbose {
		config.Log = c.log
	} else {
		klog.SetLogger(logr.Discard())
	}
	// Commands may run at once, and none may take another's transactions for its own.
	config.Caller = "scaletx-cli-" + strings.ToLower(rand.Text()[:6])
	config.Selectors, config.Scales, config.OnDemand, config.ReadOnly = []engine.Selector{chosen}, scaled, true, true
	config.WhyNotScaled = autoscaler.WhyNotScaled
	return config, nil
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--selector is %q: %w; write it as for kubectl, such as team=a,tier!=gpu", text, err)
	}
	return selector, nil
}

// view is an engine that has started.
type view struct {
	*engine.Engine
	// namespace is empty for all.
	namespace string
	close     func()
}

// open starts an engine that outlives ctx, so that it can roll back after Ctrl-C.
func open(ctx context.Context, config engine.Config) (*view, error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	started := context.AfterFunc(ctx, end)
	engine, err := engine.New(life, config)
	if err == nil {
		err = engine.Start(life)
	}
	if !started() {
		err = errInterrupted
	}
	if err != nil {
		end()
		return nil, err
	}
	if !config.ReadOnly {
		engine.Lead(life)
	}
	return &view{Engine: engine, namespace: config.Selectors[0].Namespace, close: func() { engine.Flush(life); end() }}, nil
}

// look opens an engine that only reads.
func (c *connection) look(ctx context.Context, group string) (*view, error) {
	config, err := c.config(group)
	if err != nil {
		return nil, err
	}
	return open(ctx, config)
}

// interruptible gives a command a context that the first Ctrl-C ends. The second kills the process.
func interruptible(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		// A terminal that closes may hang up twice.
		context.AfterFunc(ctx, func() { signal.Ignore(syscall.SIGHUP); stop() })
		// A reader that leaves, such as head, must not end a transaction half way.
		signal.Ignore(syscall.SIGPIPE)
		err := run(ctx, args)
		if ctx.Err() != nil && err != nil && !errors.Is(err, errInterrupted) {
			return fmt.Errorf("%w: %w", errInterrupted, err)
		}
		return err
	}
}
