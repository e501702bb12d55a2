package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// ErrAnswered means that another engine has answered a ping.
var ErrAnswered = errors.New("a scaletx is running for it")

const (
	// pingTime is how long other engines have to answer. Each answer starts it
	// afresh, since an engine with a rate limit needs longer for many groups.
	pingTime = 10 * time.Second
	// unpingTries is how often we try to take a ping off through a failing API server.
	unpingTries = 4
)

// ping is one value of [machineapi.PingLabel] on one group.
type ping struct {
	id    machineapi.ID
	value string
}

// Ping finds the groups in which another engine is at work. It labels each one, and waits for such an engine to take
// the label off, which needs no right and no write that a provider does not have already. The result has [ErrAnswered] for those groups,
// another error for a group of which it cannot tell, and nothing for the rest. A paused group is not asked, as nobody writes to it.
//
// Ping takes its labels off again, even when ctx ends. A ReadOnly engine may call it. An engine that leads
// would answer itself, unless it is OnDemand and has had no other call for these groups.
func (e *Engine) Ping(ctx context.Context, ids ...machineapi.ID) map[machineapi.ID]error {
	value, results, written := e.host.NewID(), map[machineapi.ID]error{}, map[machineapi.ID]platform.Meta{}
	// A write that was cut short could land after we had looked for its label.
	lasting := context.WithoutCancel(ctx)
	var sent []machineapi.ID
	for _, id := range ids {
		if _, view, found := e.glance(id); !found || view.Group.Paused.Holds() || ctx.Err() != nil {
			continue
		}
		sent = append(sent, id)
		results[id] = e.onConflict(lasting, func() (err error) {
			written[id], err = e.api.Ping(lasting, id, value)
			return err
		})
	}

	waiting := slices.DeleteFunc(slices.Clone(sent), func(id machineapi.ID) bool { return results[id] != nil })
	deadline := e.host.Now().Add(pingTime)
	_ = e.poll(ctx, func() bool { // The end of ctx is reported below.
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(id machineapi.ID) bool {
			s := e.storeOf(id.Kind).get(id.Namespace, id.Name)
			return s == nil || !older(s.Meta, written[id]) && s.Labels[wellknown.PingLabel] != value
		})
		if len(waiting) < before {
			deadline = e.host.Now().Add(pingTime)
		}
		return len(waiting) == 0 || !e.host.Now().Before(deadline)
	})

	// The API server has the last word, as our cache may be behind.
	for _, id := range sent {
		unanswered, err := e.unping(lasting, ping{id, value})
		switch {
		case err != nil && results[id] == nil:
			results[id] = fmt.Errorf("taking the label %s off again: %w", wellknown.PingLabel, err)
		case !unanswered && results[id] == nil:
			results[id] = ErrAnswered
		}
	}
	for _, id := range ids {
		if results[id] = cmp.Or(results[id], context.Cause(ctx)); results[id] == nil {
			delete(results, id)
		}
	}
	return results
}

// unping takes a ping off, and reports whether it was this call that did so.
func (e *Engine) unping(ctx context.Context, p ping) (took bool, err error) {
	for try := range unpingTries {
		if try > 0 {
			e.pause(ctx, firstRetry<<try)
		}
		err = e.onConflict(ctx, func() error {
			found, err := e.api.Unping(ctx, p.id, p.value)
			// A write whose reply was lost may have landed. One that conflicted has not.
			took = took || found && !apierrors.IsConflict(err)
			return err
		})
		if err == nil || refusal(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
			break
		}
	}
	return took, err
}

// answerPing takes a ping off the group, if this engine is at work there. It does not
// wait for the group's turn, which a slow step could hold for longer than the sender waits.
func (g *group) answerPing() {
	e := g.engine
	s := e.storeOf(g.id.Kind).get(g.id.Namespace, g.id.Name)
	if s == nil || s.Labels[wellknown.PingLabel] == "" || e.config.ReadOnly {
		return
	}
	p := ping{g.id, s.Labels[wellknown.PingLabel]}
	if _, answering := e.chores.pings.LoadOrStore(p, true); answering {
		return
	}
	e.spawn(e.lead, func(ctx context.Context) {
		defer e.chores.pings.Delete(p)
		_, view, found := e.glance(g.id)
		if !found || view.Group.Paused.Holds() {
			return
		}
		// A provider also selects groups that it leaves alone, such as those of the other autoscaler or of another cluster.
		atWork := e.config.scales(s) && !e.foreign(s) && (!e.config.Claims || view.Group.Enrolled)
		if _, open := unfinished(view); !open && !atWork && !e.config.OnDemand {
			return
		}
		if _, err := e.unping(ctx, p); err != nil && ctx.Err() == nil {
			e.config.Log.Error(err, `"scaletx clean" could not be told that this process runs for the group`, "group", g.id.String())
		}
	})
}
