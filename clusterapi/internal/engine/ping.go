package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/internal/watchcache"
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

// ping is one value of [wellknown.PingLabel] on one group.
type ping struct {
	id    machineapi.ID
	value string
}

// Pinger is the part of an [Engine] that finds out whether another engine is at work in a group, and tells another that asks.
type Pinger struct {
	*services
	groups *registry
	// answering holds, as keys, the pings that are being answered.
	answering sync.Map
}

// Ping finds the groups in which another engine is at work. It labels each one, and waits for such an engine to take
// the label off, which needs no right and no write that a provider does not have already. The result has [ErrAnswered] for those groups,
// another error for a group of which it cannot tell, and nothing for the rest. A paused group is not asked, as nobody writes to it.
//
// Ping takes its labels off again, even when ctx ends. A ReadOnly engine may call it. An engine that leads
// would answer itself, unless it is OnDemand and has had no other call for these groups.
func (p *Pinger) Ping(ctx context.Context, ids ...machineapi.ID) map[machineapi.ID]error {
	value, results, written := p.host.NewID(), map[machineapi.ID]error{}, map[machineapi.ID]platform.Meta{}
	// A write that was cut short could land after we had looked for its label.
	lasting := context.WithoutCancel(ctx)
	var sent []machineapi.ID
	for _, id := range ids {
		if _, view, found := p.groups.peek(id); !found || view.Group.Paused.Holds() || ctx.Err() != nil {
			continue
		}
		sent = append(sent, id)
		results[id] = p.onConflict(lasting, func() (err error) {
			written[id], err = p.api.Ping(lasting, id, value)
			return err
		})
	}

	p.awaitAnswers(ctx, slices.DeleteFunc(slices.Clone(sent), func(id machineapi.ID) bool { return results[id] != nil }), written, value)

	// The API server has the last word, as our cache may be behind.
	for _, id := range sent {
		unanswered, err := p.unping(lasting, ping{id, value})
		switch {
		case err != nil && results[id] == nil:
			results[id] = fmt.Errorf("taking the label %s off again: %w", wellknown.PingLabel, err)
		case !unanswered && results[id] == nil:
			results[id] = ErrAnswered
		}
	}
	for _, id := range ids {
		results[id] = cmp.Or(results[id], context.Cause(ctx))
		if results[id] == nil {
			delete(results, id)
		}
	}
	return results
}

// awaitAnswers returns when the label is off each of the groups, when none has answered for pingTime, or when ctx ends.
// written has the version of each group that our label made, since an older one in the cache lacks the label too.
func (p *Pinger) awaitAnswers(ctx context.Context, waiting []machineapi.ID, written map[machineapi.ID]platform.Meta, value string) {
	deadline := p.host.Now().Add(pingTime)
	_ = host.Poll(ctx, p.host, func() bool {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(id machineapi.ID) bool {
			s := p.cache.Scalable(id)
			return s == nil || !watchcache.Older(s.Meta, written[id]) && s.Labels[wellknown.PingLabel] != value
		})
		if len(waiting) < before {
			deadline = p.host.Now().Add(pingTime)
		}
		return len(waiting) == 0 || !p.host.Now().Before(deadline)
	})
}

// unping takes a ping off, and reports whether it was this call that did so.
func (p *Pinger) unping(ctx context.Context, sent ping) (took bool, err error) {
	for try := range unpingTries {
		if try > 0 {
			host.Sleep(p.host, firstRetry<<try, ctx.Done())
		}
		err = p.onConflict(ctx, func() error {
			found, err := p.api.Unping(ctx, sent.id, sent.value)
			// A write whose reply was lost may have landed. One that conflicted has not.
			took = took || found && !apierrors.IsConflict(err)
			return err
		})
		if err == nil || isRefusal(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
			break
		}
	}
	return took, err
}

// answerPing takes a ping off a group, if this engine is at work there. It does not
// wait for the group's lock, which a slow step could hold for longer than the sender waits.
func (p *Pinger) answerPing(id machineapi.ID) {
	s := p.cache.Scalable(id)
	if s == nil || s.Labels[wellknown.PingLabel] == "" || p.config.ReadOnly {
		return
	}
	received := ping{id, s.Labels[wellknown.PingLabel]}
	if _, answering := p.answering.LoadOrStore(received, true); answering {
		return
	}
	p.tasks.Go(p.term.ctx, func(ctx context.Context) {
		defer p.answering.Delete(received)
		_, view, found := p.groups.peek(id)
		if !found || view.Group.Paused.Holds() {
			return
		}
		// A provider also selects groups that it leaves alone, such as those of another autoscaler or of another cluster.
		atWork := p.scope.scales(s) && !p.scope.isOfOtherCluster(s) && (!p.config.Claims || view.Group.Enrolled)
		if _, open := unfinished(view); !open && !atWork && !p.config.OnDemand {
			return
		}
		if _, err := p.unping(ctx, received); err != nil && ctx.Err() == nil {
			p.config.Log.Error(err, `"scaletx clean" could not be told that this process runs for the group`, "group", id.String())
		}
	})
}
