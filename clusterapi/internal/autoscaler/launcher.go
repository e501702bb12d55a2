package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/monitor"
	"github.com/scaletx/scaletx/clusterapi/internal/util/environment"
	"github.com/scaletx/scaletx/clusterapi/internal/util/kubeconfig"
)

const (
	stockVariable = "SCALETX_STOCK_AUTOSCALER"
	// providerVariable switches back to the in-tree provider without a change of image.
	providerVariable = "SCALETX_PROVIDER"
	defaultStock     = "/cluster-autoscaler-stock"
	// defaultAddress is where the core serves its metrics and its liveness probe.
	defaultAddress = ":8085"
	// rpcTimeout is long enough for a scale-down to wait out a lagging controller and then be undone.
	rpcTimeout = "60s"
)

// Launch runs the stock cluster-autoscaler with args, and returns its exit status.
//
// With --cloud-provider=clusterapi it serves as that provider for as long as
// the stock binary runs, and passes signals on to it. With any other provider
// the stock binary replaces this process, and Launch returns only on an error.
func Launch(ctx context.Context, args []string, log logr.Logger) (int, error) {
	stock, err := findStock()
	if err != nil {
		return 0, err
	}
	line := split(args)
	choice := strings.ToLower(strings.TrimSpace(os.Getenv(providerVariable)))
	if choice != "" && choice != "scaletx" && choice != "in-tree" {
		return 0, fmt.Errorf(`%s is %q: write "scaletx" or "in-tree"`, providerVariable, choice)
	}
	if provider, _ := line.last(flagProvider); provider != "clusterapi" || choice == "in-tree" {
		err := syscall.Exec(stock, append([]string{stock}, args...), os.Environ()) //nolint:gosec // The operator names the binary.
		return 0, fmt.Errorf("running %s: %w", stock, err)
	}
	s, err := line.settings()
	if err != nil {
		return 0, err
	}
	config, err := configure(s)
	if err != nil {
		return 0, err
	}
	metrics := monitor.New()
	config.Log, config.Reported = log, metrics.Count

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := metrics.Serve(ctx, ""); err != nil {
		return 0, err
	}
	address, given := line.last(flagAddress)
	if !given {
		address = defaultAddress
	}
	stopProbes := standInForLiveness(ctx, address, log)
	engine, err := engine.New(ctx, config)
	if err == nil {
		err = engine.Start(ctx)
	}
	if stopProbes(); err != nil {
		return 0, err
	}
	raised := s.startup.raise(ctx, stock, engine.Templates())
	p, err := newProvider(engine, config, s)
	if err != nil {
		return 0, err
	}
	metrics.Watch(engine)
	listener, grpcConfig, err := listen(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(filepath.Dir(grpcConfig)) }()
	// The stock binary reads its kubeconfig again when it wins the lease, which may be days from now. If the
	// current context had changed by then, it would scale our groups for another cluster's pods and Nodes.
	pinned, err := kubeconfig.Share(ctx, config.Workload, filepath.Dir(grpcConfig))
	if err != nil {
		return 0, errors.Join(err, listener.Close())
	}
	server := newServer(ctx, p)
	defer func() {
		// The lease ended with the child, so writes stop here. What is open is in the ledgers.
		stop()
		server.Stop()
	}()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	log.Info("Starting cluster-autoscaler", "binary", stock, "socket", listener.Addr().String())
	ours := []string{"--" + flagProvider + "=externalgrpc", "--" + flagCloudConfig + "=" + grpcConfig}
	if pinned != "" {
		ours = append(ours, "--"+flagKubeconfig+"="+pinned)
	}
	// A template with devices has a label that no real Node has. The core refuses this flag beside --balancing-label.
	if len(line.values[flagBalance]) > 0 && len(line.values[flagBalancingLabel]) == 0 {
		ours = append(ours, "--balancing-ignore-label="+devicesLabel)
	}
	// The last value of a flag counts, and "--" ends the flags.
	end := slices.Index(append(slices.Clone(line.passed), "--"), "--")
	return supervise(stock, slices.Concat(ours, line.passed[:end], raised, line.passed[end:]), served)
}

func findStock() (string, error) {
	name := cmp.Or(os.Getenv(stockVariable), defaultStock)
	path, err := exec.LookPath(name)
	if err == nil && isSelf(path) {
		err = errors.New("it is scaletx itself")
	}
	if err != nil {
		return "", fmt.Errorf("the stock cluster-autoscaler %q cannot be run: %w; set %s to the path of that binary", name, err, stockVariable)
	}
	return path, nil
}

func isSelf(path string) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	a, errA := os.Stat(self)
	b, errB := os.Stat(path) //nolint:gosec // The operator names the binary.
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func configure(s settings) (engine.Config, error) {
	config, err := environment.Config()
	if err != nil {
		return config, err
	}
	config.Selectors, config.ResignTime = s.selectors, s.resignTime()
	if config.Workload, err = kubeconfig.Load("--"+flagKubeconfig, s.kubeconfig); err != nil {
		return config, err
	}
	switch flag, path := s.managementPath(); {
	case flag == flagKubeconfig:
		config.Management = config.Workload
	case path == "":
		config.Management, err = kubeconfig.InCluster("--" + flagAuthoritative)
	default:
		config.Management, err = kubeconfig.Load("--"+flag, path)
	}
	if err != nil {
		return config, err
	}
	config.Workload.QPS, config.Workload.Burst = s.qps, s.burst
	config.Management.QPS, config.Management.Burst = s.qps, s.burst
	return EngineConfig(config, s.provisionTime), nil
}

// listen opens a socket in a directory that only this user can enter, and writes
// the stock binary's config beside it.
func listen(ctx context.Context) (net.Listener, string, error) {
	var errs []error
	// A pod with a read-only root filesystem can still write to /dev/shm.
	parents := []string{os.TempDir(), "/dev/shm"}
	if os.Getenv("TMPDIR") == "" {
		slices.Reverse(parents) // The directory also gets a copy of the kubeconfig, which should stay off the disk.
	}
	for _, parent := range parents {
		dir, err := os.MkdirTemp(parent, "scaletx-")
		if err != nil {
			errs = append(errs, err)
			continue
		}
		socket, config := filepath.Join(dir, "grpc.sock"), filepath.Join(dir, "config.yaml")
		if err = os.WriteFile(config, fmt.Appendf(nil, "address: %q\ngrpc_timeout: %s\n", "unix://"+socket, rpcTimeout), 0o600); err == nil {
			var listener net.Listener
			if listener, err = new(net.ListenConfig).Listen(ctx, "unix", socket); err == nil {
				return listener, config, nil
			}
		}
		errs = append(errs, err, os.RemoveAll(dir))
	}
	return nil, "", fmt.Errorf("there is no place for the provider's socket: %w; set TMPDIR to a writable directory with a short path", errors.Join(errs...))
}
