package karpenter

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/autoscalerstatus"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/simulator"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

func init() { catalog.RegisterLabels() }

func TestSimulation(t *testing.T) { simulator.Test(t, newSimCore, simulator.EvictionRefused) }

func TestSimulationIsFixedByItsSeed(t *testing.T) { simulator.TestReplay(t, newSimCore) }

// simCore plays Karpenter's core.
type simCore struct {
	simWorkload
	processes []*simProcess
	// increases holds each claim's permission to raise each group that it has named.
	increases map[simAttempt]*simulator.Increase
	gone      []simAttempt
	// ended holds the provider IDs of the claims that were deleted after their launch.
	ended map[string]bool
}

type simAttempt struct {
	claim types.UID
	group *simulator.Group
}

// simProcess is the core in one process.
type simProcess struct {
	simCache
	core    *simCore
	parts   *parts
	behind  bool
	working map[types.UID]bool
}

func newSimCore(w *simulator.World) simulator.Caller {
	c := &simCore{increases: map[simAttempt]*simulator.Increase{}, ended: map[string]bool{}}
	name := metav1.ObjectMeta{Name: "default"}
	c.simWorkload = simWorkload{World: w, class: &v1alpha1.ClusterAPINodeClass{ObjectMeta: name}, pool: &karpv1.NodePool{ObjectMeta: name}, stored: c.claimStored}
	c.pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: v1alpha1.GroupVersion.Group, Kind: "ClusterAPINodeClass", Name: name.Name}
	return c
}

func (*simCore) Labels() map[string]string { return map[string]string{wellknown.MemberLabel: ""} }

func (*simCore) Changed() {}

func (c *simCore) Start(p *simulator.Process) {
	l := &simProcess{core: c, simCache: simCache{simWorkload: &c.simWorkload, process: p, seen: c.claims}, working: map[types.UID]bool{}}
	b := backend{
		settings:   settings{caller: "karpenter", launchTimeout: 90 * time.Second, batchTime: 10 * time.Second},
		scheduler:  p,
		autoscaler: &autoscalerstatus.Watcher{},
	}
	config, err := b.engineConfig(engine.Config{}, "", "")
	if err != nil {
		panic(err)
	}
	b.engine = p.Lead(config)
	l.parts = newParts(b, workload.NewClient(&l.simCache, simLive{&l.simCache}, &l.simCache, p), func() {})
	c.processes = append(c.processes, l)
	p.Go(func() { l.parts.lead(p.Term, 1000*time.Hour) })
	p.AfterFunc(c.Between(0, 3*time.Second), l.catchUp)
}

func (c *simCore) Ask(*simulator.Group) {
	if len(c.claims) > 0 && c.Chance(45) {
		for range 1 + c.IntN(2) {
			_ = c.delete(c.claims[c.IntN(len(c.claims))])
		}
		return
	}
	for range 1 + c.IntN(2) {
		claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "c" + strconv.Itoa(c.version+1)}}
		claim.Spec.NodeClassRef = c.pool.Spec.Template.Spec.NodeClassRef
		// The core's own claims come with a group, unless none could grow. A person's come without.
		if c.Chance(50) {
			claim.Annotations = map[string]string{nodeclaim.GroupAnnotation: c.Groups[c.IntN(len(c.Groups))].ID.String()}
		}
		c.add(claim)
	}
}

func (c *simCore) claimStored(claim *karpv1.NodeClaim) {
	if claim.DeletionTimestamp != nil && claim.Status.ProviderID != "" {
		c.ended[claim.Status.ProviderID] = true
	}
	for _, g := range c.Groups {
		attempt := simAttempt{claim.UID, g}
		if c.increases[attempt] == nil && claim.Annotations[nodeclaim.GroupAnnotation] == g.ID.String() && claim.Annotations[nodeclaim.AdoptAnnotation] == "" {
			c.increases[attempt] = &simulator.Increase{Left: 1, Renewable: true}
			g.Allow(c.increases[attempt])
		}
		if i := c.increases[attempt]; i != nil && claim.Status.ProviderID != "" {
			g.Close(i)
		} else if i != nil && claim.Name == "" {
			c.gone = append(c.gone, attempt)
		}
	}
	c.closeGone()
	for _, l := range c.processes {
		if !l.behind {
			lag := c.Between(time.Millisecond, 50*time.Millisecond)
			l.behind = true
			if l.process.Leads() && c.Injects(simulator.StaleWatch, 8) {
				lag = c.Between(time.Second, 20*time.Second)
			}
			l.process.AfterFunc(lag, l.catchUp)
		}
	}
}

// closeGone ends the permission of each claim that is gone, once the leader's watch has shown that it is deleted. An old leader may have finalized it first.
func (c *simCore) closeGone() {
	c.gone = slices.DeleteFunc(c.gone, func(a simAttempt) bool {
		unseen := slices.ContainsFunc(c.processes, func(l *simProcess) bool {
			return l.process.Leads() && slices.ContainsFunc(l.seen, func(claim *karpv1.NodeClaim) bool { return claim.UID == a.claim && claim.DeletionTimestamp == nil })
		})
		if !unseen {
			a.group.Close(c.increases[a])
		}
		return !unseen
	})
}

func (l *simProcess) catchUp() {
	before := l.seen
	l.seen, l.behind = l.claims, false
	l.core.closeGone()
	for _, old := range before {
		if now := l.seen.get(old.Name); now == nil || now.UID != old.UID {
			l.parts.claimRemoved(old)
		}
	}
	for _, claim := range l.seen {
		l.parts.claimChanged(claim)
		if !l.working[claim.UID] && (claim.DeletionTimestamp != nil || claim.Status.ProviderID == "") {
			l.working[claim.UID] = true
			l.process.Go(func() { l.reconcile(claim) })
		}
	}
	l.parts.loop.Trigger.Fire()
}

