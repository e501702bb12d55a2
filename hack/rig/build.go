package rig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// target is a program to build, and where the manifests that it needs are.
type target struct {
	name, pkg string
	// manifests is a package, and a directory from there.
	manifests [2]string
}

// platformPrograms run the other machine APIs, as pinned in hack/platforms.
var platformPrograms = []target{
	{"kubermatic", "./kubermatic", [2]string{"k8c.io/machine-controller/pkg/controller/machineset", "../../../examples"}},
	{"openshift", "./openshift", [2]string{"github.com/openshift/machine-api-operator/pkg/controller/machineset", "../../../install"}},
}

// clusterPrograms are Kubernetes and Cluster API, as pinned in hack/cluster.
var clusterPrograms = []target{
	{name: "etcd", pkg: "go.etcd.io/etcd/server/v3"},
	{name: "kube-apiserver", pkg: "k8s.io/kubernetes/cmd/kube-apiserver"},
	{name: "kube-controller-manager", pkg: "k8s.io/kubernetes/cmd/kube-controller-manager"},
	{name: "kube-scheduler", pkg: "k8s.io/kubernetes/cmd/kube-scheduler"},
	{name: "kubemark", pkg: "k8s.io/kubernetes/cmd/kubemark"},
	{"cluster-api", "sigs.k8s.io/cluster-api/core", [2]string{"sigs.k8s.io/cluster-api/core", "config"}},
}

var helm = []target{{name: "helm", pkg: "helm.sh/helm/v4/cmd/helm"}}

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

// build links a module's programs and their manifests into bin. It builds what the cache lacks.
func build(ctx context.Context, module string, targets []target, bin string, progress io.Writer) error {
	dir, err := cacheDir(module)
	if err != nil {
		return err
	}
	for i, t := range targets {
		err := cached(dir, bin, t.name, func(out string) error {
			ldflags, err := versionFlags(ctx, module)
			if err != nil {
				return err
			}
			label := fmt.Sprintf("%s [%d/%d] %s", filepath.Base(module), i+1, len(targets), t.name)
			return goBuild(ctx, module, label, progress, "-ldflags", ldflags, "-o", out, t.pkg)
		})
		if err == nil && t.manifests[0] != "" {
			err = cached(dir, bin, t.name+"-config", func(out string) error {
				source, err := goOutput(ctx, module, "list", "-f", "{{.Dir}}", t.manifests[0])
				if err != nil {
					return err
				}
				return os.CopyFS(out, os.DirFS(filepath.Join(source, t.manifests[1])))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cacheDir is named after the module's files, so that a change to them builds afresh.
func cacheDir(module string) (string, error) {
	hash := sha256.New()
	err := filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path) //nolint:gosec // It is the checkout's own tree.
		hash.Write(content)
		return err
	})
	if err != nil {
		return "", err
	}
	return cacheSubdirectory(fmt.Sprintf("%s-%s-%x", filepath.Base(module), runtime.GOARCH, hash.Sum(nil)[:6]))
}

// cacheSubdirectory makes a directory in the rig's cache, which is outside the checkout.
func cacheSubdirectory(name string) (string, error) {
	base := os.Getenv("SCALETX_CACHE")
	if base == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set SCALETX_CACHE to a directory for built programs", err)
		}
		base = filepath.Join(userCache, "scaletx")
	}
	dir := filepath.Join(base, name)
	return dir, os.MkdirAll(dir, 0o750)
}

// cached links dir/name into bin, and first makes it if need be. An interrupted make leaves nothing under that name.
func cached(dir, bin, name string, create func(path string) error) error {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		partial := fmt.Sprintf("%s.%d", path, os.Getpid())
		if err := create(partial); err != nil {
			return errors.Join(err, os.RemoveAll(partial))
		}
		err := os.Rename(partial, path)
		if errors.Is(err, fs.ErrExist) { // Another run has made the same directory meanwhile.
			err = os.RemoveAll(partial)
		}
		if err != nil {
			return err
		}
	}
	return os.Symlink(path, filepath.Join(bin, name))
}

// versionFlags stamps the Kubernetes version, without which Cluster API refuses an API server.
func versionFlags(ctx context.Context, module string) (string, error) {
	version, err := goOutput(ctx, module, "list", "-m", "-f", "{{with .Replace}}{{.Version}}{{else}}{{.Version}}{{end}}", "k8s.io/client-go")
	if err != nil {
		return "", err
	}
	version = strings.Replace(version, "v0.", "v1.", 1)
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	const x = " -X k8s.io/component-base/version."
	return "-s -w" + x + "gitVersion=" + version + x + "gitMajor=" + parts[0] + x + "gitMinor=" + parts[1], nil
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	// The compiler and the linker spend much of their time collecting garbage. GOGC is no part of the build cache's keys.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOGC=400")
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
