package provisioningrequest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/fit"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/report"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// Autoscaler is what differs between the autoscalers.
type Autoscaler interface {
	// Offers returns those of the groups that the autoscaler scales. Among offers of the same cost, the first is tried first.
	Offers(ctx context.Context, groups []engine.Group) ([]Offer, error)
	// Adopt has the autoscaler manage the Nodes of a scale-up that has committed, and reports whether it does by now. It is called until then.
	Adopt(ctx context.Context, group *engine.Group, nodePool string, machines []engine.Machine) (bool, error)
}

// Offer is a group, with the Nodes that it would give to a request.
type Offer struct {
	Group *engine.Group
	// NodePool names the NodePool that the Nodes would be in, under Karpenter. A group has one offer for each.
	NodePool string
	Node     fit.Node
	// HourlyPrice is that of one Node.
	HourlyPrice float64
	// Room, unless it is nil, is how many Nodes the limits of the NodePool still allow.
	Room *int32
	// Excluded says why the group cannot be used until a person acts. Undecided says why it cannot be judged yet.
	Excluded, Undecided cause.Cause
}

// Config sets up a [Controller].
type Config struct {
	Engine *engine.Engine
	// EngineConfig is the engine's own. Its Workload is where the requests are.
	EngineConfig engine.Config
	Autoscaler   Autoscaler
	// Name is the same for every replica of one autoscaler, and differs from that of any other in the cluster.
	Name string
	// LabelsNodes has a request's Nodes get [NodeLabel], so that its pods can be pinned to them. The autoscaler must then never buy a node for such a pod.
	LabelsNodes bool
}

// Controller serves the requests. One goroutine does all of its work, so it needs no locks.
type Controller struct {
	config  Config
	engine  *engine.Engine
	cluster clients
	events  report.Events
	clock   clock.WithTicker

	known map[types.UID]*request
	// offers is nil until a pass needs it.
	offers []Offer
	// givenUp holds when we last asked the engine to roll back each abandoned scale-up.
	givenUp map[string]time.Time
}

// New returns a Controller. It makes no request.
func New(config Config) (*Controller, error) {
	cluster, err := newClients(config.EngineConfig.Workload)
	if err != nil {
		return nil, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	return &Controller{
		config: config, engine: config.Engine, cluster: cluster,
		events: report.NewEvents(cluster.core.Events(""), config.Engine.Log()), clock: clock.RealClock{}, givenUp: map[string]time.Time{},
	}, nil
}

const (
	// stepTimeout bounds one step of one request, so that it cannot hold up the others for long.
	stepTimeout = 30 * time.Second
	// retryTime is how long a request rests after an error, after a live read that has shown nothing new, or when it has to wait.
	retryTime = 3 * time.Second
	// longestAttempt is more than any group, even of bare metal, takes to join.
	longestAttempt = 6 * time.Hour
)

// pass takes one step for each request that is ours and has not ended, the oldest first. It reports whether there was any such request.
func (c *Controller) pass(ctx context.Context, listed []*unstructured.Unstructured) (unfinished bool) {
	c.takeIn(listed)
	defer func() { c.offers = nil }()
	ours := slices.DeleteFunc(slices.Collect(maps.Values(c.known)), func(r *request) bool { return !r.unanswered() && !r.booked() || !c.isOurs(r) })
	slices.SortFunc(ours, func(a, b *request) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	for _, r := range ours {
		r.outOfTurn = r.attempting() && c.engine.Now().Sub(r.progress.Attempt.Started) > turnTime
		if ctx.Err() != nil || c.engine.Now().Before(r.notBefore) {
			continue
		}
		err := c.step(ctx, r, turns(ours))
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			c.engine.Log().Error(err, "A step for a ProvisioningRequest failed and will be retried", "namespace", r.Namespace, "name", r.Name)
			r.notBefore = c.engine.Now().Add(retryTime)
		}
	}
	return len(ours) > 0
}

// isOurs reports whether a request is for this autoscaler to serve. One that another has accepted is, once that one has plainly left it.
// Our own name changes with the discovery flags, so the other may have been us.
func (c *Controller) isOurs(r *request) bool {
	if by := r.progress.ServedBy; by == "" || by == c.config.Name {
		return true
	}
	validFor, _ := validity(r.Spec.Parameters)
	due := r.CreationTimestamp.Add(validFor)
	switch {
	case r.booked():
		due = r.progress.BookedUntil
	case r.attempting():
		for _, transaction := range c.engine.OpenAllOrNothing() {
			if transaction == r.transaction() {
				return true
			}
		}
		due = r.progress.Attempt.Started.Add(longestAttempt)
	}
	return c.engine.Now().After(due.Add(planner.ForeignGrace))
}

// takeIn brings the known requests up to date with the watch.
func (c *Controller) takeIn(listed []*unstructured.Unstructured) {
	known := make(map[types.UID]*request, len(c.known))
	for _, u := range listed {
		if !isOfOurClass(u) {
			continue
		}
		r := cmp.Or(c.known[u.GetUID()], &request{})
		if err := r.takeIn(u); err != nil {
			c.engine.Log().Error(err, "A ProvisioningRequest does not follow its schema, and is left alone")
			continue
		}
		known[r.UID] = r
	}
	c.known = known
}

func (c *Controller) step(ctx context.Context, r *request, all turns) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	switch {
	case r.booked():
		return c.expireBooking(ctx, r)
	case r.unreadable != nil:
		return c.fail(ctx, r, invalidRequest, r.unreadable.Error())
	case r.attempting():
		return c.follow(ctx, r, all)
	}
	return c.start(ctx, r, all)
}
