package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

// newFleet has real controllers make one group, to copy.
func newFleet(b *testing.B) rig.Fleet {
	c := newCluster(b, rig.Shared)
	// With no label of its own in the description, the record of its Nodes holds for every copy.
	g := newGroup(b, c, rig.GroupSpec{Name: "original", Replicas: 1, Min: 1, Annotations: map[string]string{"capacity.cluster-autoscaler.kubernetes.io/labels": ""}})
	core, e := serve(b, c, "")
	core.loop()
	g.learned()
	g.settled()
	e.stop()
	fleet, err := g.Fleet(b.Context())
	check(b, err)
	check(b, c.Management.Client.Delete(b.Context(), g.Object()))
	until(b, "the original's Node to go", func() bool {
		return c.Workload.Client.Get(b.Context(), client.ObjectKey{Name: g.first[0]}, &corev1.Node{}) != nil
	})
	return fleet
}

func bareCluster(b *testing.B, fleet rig.Fleet) *rig.Cluster {
	c, err := shared.NewBareCluster(b.Context(), fleet)
	check(b, err)
	b.Cleanup(c.Management.Stop)
	return c
}

func socketPath(t testing.TB) string {
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // The test's own directory is too long a path for a socket.
	check(t, err)
	return filepath.Join(dir, "s")
}

// served is "scaletx serve" on a fleet.
type served struct {
	*rig.Process
	core
	ready time.Duration
}

func serveFleet(b *testing.B, program, kubeconfig string) (s served) {
	socket := socketPath(b)
	s.ready = timed(func() {
		var err error
		s.Process, err = rig.Run("serve", nil, program, "serve", "--address=unix://"+socket, "--kubeconfig="+kubeconfig)
		check(b, err)
		logOnFailure(b, s.Process)
		closely(b.Context().Done(), 10*time.Millisecond, func() bool {
			_, exited := s.Status()
			return exited || rig.Listening("unix", socket)(b.Context()) == nil
		})
	})
	s.core = dial(b, "unix://"+socket)
	return s
}

func (s served) usage() rig.Usage {
	u, err := s.Usage()
	check(s.t, err)
	return u
}

// readLoop makes every read of one loop of the core, and returns how long that took and how many instances it was told of.
func (c core) readLoop(fleet rig.Fleet, ids []string) (took time.Duration, instances int) {
	ctx := c.t.Context()
	must := func(_ any, err error) { check(c.t, err) }
	return timed(func() {
		must(c.Refresh(ctx, &pb.RefreshRequest{}))
		must(c.NodeGroups(ctx, &pb.NodeGroupsRequest{}))
		for i, id := range ids {
			must(c.NodeGroupTargetSize(ctx, &pb.NodeGroupTargetSizeRequest{Id: id}))
			must(c.NodeGroupGetOptions(ctx, &pb.NodeGroupAutoscalingOptionsRequest{Id: id, Defaults: &pb.NodeGroupAutoscalingOptions{}}))
			must(c.NodeGroupTemplateNodeInfo(ctx, &pb.NodeGroupTemplateNodeInfoRequest{Id: id}))
			nodes, err := c.NodeGroupNodes(ctx, &pb.NodeGroupNodesRequest{Id: id})
			check(c.t, err)
			instances += len(nodes.GetInstances())
			for m := range fleet.MachinesEach {
				must(c.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: realNode(fleet.MachineName(i, m))}))
			}
		}
	}), instances
}

func (c core) groupIDs() (ids []string) {
	groups, err := c.NodeGroups(c.t.Context(), &pb.NodeGroupsRequest{})
	check(c.t, err)
	for _, g := range groups.GetNodeGroups() {
		ids = append(ids, g.GetId())
	}
	return ids
}

// nullVariable makes the test binary a gRPC server that answers each call with nothing, at that socket.
const nullVariable = "SCALETX_NULL_SERVER"

func serveNull(socket string) error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return err
	}
	description := pb.CloudProvider_ServiceDesc
	description.Methods = slices.Clone(description.Methods)
	for i := range description.Methods {
		description.Methods[i].Handler = func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return &emptypb.Empty{}, decode(&emptypb.Empty{})
		}
	}
	server := grpc.NewServer()
	server.RegisterService(&description, nil)
	return server.Serve(listener)
}

func nullCore(b *testing.B) core {
	socket := socketPath(b)
	p, err := rig.Run("null", []string{nullVariable + "=" + socket}, os.Args[0])
	check(b, err)
	b.Cleanup(p.Kill)
	check(b, p.Await(b.Context(), rig.Listening("unix", socket)))
	return dial(b, "unix://"+socket)
}

