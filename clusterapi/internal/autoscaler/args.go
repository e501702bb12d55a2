package autoscaler

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// The flags of cluster-autoscaler that bear on the provider.
const (
	flagProvider       = "cloud-provider"
	flagCloudConfig    = "cloud-config"
	flagAuthoritative  = "clusterapi-cloud-config-authoritative"
	flagDiscovery      = "node-group-auto-discovery"
	flagKubeconfig     = "kubeconfig"
	flagQPS            = "kube-client-qps"
	flagBurst          = "kube-client-burst"
	flagProvisionTime  = "max-node-provision-time"
	flagRenewDeadline  = "leader-elect-renew-deadline"
	flagRetryPeriod    = "leader-elect-retry-period"
	flagAddress        = "address"
	flagStartupTime    = "max-node-startup-time"
	flagStartupTaint   = "startup-taint"
	flagStartupPrefix  = "startup-taint-prefix"
	flagIgnoreTaint    = "ignore-taint"
	flagBalance        = "balance-similar-node-groups"
	flagBalancingLabel = "balancing-label"
)

var (
	// consumedFlags are for the provider alone. The stock binary gets ours in their place.
	consumedFlags = []string{flagProvider, flagCloudConfig, flagAuthoritative, flagDiscovery, flagKubeconfig}
	sharedFlags   = []string{
		flagQPS, flagBurst, flagProvisionTime, flagRenewDeadline, flagRetryPeriod,
		flagAddress, flagStartupTime, flagStartupTaint, flagStartupPrefix, flagIgnoreTaint, flagBalance, flagBalancingLabel,
	}
)

// Flag is a flag of cluster-autoscaler that also sets up the provider.
type Flag struct {
	Name, Usage string
	Boolean     bool
}

// ProviderFlags lists the flags that [Serve] reads from its arguments.
func ProviderFlags() []Flag {
	return []Flag{
		{Name: flagKubeconfig, Usage: "The workload cluster. By default that of kubectl, or the pod's own."},
		{Name: flagCloudConfig, Usage: "The kubeconfig of the management cluster. By default the workload cluster."},
		{Name: flagAuthoritative, Usage: "Without --cloud-config, the management cluster is the pod's own.", Boolean: true},
		{Name: flagDiscovery, Usage: "Which groups to scale: clusterapi:namespace=NAME,clusterName=NAME,LABEL=VALUE. It may be repeated."},
		{Name: flagProvisionTime, Usage: "The value that cluster-autoscaler has. By default 15m."},
		{Name: flagStartupTime, Usage: "The value that cluster-autoscaler has. By default 15m."},
		{Name: flagStartupTaint, Usage: "The values that cluster-autoscaler has. It may be repeated."},
		{Name: flagStartupPrefix, Usage: "The values that cluster-autoscaler has. It may be repeated."},
		{Name: flagRenewDeadline, Usage: "The value that cluster-autoscaler has. By default 10s."},
		{Name: flagRetryPeriod, Usage: "The value that cluster-autoscaler has. By default 2s."},
		{Name: flagQPS, Usage: "Requests a second to each cluster. By default there is no limit."},
		{Name: flagBurst, Usage: "The burst for that limit. By default 10."},
	}
}

// managementPath picks the management cluster by the in-tree provider's rules. For --cloud-config, "" is the pod's own.
func (s settings) managementPath() (flag, path string) {
	if s.cloudConfig != "" || s.authoritative {
		return flagCloudConfig, s.cloudConfig
	}
	return flagKubeconfig, s.kubeconfig
}

// commandLine is cluster-autoscaler's arguments, split as its flag parser would.
type commandLine struct {
	values map[string][]string
	// passed is what the stock binary still gets.
	passed []string
	// incomplete names a flag that ends the line without its value.
	incomplete string
}

func split(args []string) commandLine {
	line := commandLine{values: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			line.passed = append(line.passed, args[i:]...)
			break
		}
		first := i
		flag, isFlag := strings.CutPrefix(args[i], "--")
		name, value, hasValue := strings.Cut(flag, "=")
		name = strings.ReplaceAll(name, "_", "-")
		consumed := isFlag && slices.Contains(consumedFlags, name)
		if consumed || isFlag && slices.Contains(sharedFlags, name) {
			switch {
			case hasValue:
			case name == flagAuthoritative, name == flagBalance:
				value = "true"
			case i+1 < len(args):
				i++
				value = args[i]
			default:
				line.incomplete = name
			}
			line.values[name] = append(line.values[name], value)
		}
		if !consumed {
			line.passed = append(line.passed, args[first:i+1]...)
		}
	}
	return line
}

