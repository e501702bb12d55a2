package rig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// programs maps each binary of the cluster to its package, as pinned in hack/cluster.
var programs = []struct{ name, pkg string }{
	{"etcd", "go.etcd.io/etcd/server/v3"},
	{"kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver"},
	{"kube-controller-manager", "k8s.io/kubernetes/cmd/kube-controller-manager"},
	{"kube-scheduler", "k8s.io/kubernetes/cmd/kube-scheduler"},
	{"kubemark", "k8s.io/kubernetes/cmd/kubemark"},
	{"cluster-api", "sigs.k8s.io/cluster-api/core"},
}

// checkout finds the root of the repository above the working directory.
func checkout() (string, error) {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "cluster", "go.mod")); err == nil {
			return dir, nil
		}
		dir = filepath.Dir(dir)
	}
	return "", errors.Join(errors.New("the rig must be started from inside the scaletx repository"), err)
}

// buildCluster returns a directory with the cluster's programs and Cluster API's
// manifests. It builds what the cache lacks.
func buildCluster(ctx context.Context, root string, progress io.Writer) (string, error) {
	module := filepath.Join(root, "hack", "cluster")
	dir, err := cacheDir(module)
	if err != nil {
		return "", err
	}
	for i, p := range programs {
		err := cached(filepath.Join(dir, p.name), func(out string) error {
			ldflags, err := versionFlags(ctx, module)
			if err != nil {
				return err
			}
			label := fmt.Sprintf("[%d/%d] %s", i+1, len(programs), p.name)
			return goBuild(ctx, module, label, progress, "-ldflags", ldflags, "-o", out, p.pkg)
		})
		if err != nil {
			return "", err
		}
	}
	return dir, cached(filepath.Join(dir, "cluster-api-config"), func(out string) error {
		source, err := goOutput(ctx, module, "list", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api/core")
		if err != nil {
			return err
		}
		return os.CopyFS(out, os.DirFS(filepath.Join(source, "config")))
	})
}

// cacheDir is named after the pins, so that a change of them builds afresh.
func cacheDir(module string) (string, error) {
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	base := os.Getenv("SCALETX_CACHE")
	if base == "" {
		if base, err = os.UserCacheDir(); err != nil {
			return "", fmt.Errorf("%w; set SCALETX_CACHE to a directory for built programs", err)
		}
		base = filepath.Join(base, "scaletx")
	}
	sum := sha256.Sum256(append(pins, runtime.GOOS+runtime.GOARCH...))
	dir := filepath.Join(base, fmt.Sprintf("cluster-%x", sum[:6]))
	return dir, os.MkdirAll(dir, 0o750)
}

// cached makes path unless it exists. An interrupted make leaves nothing under that name.
func cached(path string, create func(path string) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := create(partial); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return os.Rename(partial, path)
}

// versionFlags stamps the Kubernetes version, without which Cluster API refuses an API server.
func versionFlags(ctx context.Context, module string) (string, error) {
	version, err := goOutput(ctx, module, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	const x = " -X k8s.io/component-base/version."
	return "-s -w" + x + "gitVersion=" + version + x + "gitMajor=" + parts[0] + x + "gitMinor=" + parts[1], nil
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func goOutput(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := goCommand(ctx, dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func goBuild(ctx context.Context, dir, label string, progress io.Writer, args ...string) error {
	meter := &meter{label: label, out: progress, start: time.Now(), shown: time.Now()}
	_, _ = fmt.Fprintf(progress, "rig: building %s\n", label)
	cmd := goCommand(ctx, dir, append([]string{"build", "-v"}, args...)...)
	cmd.Stderr = meter
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", label, err, lastLines(meter.log.String(), 30))
	}
	return nil
}

// meter turns the lines of "go build -v" into a line of progress now and then.
type meter struct {
	label        string
	out          io.Writer
	start, shown time.Time
	log          bytes.Buffer
}

func (m *meter) Write(p []byte) (int, error) {
	m.log.Write(p)
	if time.Since(m.shown) > 10*time.Second {
		m.shown = time.Now()
		_, _ = fmt.Fprintf(m.out, "rig: building %s: %d modules and packages in %s\n",
			m.label, bytes.Count(m.log.Bytes(), []byte("\n")), time.Since(m.start).Round(time.Second))
	}
	return len(p), nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
