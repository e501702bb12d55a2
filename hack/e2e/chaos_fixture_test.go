package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// chaos is one autoscaler on two small groups, with a proxy before each of its clusters.
type chaos struct {
	seed                 uint64
	cluster              *rig.Cluster
	groups               []*group
	bounds               map[string]bounds
	management, workload *rig.Proxy
	// Each pod of large needs a node. Those of small fit anywhere, so the autoscaler has nodes to drain.
	large, small rig.App
	// start runs the autoscaler until it is ready.
	start func(context.Context) (*rig.Autoscaler, error)
	// autoscaler is its current process.
	autoscaler *rig.Autoscaler

	mu    sync.Mutex
	fired map[chaosFault]int
	diary strings.Builder
}

type bounds struct{ min, max int32 }

// mostPods is more than either group can hold, and fewer than both can.
const mostPods = 5

func newChaos(t *testing.T, cluster *rig.Cluster, seed uint64, karpenter bool) *chaos {
	c := &chaos{
		seed: seed, cluster: cluster, bounds: map[string]bounds{"first": {1, 4}, "second": {0, 3}}, fired: map[chaosFault]int{},
		management: newProxy(t, cluster.Management, ""), workload: newProxy(t, cluster.Workload, ""),
		large: rig.App{Cluster: cluster, Name: "large"}, small: rig.App{Cluster: cluster, Name: "small", Portless: true, CPU: "200m"},
	}
	// The waits are cut so that a run of a few minutes goes through each of them many times.
	short := waits("shortage-wait", "2s", "retry-wait", "5s", "hold-grace", "20s", "resume-grace", "5s", "backoff-initial", "2s", "backoff-max", "5s")
	for _, name := range []string{"first", "second"} {
		b := c.bounds[name]
		c.groups = append(c.groups, newGroup(t, cluster, rig.GroupSpec{
			Name: name, Replicas: b.min, Min: b.min, Max: b.max, Karpenter: karpenter, Cloud: workingCloud, Annotations: short,
		}))
	}
	return c
}

// workingCloud takes a moment to boot an instance, so that faults find scale-ups under way.
var workingCloud = rig.Cloud{BootDelay: 2 * time.Second}

func (c *chaos) access() rig.Access {
	return rig.Access{Management: c.management.Kubeconfig, Workload: c.workload.Kubeconfig}
}

// run lets the faults loose, sees the cluster recover from them, and then judges all that happened to it.
func (c *chaos) run(t *testing.T) {
	journal, err := c.cluster.NewJournal(t.Context())
	check(t, err)
	t.Cleanup(func() {
		if c.autoscaler == nil {
			return
		}
		if c.autoscaler.Kill(); t.Failed() {
			t.Logf("what was done to the cluster:\n%s\nthe end of the last process's log:\n%s", &c.diary, c.autoscaler.Tail(40))
		}
	})
	c.autoscaler, err = c.start(t.Context())
	check(t, err)
	// This is deferred so that a cluster which never recovers is judged too.
	defer c.judge(t, journal)

	check(t, c.injectFaults(t.Context()))
	c.note("the faults have stopped")
	for _, g := range c.groups {
		g.SetCloud(rig.Cloud{})
	}
	run(t, c.large, mostPods)
	run(t, c.small, 2)
	run(t, c.large, 0)
	run(t, c.small, 0)
	var left int
	for _, g := range c.groups {
		least := int(c.bounds[g.ID.Name].min)
		g.await(func(s rig.State) error {
			if names := claimed(s); len(names) > 0 {
				return fmt.Errorf("the Machines %q are still claimed", names)
			}
			return s.AtRest(least)
		})
		left += least
	}
	check(t, c.stillRuns())
	until(t, "the watches to catch up", func() bool {
		changes, err := journal.Changes()
		check(t, err)
		v := replay(changes, c.bounds)
		return len(v.machines) == left && len(v.nodes) == left && len(v.pods) == 0
	})
}

// injectFaults runs every actor for the length of the run. Each draws from a stream of its own, so a seed
// fixes what each one does and how long it pauses, though not how that falls among the cluster's own events.
func (c *chaos) injectFaults(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, *chaosLength)
	defer cancel()
	actors, ctx := errgroup.WithContext(ctx)
	var stream uint64
	for _, act := range c.actors() {
		stream++
		random := dice{rand.New(rand.NewPCG(c.seed, stream))}
		actors.Go(func() error {
			for ctx.Err() == nil {
				// The end of the run cuts an actor short, and that is no failure.
				if err := act(ctx, random); err != nil && (ctx.Err() == nil || errors.Is(err, errProcess)) {
					return err
				}
			}
			return nil
		})
	}
	return actors.Wait()
}

var errProcess = errors.New("the autoscaler is not running")

func (c *chaos) stillRuns() error {
	if status, exited := c.autoscaler.Status(); exited {
		return fmt.Errorf("%w: it has exited by itself with %d", errProcess, status)
	}
	return nil
}

func (c *chaos) judge(t *testing.T, journal *rig.Journal) {
	changes, err := journal.Changes()
	if err != nil {
		t.Error(err)
	}
	v := replay(changes, c.bounds)
	for _, breach := range v.breaches {
		t.Error(breach)
	}
	var counts []string
	for _, fault := range chaosFaults {
		counts = append(counts, fmt.Sprint(fault, ": ", c.fired[fault]))
		if c.fired[fault] == 0 {
			t.Errorf("this fault never fired: %s", fault)
		}
	}
	t.Logf("%d changes of replicas; %d Machines deleted, %d of them chosen and drained; %s", v.scalings, v.deleted, v.drained, strings.Join(counts, ", "))
}

// fire counts a fault that has had its effect.
func (c *chaos) fire(fault chaosFault, detail string) {
	c.note(fmt.Sprint(fault, ": ", detail))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fired[fault]++
}

func (c *chaos) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(&c.diary, time.Now().Format(chaosTime), text)
}

const chaosTime = "15:04:05.000"