// last returns the value that counts of a flag that may be given twice.
func (l commandLine) last(name string) (string, bool) {
	values := l.values[name]
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// settings is what the provider takes from the command line.
type settings struct {
	kubeconfig, cloudConfig string
	authoritative           bool
	selectors               []engine.Selector
	qps                     float32
	burst                   int
	provisionTime           time.Duration
	startup                 startupRules
	// renewDeadline and retryPeriod add up to the time for which a core that has lost its lease may still run.
	renewDeadline, retryPeriod time.Duration
}

// resignTime allows a few seconds more than that, for the core to exit.
func (s settings) resignTime() time.Duration { return s.renewDeadline + s.retryPeriod + 3*time.Second }

func positiveDuration(into *time.Duration) func(string) bool {
	return func(text string) bool {
		d, err := time.ParseDuration(text)
		*into = d
		return err == nil && d > 0
	}
}

func (l commandLine) settings() (settings, error) {
	if l.incomplete != "" {
		return settings{}, fmt.Errorf("--%s has no value; write --%[1]s=VALUE", l.incomplete)
	}
	s := settings{provisionTime: 15 * time.Minute, renewDeadline: 10 * time.Second, retryPeriod: 2 * time.Second, startup: defaultStartup}
	s.startup.taints, s.startup.prefixes = slices.Concat(l.values[flagStartupTaint], l.values[flagIgnoreTaint]), l.values[flagStartupPrefix]
	s.kubeconfig, _ = l.last(flagKubeconfig)
	s.cloudConfig, _ = l.last(flagCloudConfig)
	for _, f := range []struct {
		name, fix string
		parse     func(string) bool
	}{
		{flagAuthoritative, "true or false", func(text string) bool {
			b, err := strconv.ParseBool(text)
			s.authoritative = b
			return err == nil
		}},
		{flagQPS, "a number, such as 50", func(text string) bool {
			qps, err := strconv.ParseFloat(text, 32)
			s.qps = float32(qps)
			return err == nil && !math.IsNaN(qps)
		}},
		{flagBurst, "a whole number, such as 100", func(text string) bool {
			n, err := strconv.Atoi(text)
			s.burst = n
			return err == nil && n >= 0
		}},
		{flagProvisionTime, "a positive duration with its unit, such as 15m", positiveDuration(&s.provisionTime)},
		{flagStartupTime, "a duration with its unit, such as 15m", func(text string) bool {
			d, err := time.ParseDuration(text)
			s.startup.usual, s.startup.limit = d, d
			return err == nil
		}},
		{flagRenewDeadline, "a positive duration with its unit, such as 10s", positiveDuration(&s.renewDeadline)},
		{flagRetryPeriod, "a positive duration with its unit, such as 2s", positiveDuration(&s.retryPeriod)},
	} {
		if text, given := l.last(f.name); given && !f.parse(text) {
			return settings{}, fmt.Errorf("--%s is %q: write %s", f.name, text, f.fix)
		}
	}
	for _, text := range l.values[flagDiscovery] {
		selector, err := parseDiscovery(text)
		if err != nil {
			return settings{}, fmt.Errorf("--%s is %q: %w; write clusterapi:namespace=NAME,clusterName=NAME,LABEL=VALUE, with any of those terms",
				flagDiscovery, text, err)
		}
		s.selectors = append(s.selectors, selector)
	}
	return s, nil
}

func parseDiscovery(text string) (engine.Selector, error) {
	var selector engine.Selector
	kind, terms, found := strings.Cut(text, ":")
	if !found || strings.TrimSpace(kind) != "clusterapi" {
		return selector, fmt.Errorf("it does not start with %q", "clusterapi:")
	}
	set := labels.Set{}
	for term := range strings.SplitSeq(terms, ",") {
		if strings.TrimSpace(term) == "" {
			continue
		}
		key, value, found := strings.Cut(term, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !found {
			return selector, fmt.Errorf("the term %q has no value", term)
		}
		switch key {
		case "namespace":
			if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
				return selector, fmt.Errorf("%q is not the name of a namespace", value)
			}
			selector.Namespace = value
		case "clusterName":
			selector.Cluster = value
		default:
			set[key] = value
		}
	}
	var err error
	if selector.Labels, err = labels.ValidatedSelectorFromSet(set); err != nil {
		return selector, fmt.Errorf("a label is not valid: %w", err)
	}
	return selector, nil
}
