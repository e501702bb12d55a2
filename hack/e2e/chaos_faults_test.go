package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// chaosFault is a kind of fault that every run must have seen take effect.
type chaosFault string

const (
	podsCame            chaosFault = "pods came"
	podsWent            chaosFault = "pods went"
	quotaRefused        chaosFault = "quota refused a Machine"
	writeRefused        chaosFault = "write refused"
	writeReplyLost      chaosFault = "reply lost"
	processKilled       chaosFault = "process killed"
	transactionWiped    chaosFault = "manifest replaced in a transaction"
	replacedAtDecrement chaosFault = "manifest replaced at a decrement"
)

var chaosFaults = []chaosFault{podsCame, podsWent, quotaRefused, writeRefused, writeReplyLost, processKilled, transactionWiped, replacedAtDecrement}

// actors returns the sources of trouble. Each is called over and over, beside the others, and does one deed a call.
func (c *chaos) actors() []func(context.Context, dice) error {
	return []func(context.Context, dice) error{c.movePods, c.flapQuota, c.refuseWrites, c.loseReply, c.kill, c.replace, c.replaceAtADecrement}
}

type dice struct{ *rand.Rand }

func (d dice) seconds(least, most int) time.Duration {
	return time.Duration(least)*time.Second + time.Duration(d.Int64N(int64(most-least)*int64(time.Second)))
}

func (d dice) pause(ctx context.Context, least, most int) error {
	select {
	case <-time.After(d.seconds(least, most)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// movePods raises the load and lowers it. Each time it mostly waits for the autoscaler to follow, but at times moves on sooner.
func (c *chaos) movePods(ctx context.Context, d dice) error {
	high, low := 3+d.Int32N(mostPods-2), d.Int32N(2)
	err := c.setLoad(ctx, d, podsCame, high, func(ctx context.Context) bool {
		pods, err := c.large.Pods(ctx)
		return err == nil && len(pods.Running) == int(high)
	})
	if err != nil {
		return err
	}
	return c.setLoad(ctx, d, podsWent, low, func(ctx context.Context) bool {
		states, err := c.states(ctx)
		return err == nil && states[0].Replicas+states[1].Replicas <= 2
	})
}

func (c *chaos) setLoad(ctx context.Context, d dice, fault chaosFault, large int32, followed func(context.Context) bool) error {
	small := d.Int32N(4)
	if err := errors.Join(c.large.SetPods(ctx, large), c.small.SetPods(ctx, small)); err != nil {
		return err
	}
	c.fire(fault, fmt.Sprintf("%d large and %d small", large, small))
	wait, cancel := context.WithTimeout(ctx, d.seconds(15, 75))
	defer cancel()
	_ = poll(wait, followed) // The load moves on either way.
	return d.pause(ctx, 0, 5)
}

// flapQuota takes all quota away until a Machine has been refused, and gives it back to one group after the other.
func (c *chaos) flapQuota(ctx context.Context, d dice) error {
	if err := d.pause(ctx, 0, 40); err != nil {
		return err
	}
	before, err := c.refusedMachines(ctx)
	if err != nil {
		return err
	}
	for _, g := range c.groups {
		g.SetCloud(rig.Cloud{Quota: new(0)})
	}
	err = poll(ctx, func(ctx context.Context) bool {
		names, err := c.refusedMachines(ctx)
		return err == nil && slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(before, name) })
	})
	if err != nil {
		return err
	}
	c.fire(quotaRefused, "neither group has any")
	for _, i := range d.Perm(len(c.groups)) {
		if err := d.pause(ctx, 0, 8); err != nil {
			return err
		}
		c.groups[i].SetCloud(workingCloud)
		c.note("quota is back for " + c.groups[i].ID.Name)
	}
	return d.pause(ctx, 20, 40)
}

func (c *chaos) refusedMachines(ctx context.Context) (names []string, err error) {
	states, err := c.states(ctx)
	for _, s := range states {
		for _, m := range s.Machines {
			if strings.Contains(fmt.Sprint(m.Status.Conditions), "Quota exceeded") {
				names = append(names, m.Name)
			}
		}
	}
	return names, err
}

func (c *chaos) refuseWrites(ctx context.Context, d dice) error {
	codes := []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}
	return c.failWrites(ctx, d, writeRefused, rig.Fault{Refuse: codes[d.IntN(len(codes))], Times: 1 + d.IntN(4)})
}

func (c *chaos) loseReply(ctx context.Context, d dice) error {
	return c.failWrites(ctx, d, writeReplyLost, rig.Fault{LoseReply: true, Times: 1})
}

