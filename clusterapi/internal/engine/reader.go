package engine

import (
	"cmp"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Reader is the part of an [Engine] that answers questions. It works from the cache, makes no request, and does not need the engine to lead.
type Reader struct {
	*services
	groups *registry
}

// Group returns one selected group.
func (r *Reader) Group(id machineapi.ID) (Group, bool) {
	objects, view, found := r.groups.peek(id)
	if !found {
		return Group{}, false
	}
	return r.summarize(objects.Group, view), true
}

// Groups returns every selected group, in order of ID. That includes those that a NodeGroupSet has yet to make.
func (r *Reader) Groups() []Group {
	ids := r.allIDs()
	groups := make([]Group, 0, len(ids)) // A Group is large, so a slice that grew would leave megabytes of garbage at 1,000 groups.
	for _, id := range ids {
		if g, ok := r.Group(id); ok {
			groups = append(groups, g)
		}
	}
	return groups
}

func compareIDs(a, b machineapi.ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Templates is [Reader.Groups] with only each group's ID, Labels, Settings and Template. It does not look at Machines.
func (r *Reader) Templates() []Group {
	var groups []Group
	for _, id := range r.allIDs() {
		if s := r.scalable(id); s != nil && r.scope.selects(s) {
			template, _ := r.templates.of(s)
			groups = append(groups, Group{ID: s.ID(), Labels: s.Labels, Settings: s.Settings, Template: template})
		}
	}
	return groups
}

// Outline returns what a Machine and its group are made from, at a cost that does not grow with the group.
// The group has only its ID, Labels, Settings, Revision and Enrolled. The Machine has only its Name, Claim and Outdated.
func (r *Reader) Outline(at Location) (_ Group, _ Machine, found bool) {
	s, m := r.cache.Scalable(at.Group), r.cache.Machine(at.Group.Namespace, at.Machine)
	if s == nil || m == nil {
		return Group{}, Machine{}, false
	}
	group := Group{ID: s.ID(), Labels: s.Labels, Settings: s.Settings, Revision: s.Revision, Enrolled: s.Enrolment() != ""}
	return group, Machine{Name: m.Name, Claim: m.State.Claim, Outdated: m.IsOutdated(r.cache.SetsOf(s))}, true
}

// AwaitsCloud reports whether a scale-up of the group has a replica that the cloud has neither started nor refused.
func (r *Reader) AwaitsCloud(id machineapi.ID) bool {
	_, view, found := r.groups.peek(id)
	return found && slices.ContainsFunc(planner.TakeInventory(view).Pending, planner.PendingReplica.AwaitsCloud)
}

// Try returns the error with which a Grow by delta, or a Shrink of the victims, would be
// refused now. Otherwise it says what the request would wait for, if anything.
func (r *Reader) Try(id machineapi.ID, delta int32, victims ...planner.Victim) (waits cause.Cause, err error) {
	return r.try(id, planner.Resize{Delta: delta}, victims)
}

// TryAllOrNothing is [Reader.Try] for [Scaler.GrowAllOrNothing].
func (r *Reader) TryAllOrNothing(id machineapi.ID, delta int32) (waits cause.Cause, err error) {
	return r.try(id, planner.Resize{Delta: delta, AllOrNothing: true}, nil)
}

func (r *Reader) try(id machineapi.ID, resize planner.Resize, victims []planner.Victim) (waits cause.Cause, err error) {
	defer wrap(&err, "%s", id)
	return r.groups.try(id, resize, victims)
}

func (r *registry) try(id machineapi.ID, resize planner.Resize, victims []planner.Victim) (waits cause.Cause, err error) {
	_, view, found := r.peek(id)
	if !found {
		return cause.Cause{}, ErrNotFound
	}
	now := r.host.Now()
	if resize.Delta != 0 {
		resize.ID, resize.Deadline = "resize", now.Add(callTimeout)
		view.Requests.Resizes = []planner.Resize{resize}
	}
	if len(victims) > 0 {
		view.Requests.Removals = []planner.Removal{{ID: "removal", Victims: victims, Deadline: now.Add(callTimeout)}}
	}
	step := planner.Next(view, now)
	for _, a := range step.Answers {
		if a.Err != nil {
			return cause.Cause{}, r.explainBounds(id, a.Err)
		}
	}
	if step.Write != nil {
		return cause.Cause{}, nil
	}
	return step.Blocked, nil
}

// Rights lists what the engine needs in the management cluster. Before Start, that leaves out what depends on the infrastructure provider.
func (r *Reader) Rights() []platform.Right {
	rights := slices.Concat(r.api.Rights(), r.cache.InfrastructureRights())
	readsEvents := func(s *platform.Scalable) bool { return r.scope.selects(s) && s.Provider.ReportsInEvents() }
	if slices.ContainsFunc(r.cache.Scalables(), readsEvents) {
		rights = append(rights, platform.EventsRight())
	}
	rights = append(rights, r.groupSetRights()...)
	return rights
}
