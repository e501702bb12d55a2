package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// removal is one way to have scaletx remove a Machine from a group of two, again and again.
type removal struct {
	*group
	// fill asks for two Machines.
	fill func()
	// start asks for the removal, and finish waits until whoever asked is done with it.
	start  func(victim string)
	finish func()
}

// replaceTrials runs one trial, or in a soak 50 of them over several groups at once. A group stops at its first failure.
func replaceTrials(t *testing.T, proxy *rig.Proxy, prepare func(t *testing.T, group string) removal) {
	groups, each := 1, 1
	if soaking() {
		groups, each = 5, 10
	}
	results := make([]trialResults, groups)
	var running sync.WaitGroup
	for i := range groups {
		name := fmt.Sprint("workers", i)
		// These subtests start together without calling Parallel, so that they do not queue behind other tests.
		running.Go(func() { t.Run(name, func(t *testing.T) { prepare(t, name).repeat(proxy, each, &results[i]) }) })
	}
	running.Wait()

	var all trialResults
	for _, r := range results {
		all.right, all.missed, all.longest = all.right+r.right, all.missed+r.missed, max(all.longest, r.longest)
	}
	t.Logf("%d of %d trials removed the named Machine and no other, with the manifest replaced at most %s after the decrement; %d more missed the window and were repeated",
		all.right, groups*each, all.longest.Round(time.Millisecond), all.missed)
}

type trialResults struct {
	right, missed int
	// longest is the longest delay of a trial that counted.
	longest time.Duration
}

// moment is when a trial replaces the manifest.
type moment int

const (
	// At beforeTheReply the decrement is applied, and scaletx has yet to learn that. Its caller is still asking for the victim.
	beforeTheReply moment = iota
	// At atTheNextRead scaletx has read the ledger back, and is about to answer its caller. Only the mark then tells of the victim.
	atTheNextRead
)

var moments = []moment{atTheNextRead, beforeTheReply, atTheNextRead, atTheNextRead, atTheNextRead}

// repeat runs trials until this many have hit the window. One that misses it must still remove the right Machine.
func (r removal) repeat(proxy *rig.Proxy, count int, results *trialResults) {
	const maxMissesInARow = 20
	var kept string
	for misses := 0; results.right < count; {
		r.fill()
		pair := r.rests(2).Joined()
		if kept != "" && !slices.Contains(pair, kept) {
			r.t.Fatalf("%s went after the trial that it had survived", kept)
		}
		kept = pair[0]
		victim := pair[1]
		until(r.t, "both Nodes to be Ready", func() bool { return nodeIsReady(r.node(kept)) && nodeIsReady(r.node(victim)) })

		delay, miss := r.replaceAtTheDecrement(proxy, victim, moments[results.right%len(moments)])
		r.restsWithOnly(kept, victim)
		r.finish()
		r.restsWithOnly(kept, victim)
		if miss == "" {
			results.right, results.longest, misses = results.right+1, max(results.longest, delay), 0
			continue
		}
		r.t.Log("the trial does not count: " + miss)
		results.missed++
		if misses++; misses == maxMissesInARow {
			r.t.Fatalf("%d trials in a row missed the window", misses)
		}
	}
}

// replaceAtTheDecrement starts the removal, and replaces the manifest at a moment after the replicas are lowered.
// It returns an upper bound on the time between the two writes, and the reason if the second missed the window.
func (r removal) replaceAtTheDecrement(proxy *rig.Proxy, victim string, at moment) (delay time.Duration, miss string) {
	decrement := proxy.Intercept(r.writeOf(1))
	defer decrement.Release()
	r.start(victim)
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	sent, err := decrement.Wait(ctx)
	if err != nil {
		r.t.Fatalf("the replicas were not lowered for %s: %v", victim, err)
	}
	held := decrement
	if at == atTheNextRead {
		held = proxy.Intercept(r.endOfALiveRead())
		defer held.Release()
		decrement.Release()
		_, err = held.Wait(ctx)
		check(r.t, err)
	}
	overwritten, err := r.Replace(ctx)
	delay = time.Since(sent)
	check(r.t, err)
	held.Release()

	equal(r.t, "the replicas when the manifest was replaced", *overwritten.Spec.Replicas, 1)
	switch {
	case overwritten.Annotations[wellknown.LedgerAnnotation] == "":
		return delay, "the ledger was already gone"
	case len(r.state().Joined()) < 2:
		return delay, "the MachineSet may already have chosen"
	case delay > time.Second:
		return delay, fmt.Sprint("the manifest was replaced after ", delay)
	}
	return delay, ""
}

// endOfALiveRead matches the last request of the next live read, which gets the group once more after listing its Machines.
func (r removal) endOfALiveRead() func(rig.Request) bool {
	var listed atomic.Bool
	return func(q rig.Request) bool {
		if r.machineList(q) {
			listed.Store(true)
		}
		return listed.Load() && q.Verb == "get" && q.Resource == "machinedeployments" && q.Name == r.ID.Name
	}
}

// restsWithOnly waits for the victim to go, and fails as soon as the other Machine is being deleted.
func (r removal) restsWithOnly(kept, victim string) {
	r.await(func(s rig.State) error {
		if !slices.ContainsFunc(s.Machines, func(m clusterv1.Machine) bool { return m.Name == kept && m.DeletionTimestamp == nil }) {
			r.t.Fatalf("the working Machine %s was deleted when %s was to go", kept, victim)
		}
		return s.AtRest(1)
	})
}

func nodeIsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
