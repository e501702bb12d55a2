package karpenter

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/dra"
	"github.com/scaletx/scaletx/clusterapi/internal/util/kubeconfig"
)

// flags are the provider's own, beside the core's. The five for the
// management cluster's address are as in karpenter-provider-cluster-api.
type flags struct {
	kubeconfig, url, token, caData string
	skipTLSVerify                  bool
	namespace, cluster             string
	launchTimeout, repairAfter     time.Duration
	// rateLimitSet is set if the user has given the core a rate limit, which then holds for the engine too.
	rateLimitSet bool
	// ignoreDRASet is set if the user has said whether the core ignores ResourceClaims.
	ignoreDRASet bool
}

// AddFlags implements [options.Injectable]. Variables are read in parseFlags,
// because a default would put a token in the usage text.
func (f *flags) AddFlags(fs *options.FlagSet) {
	fs.StringVar(&f.kubeconfig, "cluster-api-kubeconfig", "", "The kubeconfig of the management cluster. By default that is the workload cluster. (CLUSTER_API_KUBECONFIG)")
	fs.StringVar(&f.url, "cluster-api-url", "", "The URL of the management cluster, if there is no kubeconfig for it. (CLUSTER_API_URL)")
	fs.StringVar(&f.token, "cluster-api-token", "", "The bearer token for --cluster-api-url. (CLUSTER_API_TOKEN)")
	fs.StringVar(&f.caData, "cluster-api-certificate-authority-data", "", "The PEM text of the CA for --cluster-api-url. (CLUSTER_API_CERTIFICATE_AUTHORITY_DATA)")
	fs.BoolVar(&f.skipTLSVerify, "cluster-api-skip-tls-verify", false, "Do not check the certificate of --cluster-api-url. (CLUSTER_API_SKIP_TLS_VERIFY)")
	fs.StringVar(&f.namespace, "cluster-api-namespace", "", "Watch only this namespace of the management cluster. (CLUSTER_API_NAMESPACE)")
	fs.StringVar(&f.cluster, "cluster-api-cluster-name", "", "Use only the groups of this Cluster. (CLUSTER_API_CLUSTER_NAME)")
	fs.DurationVar(&f.launchTimeout, "launch-timeout", 15*time.Minute, "How long a NodeClaim has to get its Node, unless its group's join-timeout says otherwise. (LAUNCH_TIMEOUT)")
	fs.DurationVar(&f.repairAfter, "repair-after", 30*time.Minute, "How long a node may be not Ready before it is replaced, with the NodeRepair gate. (REPAIR_AFTER)")
}

// Parse implements [options.Injectable]. The core's own Parse reads the whole command line.
func (*flags) Parse(*options.FlagSet, ...string) error { return nil }

// ToContext implements [options.Injectable]. Our flags are passed as values.
func (*flags) ToContext(ctx context.Context) context.Context { return ctx }

// variables maps each flag to the variable that it falls back on.
var variables = map[string]string{ //nolint:gosec // These are names, not credentials.
	"cluster-api-kubeconfig":                 "CLUSTER_API_KUBECONFIG",
	"cluster-api-url":                        "CLUSTER_API_URL",
	"cluster-api-token":                      "CLUSTER_API_TOKEN",
	"cluster-api-certificate-authority-data": "CLUSTER_API_CERTIFICATE_AUTHORITY_DATA",
	"cluster-api-skip-tls-verify":            "CLUSTER_API_SKIP_TLS_VERIFY",
	"cluster-api-namespace":                  "CLUSTER_API_NAMESPACE",
	"cluster-api-cluster-name":               "CLUSTER_API_CLUSTER_NAME",
	"repair-after":                           "REPAIR_AFTER",
	"launch-timeout":                         "LAUNCH_TIMEOUT",
}

// parseFlags reads the command line ahead of the core, which panics on a bad one.
// For --help it writes the usage and returns [flag.ErrHelp].
func parseFlags(args []string, usage io.Writer) (*flags, *options.Options, error) {
	ours, core := &flags{}, &options.Options{}
	fs := &options.FlagSet{FlagSet: flag.NewFlagSet("scaletx-karpenter", flag.ContinueOnError)}
	fs.SetOutput(io.Discard)
	core.AddFlags(fs)
	ours.AddFlags(fs)
	for _, name := range []string{"metrics-port", "health-probe-port"} {
		fs.Lookup(name).Usage += ". With 0, none is opened."
	}
	ignoreDRA := fs.Lookup(dra.IgnoreFlag)
	ignoreDRA.DefValue = "false"
	ignoreDRA.Usage = "Give no node to pods with ResourceClaims. By default they get one, if the cluster has DRA and scaletx may read its objects. (" + dra.IgnoreVariable + ")"
	for name, variable := range variables {
		value := os.Getenv(variable)
		if value == "" {
			continue
		}
		if err := fs.Set(name, value); err != nil {
			return nil, nil, fmt.Errorf("%s is %q: write it like the default, %s", variable, value, strconv.Quote(fs.Lookup(name).DefValue))
		}
	}
	if err := fs.Parse(args); errors.Is(err, flag.ErrHelp) {
		_, _ = fmt.Fprint(usage, "Usage:\n  scaletx-karpenter [flags]   run Karpenter on Cluster API\n  scaletx-karpenter crds      print the CRDs that it needs\n  scaletx-karpenter version   print the version\n\nFlags:\n")
		fs.SetOutput(usage)
		fs.PrintDefaults()
		return nil, nil, err
	}
	if err := core.Parse(fs, args...); err != nil {
		return nil, nil, fmt.Errorf("%w; see scaletx-karpenter --help", err)
	}
	ours.rateLimitSet = os.Getenv("KUBE_CLIENT_QPS") != "" || os.Getenv("KUBE_CLIENT_BURST") != ""
	ours.ignoreDRASet = os.Getenv(dra.IgnoreVariable) != ""
	fs.Visit(func(f *flag.Flag) {
		switch f.Name {
		case dra.IgnoreFlag:
			ours.ignoreDRASet = true
		case "kube-client-qps", "kube-client-burst":
			ours.rateLimitSet = true
		}
	})
	switch {
	case fs.NArg() > 0:
		return nil, nil, fmt.Errorf("%q is not a command or a flag; see scaletx-karpenter --help", fs.Arg(0))
	case ours.launchTimeout < time.Second:
		return nil, nil, fmt.Errorf("--launch-timeout is %s: write a duration of 1s or more", ours.launchTimeout)
	case ours.repairAfter < time.Second:
		return nil, nil, fmt.Errorf("--repair-after is %s: write a duration of 1s or more", ours.repairAfter)
	}
	return ours, core, nil
}

// management returns how to reach the management cluster.
func (f *flags) management(workloadConfig *rest.Config) (*rest.Config, error) {
	switch {
	case f.kubeconfig != "":
		return kubeconfig.Load("--cluster-api-kubeconfig", f.kubeconfig)
	case f.url != "":
		return &rest.Config{
			Host: f.url, BearerToken: f.token,
			TLSClientConfig: rest.TLSClientConfig{CAData: []byte(f.caData), Insecure: f.skipTLSVerify},
		}, nil
	case cmp.Or(f.token, f.caData) != "":
		return nil, errors.New("--cluster-api-token or --cluster-api-certificate-authority-data is set without --cluster-api-url; set that too, or use --cluster-api-kubeconfig")
	}
	return rest.CopyConfig(workloadConfig), nil
}
