package rig

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"
)

// Process is a program that the rig runs.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

var processes atomic.Int32

// Run starts a program, with its output in a log of the given name and env added to its environment.
func Run(name string, env []string, path string, args ...string) (*Process, error) {
	logs := cmp.Or(os.Getenv(envLogs), filepath.Join(os.Getenv(envDir), "logs"))
	if err := os.MkdirAll(logs, 0o750); err != nil {
		return nil, err
	}
	p := &Process{log: filepath.Join(logs, fmt.Sprintf("%03d-%s.log", processes.Add(1), name)), exited: make(chan struct{})}
	out, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()
	p.cmd = exec.Command(path, args...) //nolint:noctx // Kill ends it.
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env, p.cmd.SysProcAttr = out, out, append(os.Environ(), env...), dieWithParent()

	started := make(chan error)
	go func() {
		// The death signal is tied to the starting thread, which must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		if started <- err; err == nil {
			_ = p.cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	return p, nil
}

// Binary returns the path of a program that [Enter] has built, such as scaletx.
func Binary(name string) string { return filepath.Join(os.Getenv(envDir), "bin", name) }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Status returns the exit status, and whether there is one yet.
func (p *Process) Status() (status int, exited bool) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Tail returns the last lines that the process has printed.
func (p *Process) Tail(lines int) string { return lastLines(p.Log(), lines) }

// Await waits until ready succeeds, and fails if the process exits first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := Until(ctx, ready); err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", filepath.Base(p.cmd.Path), err, p.Tail(20))
	}
	return nil
}

// Until polls check until it succeeds. If ctx ends first, it returns what check last said.
func Until(ctx context.Context, check func(context.Context) error) error {
	var last error
	// Long waits are what load the API server, so they poll less often.
	for pause := 100 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return last
		}
	}
}

// Ports come from below the range that the kernel gives to outgoing connections.
var (
	firstPort = rand.Int32N(10_000)
	portsUsed atomic.Int32
)

// Port returns a free port that it has not returned before.
func Port() string {
	for {
		port := strconv.Itoa(int(20_000 + (firstPort+portsUsed.Add(1))%10_000))
		if l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+port); err == nil && l.Close() == nil {
			return port
		}
	}
}