// bareList lists what scaletx waits for at its start, all at once, as any Go client would.
func bareList(b *testing.B, c *rig.Cluster) time.Duration {
	defer debug.FreeOSMemory()
	return timed(func() {
		var lists errgroup.Group
		lists.Go(func() error { return c.Workload.Client.List(b.Context(), &corev1.NodeList{}) })
		for _, kind := range []string{"MachineDeployment", "MachineSet", "Machine"} {
			lists.Go(func() error { return c.Management.Client.List(b.Context(), c.List(kind)) })
		}
		check(b, lists.Wait())
	})
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// freshCopy copies a build's scaletx. How much of a program is resident depends, by 10 MiB or so, on how its file got into the page cache.
func freshCopy(b *testing.B, build programs) string {
	path := filepath.Join(b.TempDir(), "scaletx")
	succeeds(b, exec.CommandContext(b.Context(), "cp", build.path("scaletx"), path))
	return path
}

func BenchmarkThousandGroups(b *testing.B) {
	fleet := newFleet(b).Of(1000, 5)
	c := bareCluster(b, fleet)
	last, current := bothBuilds(b)
	lastProgram, program := freshCopy(b, last), freshCopy(b, current)
	nothing := nullCore(b)
	const loops = 5
	var ready, listed, ours, null []time.Duration
	var peaks, peaksBefore []float64
	for range rounds {
		old := serveFleet(b, lastProgram, c.Management.Kubeconfig)
		for range loops {
			old.readLoop(fleet, old.groupIDs())
		}
		peaksBefore = append(peaksBefore, old.usage().PeakMiB)
		old.Kill()

		listed = append(listed, bareList(b, c))
		s := serveFleet(b, program, c.Management.Kubeconfig)
		ready = append(ready, s.ready)
		for range loops {
			ids := s.groupIDs()
			took, instances := s.readLoop(fleet, ids)
			equal(b, "instances", instances, 5000)
			least, _ := nothing.readLoop(fleet, ids)
			ours, null = append(ours, took), append(null, least)
		}
		peaks = append(peaks, s.usage().PeakMiB)
		s.Kill()
	}
	r := ratio(median(ours), median(null))
	report(row{3, "One loop's gRPC reads at 1,000 groups and 5,000 Machines", seconds(median(ours)), fmt.Sprintf("A server that does nothing: %s (%.2f times)", seconds(median(null)), r), "1.5 times", r <= 1.5})
	r = ratio(median(peaks), median(peaksBefore))
	report(row{4, "Peak resident memory at that size", fmt.Sprintf("%.0f MiB", median(peaks)), fmt.Sprintf("%s: %.0f MiB (%.2f times)", rig.LastRelease, median(peaksBefore), r), "1.1 times", r <= 1.1})
	requests := idleRequests(b, c, fleet)
	report(row{4, "Requests on the machine API in three idle loops at that size", fmt.Sprint(requests), "", "0", requests == 0})
	r = ratio(median(ready), median(listed))
	report(row{5, "Start to ready at that size", seconds(median(ready)), fmt.Sprintf("A bare list: %s (%.2f times)", seconds(median(listed)), r), "1.5 times", r <= 1.5})
}

// idleRequests counts the requests of three loops that follow the first.
func idleRequests(b *testing.B, c *rig.Cluster, fleet rig.Fleet) int {
	proxy := newProxy(b, c.Management, "")
	s := serveFleet(b, rig.Binary("scaletx"), proxy.Kubeconfig)
	defer s.Kill()
	ids := s.groupIDs()
	s.readLoop(fleet, ids)
	before := len(proxy.Requests(onMachineAPI))
	for range 3 {
		s.readLoop(fleet, ids)
	}
	return len(proxy.Requests(onMachineAPI)) - before
}

// fed is what a fleet costs that comes from memory.
type fed struct {
	ready, loop, event time.Duration
	peak               float64
}

func feed(b *testing.B, c *rig.Cluster, fleet rig.Fleet) fed {
	defer debug.FreeOSMemory()
	proxy, err := c.Management.NewProxy("")
	check(b, err)
	defer proxy.Close()
	change := proxy.Feed(fleet)
	s := serveFleet(b, rig.Binary("scaletx"), proxy.Kubeconfig)
	defer s.Kill()
	ids := s.groupIDs()
	until(b, "the infrastructure objects", func() bool {
		return len(proxy.Requests(func(r rig.Request) bool { return r.Verb == "watch" && strings.HasPrefix(r.Resource, "hollow") })) >= 2
	})
	var loops []time.Duration
	for range 3 {
		took, instances := s.readLoop(fleet, ids)
		equal(b, "instances", instances, fleet.Groups*fleet.MachinesEach)
		loops = append(loops, took)
	}
	// Enough of them to span several garbage collections at either size.
	const events = 20_000
	before := s.usage().CPU
	for i := range events {
		group, machine := i%fleet.Groups, i/fleet.Groups%fleet.MachinesEach
		change(group, machine, "kubemark://"+fleet.MachineName(group, machine))
	}
	change(0, 0, "kubemark://last")
	until(b, "the last event", func() bool { return s.groupOf(realNode("last")).GetId() != "" })
	return fed{s.ready, median(loops), (s.usage().CPU - before) / events, s.usage().PeakMiB}
}

// typical returns the median of each cost.
func typical(rounds []fed) fed {
	var ready, loop, event []time.Duration
	var peak []float64
	for _, r := range rounds {
		ready, loop, event, peak = append(ready, r.ready), append(loop, r.loop), append(event, r.event), append(peak, r.peak)
	}
	return fed{median(ready), median(loop), median(event), median(peak)}
}

func BenchmarkTenThousandGroups(b *testing.B) {
	fleet := newFleet(b)
	c := bareCluster(b, fleet)
	var smalls, larges []fed
	for range 3 {
		smalls, larges = append(smalls, feed(b, c, fleet.Of(1000, 5))), append(larges, feed(b, c, fleet.Of(10_000, 5)))
	}
	small, large := typical(smalls), typical(larges)
	line := func(what, ours, beside string, r, most float64) {
		report(row{6, "Ten times that size, from memory: " + what, ours, fmt.Sprintf("At 1,000 groups: %s (%.1f times)", beside, r), fmt.Sprintf("%g times", most), r <= most})
	}
	line("start to ready", seconds(large.ready), seconds(small.ready), ratio(large.ready, small.ready), 12)
	line("one loop's reads", seconds(large.loop), seconds(small.loop), ratio(large.loop, small.loop), 12)
	line("peak memory", fmt.Sprintf("%.0f MiB", large.peak), fmt.Sprintf("%.0f MiB", small.peak), ratio(large.peak, small.peak), 12)
	// The same, to within what two runs differ by.
	line("CPU for one Machine's event", milliseconds(large.event), milliseconds(small.event), ratio(large.event, small.event), 1.2)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