// reconcile is the core's lifecycle controller.
func (l *simProcess) reconcile(first *karpv1.NodeClaim) {
	p := l.process
	defer delete(l.working, first.UID)
	var launched *karpv1.NodeClaim
	for pause := time.Second; p.Term.Err() == nil; pause = min(2*pause, time.Minute) {
		claim := l.seen.get(first.Name)
		switch {
		case claim == nil || claim.UID != first.UID:
			return
		case claim.DeletionTimestamp != nil:
			l.finalize(claim)
		case claim.Status.ProviderID != "":
			return
		default:
			if launched == nil || l.Injects(simulator.CallerRepeats, 100) {
				launched = l.launch(claim)
			}
			if launched != nil && !l.Injects(simulator.CallerRepeats, 30) {
				l.register(claim, launched)
			}
		}
		p.Sleep(pause)
	}
}

// launch returns the claim as the core would store it, or nil.
func (l *simProcess) launch(stored *karpv1.NodeClaim) *karpv1.NodeClaim {
	p, claim, start := l.process, stored.DeepCopy(), l.Now()
	if l.Injects(simulator.CallerTimesOut, 30) {
		l.After(l.Between(0, 8*time.Second), func() { _ = l.delete(stored) })
	}
	answer, err := l.parts.provider.Create(p.Term, claim)
	if err == nil {
		l.Say("Create of %s returns %s", claim.Name, answer.Name)
		claim.Status.ProviderID = answer.Status.ProviderID
		return claim
	}
	l.Say("Create of %s returns %v", claim.Name, err)
	if errors.Is(err, engine.ErrOwed) && strings.Contains(err.Error(), "gave up") && l.Now().Sub(start) < simulator.RollbackTime {
		l.Broke(simulator.Durable, "Create did not try to undo its work: %v", err)
	}
	if _, late := errors.AsType[*cloudprovider.CreateError](err); late || cloudprovider.IsInsufficientCapacityError(err) {
		l.write(func() error { return l.delete(stored) })
	}
	return nil
}

// write is one of the core's own. It tries again in its next pass.
func (l *simProcess) write(apply func() error) {
	ctx, cancel := l.process.WithTimeout(l.process.Term, 10*time.Second)
	defer cancel()
	_ = l.process.Write(ctx, apply)
}

func (l *simProcess) register(stored, launched *karpv1.NodeClaim) {
	l.write(func() error {
		return l.change(stored, func(c *karpv1.NodeClaim) {
			c.Annotations, c.Status.ProviderID = patched(c.Annotations, stored.Annotations, launched.Annotations), launched.Status.ProviderID
			c.Status.Conditions = []status.Condition{{Type: karpv1.ConditionTypeRegistered, Status: metav1.ConditionTrue}}
		})
	})
}

func (l *simProcess) finalize(claim *karpv1.NodeClaim) {
	p := l.process
	if claim.Status.ProviderID != "" {
		// The core's Node controller calls Delete too.
		if l.Injects(simulator.CallerRepeats, 50) {
			p.Go(func() { _ = l.parts.provider.Delete(p.Term, claim) })
		}
		err := l.parts.provider.Delete(p.Term, claim)
		l.Say("Delete of %s returns %v", claim.Name, err)
		if !cloudprovider.IsNodeClaimNotFoundError(err) {
			return
		}
	}
	l.write(func() error {
		return l.change(claim, func(c *karpv1.NodeClaim) {
			if c.Status.ProviderID == claim.Status.ProviderID {
				l.Say("claim %s is gone", c.Name)
				c.Name = ""
			}
		})
	})
}

func (c *simCore) Intent(m *simulator.Object) simulator.Intent {
	label := m.Labels[wellknown.ClaimLabel]
	holder := slices.IndexFunc(c.claims, func(claim *karpv1.NodeClaim) bool {
		return string(claim.UID) == label && claim.DeletionTimestamp == nil
	})
	_, member := m.Labels[wellknown.MemberLabel]
	switch {
	case m.First(), slices.ContainsFunc(c.claims, func(claim *karpv1.NodeClaim) bool {
		return claim.Status.ProviderID == m.ProviderID() && claim.DeletionTimestamp == nil
	}):
		return simulator.Wanted
	case c.ended[m.ProviderID()], member && label == "", label != "" && (holder < 0 || !strings.HasSuffix(c.claims[holder].Annotations[nodeclaim.MachineAnnotation], "/"+m.Name)):
		return simulator.Requested
	}
	return simulator.Spare
}

// Settled checks that claims and Machines agree.
func (c *simCore) Settled() {
	claims := slices.Clone(c.claims)
	for _, g := range c.Groups {
		for _, m := range g.Machines() {
			label := m.Labels[wellknown.ClaimLabel]
			i := slices.IndexFunc(claims, func(claim *karpv1.NodeClaim) bool {
				return string(claim.UID) == label && claim.Status.ProviderID == m.ProviderID()
			})
			switch _, member := m.Labels[wellknown.MemberLabel]; {
			case i >= 0 && !m.First() && claims[i].DeletionTimestamp == nil:
				claims = slices.Delete(claims, i, i+1)
			case member || label != "":
				c.Broke(simulator.NoResidue, "%s keeps the label of claim %q", m.Name, label)
			case !g.Predates(m):
				c.Broke(simulator.Settles, "%s has no claim", m.Name)
			}
		}
	}
	for _, claim := range claims {
		c.Broke(simulator.Settles, "claim %s has no Machine", claim.Name)
	}
}
