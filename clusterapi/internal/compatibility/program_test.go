package compatibility

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	module = "github.com/scaletx/scaletx"
	// root is the directory of that module.
	root = "../../.."
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// glob returns the files that match, and fails if there are none.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	check(t, err)
	if len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return files
}

// runGo runs the go command with no network, and returns what it prints.
func runGo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	// "go test" reuses a result until a file that the test has read changes. It cannot see what a child process reads.
	productFiles(t)

	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	// The Makefile builds without cgo, so this shares its build cache.
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func TestReleasedExamplesStillBuild(t *testing.T) {
	for _, program := range glob(t, "testdata/v*/program") {
		t.Run(filepath.Base(filepath.Dir(program)), func(t *testing.T) {
			dir := outsideModule(t)
			check(t, os.CopyFS(dir, os.DirFS(program)))
			// Neither is run, since both need a cluster.
			runGo(t, dir, "build", "-o", os.DevNull, "./example")
			runGo(t, dir, "test", "-vet=off", "-c", "-o", os.DevNull, ".")
		})
	}
}

// outsideModule makes a user's module that depends on this checkout. Go refuses its imports of our internal packages.
// It requires the same versions as scaletx does, so nothing has to be downloaded.
func outsideModule(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	checkout, err := filepath.Abs(root)
	check(t, err)
	runGo(t, dir, "mod", "edit", "-module=example.com/autoscaler", "-require="+module+"@v0.0.0", fmt.Sprintf("-replace=%s=%s", module, checkout))
	return dir
}