// failWrites keeps a fault on both proxies until it has been used up on one.
func (c *chaos) failWrites(ctx context.Context, d dice, kind chaosFault, fault rig.Fault) error {
	if err := d.pause(ctx, 2, 20); err != nil {
		return err
	}
	// NodeClaims are written far more often than the rest, and would otherwise draw nearly every fault.
	resources := [][]string{{"machinedeployments"}, {"machines"}, {"machinedeployments", "machines", "nodeclaims"}}[d.IntN(3)]
	fault.Match = writeTo(resources...)
	management, workload := c.management.Inject(fault), c.workload.Inject(fault)
	err := poll(ctx, func(context.Context) bool { return max(management.Hits(), workload.Hits()) == fault.Times })
	management.Stop()
	workload.Stop()
	if hits := management.Hits() + workload.Hits(); hits > 0 {
		c.fire(kind, fmt.Sprintf("%d to %s", hits, resources))
	}
	return err
}

// kill ends the autoscaler as kill -9 does, and starts another.
func (c *chaos) kill(ctx context.Context, d dice) error {
	if err := d.pause(ctx, 20, 70); err != nil {
		return err
	}
	err := c.nowOrAt(ctx, d, writeTo("machinedeployments", "machines"), func(when string) error {
		if err := c.stillRuns(); err != nil {
			return err
		}
		c.autoscaler.Kill()
		c.fire(processKilled, when)
		return nil
	})
	if err != nil {
		return err
	}
	// The next process starts even if the faults have stopped meanwhile.
	_ = d.pause(ctx, 0, 5)
	next, err := c.start(context.WithoutCancel(ctx))
	if next != nil {
		c.autoscaler = next
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errProcess, err)
	}
	return nil
}

func (c *chaos) replace(ctx context.Context, d dice) error {
	if err := d.pause(ctx, 5, 30); err != nil {
		return err
	}
	return c.nowOrAt(ctx, d, writeTo("machinedeployments", "machines"), func(when string) error { return c.replaceManifests(ctx, when) })
}

// replaceAtADecrement aims at the moment when the replicas are lowered and the MachineSet has yet to choose a Machine.
func (c *chaos) replaceAtADecrement(ctx context.Context, d dice) error {
	decrement := c.management.Intercept(func(r rig.Request) bool { return strings.Contains(writeName(r), "lowered") })
	defer decrement.Release()
	if _, err := decrement.Wait(ctx); err != nil {
		return err
	}
	if err := c.replaceManifests(ctx, "at a decrement"); err != nil {
		return err
	}
	decrement.Release()
	c.fire(replacedAtDecrement, "both groups")
	return d.pause(ctx, 0, 30)
}

// replaceManifests replaces both groups' manifests, as a GitOps tool does in one sync.
func (c *chaos) replaceManifests(ctx context.Context, when string) error {
	for _, g := range c.groups {
		overwritten, err := g.Replace(ctx)
		if err != nil {
			return err
		}
		text := overwritten.Annotations[wellknown.LedgerAnnotation]
		if ledger, err := planner.ParseLedger(text); err == nil && ledger.Busy() {
			c.fire(transactionWiped, fmt.Sprint(g.ID.Name, " ", when, ", with ", *overwritten.Spec.Replicas, " replicas and ", ledgerEntries(text)))
		} else {
			c.note(fmt.Sprint("manifest replaced: ", g.ID.Name, " ", when))
		}
	}
	return nil
}

// nowOrAt does the deed at once, or more often between the next matching write and its reply.
func (c *chaos) nowOrAt(ctx context.Context, d dice, match func(rig.Request) bool, deed func(when string) error) error {
	if d.IntN(3) == 0 {
		return deed("at a random time")
	}
	write := c.management.Intercept(match)
	defer write.Release()
	if _, err := write.Wait(ctx); err != nil {
		return err
	}
	return deed("at a write")
}

func writeTo(resources ...string) func(rig.Request) bool {
	return func(r rig.Request) bool { return r.IsWrite() && !r.DryRun && slices.Contains(resources, r.Resource) }
}

func (c *chaos) states(ctx context.Context) (states []rig.State, err error) {
	for _, g := range c.groups {
		s, err := g.State(ctx)
		if err != nil {
			return nil, err
		}
		states = append(states, s)
	}
	return states, nil
}

// poll waits until the condition holds or ctx ends.
func poll(ctx context.Context, holds func(context.Context) bool) error {
	return rig.Until(ctx, func(ctx context.Context) error {
		if holds(ctx) {
			return nil
		}
		return errors.New("the condition does not hold")
	})
}
