package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

func command(t testing.TB, c *rig.Cluster, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), rig.Binary("scaletx"), append(args, "--kubeconfig="+c.Management.Kubeconfig, "--workload-kubeconfig="+c.Workload.Kubeconfig, "-n", c.Name)...)
}

func succeeds(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestStatusFitsATerminalAndHonoursNoColor(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{Quota: ptr.To(0), Remark: strings.Repeat(" and more \x1b[2J", 20)}})
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	onTerminal := func(env ...string) string {
		cmd := command(t, c, "status", g.ID.Name)
		cmd.Env = append(os.Environ(), append([]string{"TERM=xterm", "NO_COLOR="}, env...)...)
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
		check(t, err)
		out, _ := io.ReadAll(terminal) // It ends with an error, when the program has.
		check(t, cmd.Wait())
		check(t, terminal.Close())
		return strings.ReplaceAll(string(out), "\r", "")
	}
	until(t, "a failure in red", func() bool { return strings.Contains(onTerminal(), "\x1b[31mFailed\x1b[0m") })
	equal(t, "codes but ours", strings.Contains(regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(onTerminal(), ""), "\x1b"), false)
	plain := onTerminal("NO_COLOR=1")
	equal(t, "codes with NO_COLOR", strings.Contains(plain, "\x1b"), false)
	for line := range strings.SplitSeq(plain, "\n") {
		equal(t, "this fits: "+line, utf8.RuneCountInString(line) <= 80, true)
	}
}

func TestCommandsBesideTheProvider(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	core, _ := serve(t, c, "")
	core.loop()
	check(t, core.increase(g, 1))

	// Ctrl-C gives back the command's replicas, and not the autoscaler's.
	scale := command(t, c, "scale", g.ID.Name, "--replicas=4")
	check(t, scale.Start())
	g.until("every Machine", func(s rig.State) bool { return len(s.Machines) == 4 })
	core.loopUntil(g, "the command's replicas", func(s seen) bool { return s.target == 4 })
	check(t, scale.Process.Signal(os.Interrupt))
	failsWith(t, scale.Wait(), nil, "exit status 130")
	equal(t, "open scale-ups", len(g.state().Ledger.ScaleUps), 1)
	g.SetCloud(rig.Cloud{})
	added := slices.DeleteFunc(g.rests(2).Joined(), func(name string) bool { return name == g.first[0] })

	// Both remove the same node at once, and it goes once.
	core.loopUntil(g, "both Nodes", func(s seen) bool { return len(s.running()) == 2 })
	var out strings.Builder
	remove := command(t, c, "remove", added[0])
	remove.Stdout, remove.Stderr = &out, &out
	check(t, remove.Start())
	g.until("the command's scale-down", func(s rig.State) bool { return s.Ledger.Decrement.Open() || s.Replicas == 1 })
	check(t, core.delete(t.Context(), g, realNode(added[0])))
	if err := remove.Wait(); err != nil {
		t.Fatal(err, out.String())
	}
	g.restsWith(g.first...)
	g.went(1, 2, 4, 2, 1)
}

func TestTwoCommandsDoNotOvershoot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Light: true})
	proxy, release := newProxy(t, c.Management, ""), make(chan struct{})
	held := proxy.Inject(rig.Fault{Match: g.write, Hold: release})
	late := command(t, c, "scale", g.ID.Name, "--replicas=1")
	late.Args = append(late.Args, "--kubeconfig="+proxy.Kubeconfig)
	var out strings.Builder
	late.Stderr = &out
	check(t, late.Start())
	hit(t, held)
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))
	close(release)
	failsWith(t, late.Wait(), nil, "exit status 1")
	check(t, says(out.String(), "the group has changed meanwhile"))
	g.went(0, 1)
}

// interruptAtItsWrite presses Ctrl-C while a command's first write to the group hangs, and lets that go on once the command has looked for it.
func interruptAtItsWrite(t *testing.T, g *group, args ...string) {
	t.Helper()
	g.settled()
	proxy, release := newProxy(t, g.Cluster.Management, ""), make(chan struct{})
	held := proxy.Inject(rig.Fault{Match: g.write, Hold: release, Times: 1})
	p, err := rig.Run(args[0], nil, rig.Binary("scaletx"), append(args, "--kubeconfig="+proxy.Kubeconfig, "-n", g.Cluster.Name)...)
	check(t, err)
	logOnFailure(t, p)
	hit(t, held)
	reads := func() int {
		return len(proxy.Requests(func(r rig.Request) bool { return r.Verb == "get" && r.Name == g.ID.Name && r.Applied() }))
	}
	before := reads()
	p.Signal(os.Interrupt)
	until(t, "the command to find that nothing was written", func() bool { return reads() >= before+2 })
	g.settled()
	close(release)
	until(t, "the command to end", func() bool { _, exited := p.Status(); return exited })
	until(t, "the write to land", func() bool { return len(proxy.Requests(applied(g.write))) > 0 })
}

func TestInterruptedCommandRollsBackAWriteThatLandsLate(t *testing.T) {
	t.Parallel()
	t.Run("scale", func(t *testing.T) {
		t.Parallel()
		g := newGroup(t, newCluster(t, rig.Shared), rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
		interruptAtItsWrite(t, g, "scale", g.ID.Name, "--replicas=1")
		g.went(0, 1, 0)
		g.restsWith()
	})
	t.Run("remove", func(t *testing.T) {
		t.Parallel()
		g := newGroup(t, newCluster(t, rig.Shared), rig.GroupSpec{Replicas: 1, Light: true})
		interruptAtItsWrite(t, g, "remove", g.first[0])
		g.restsWith(g.first...)
		g.went(1)
	})
}

func TestStockBesideAScaleThatFails(t *testing.T) {
	c := stockCluster(t)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{Quota: ptr.To(2)}})
	a, _ := startStock(t, c, "--scan-interval=1s", "--scale-down-unneeded-time=1h")
	g.learned()
	check(t, a.Serving(t.Context()))
	out, err := command(t, c, "scale", g.ID.Name, "--replicas=3").CombinedOutput()
	failsWith(t, err, nil, "exit status 1")
	check(t, says(string(out), "has 2 replicas, and not 3"))
	g.rests(2)
	succeeds(t, command(t, c, "remove", g.first[0]))
	equal(t, "the first Machine stays", slices.Contains(g.rests(1).Joined(), g.first[0]), false)
	g.went(1, 3, 2, 1)
}
