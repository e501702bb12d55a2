package engine

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Group is a node group at one moment. Its maps are shared and must not be changed.
type Group struct {
	ID         machineapi.ID
	Labels     map[string]string
	Generation int64
	Settings   platform.Settings
	Template   platform.Template
	// Cluster is the name of its cluster. Elsewhere is set if its Nodes are Ready in another than the workload cluster.
	Cluster        string
	NodesElsewhere bool
	// OtherCluster is set by [Config.Claims].
	OtherCluster bool
	// JoinTimeout is how long a new replica has to become a Node.
	JoinTimeout time.Duration
	// Revision changes when only new Machines could match the template.
	Revision string
	// Enrolled is set once [Engine.Enroll] has been called for the group. Enrolment is then the record of that, for [Engine.EnrollAsBefore].
	Enrolled  bool
	Enrolment string

	// Replicas is the count in the spec. Size leaves out those that only await rollback.
	Replicas, Size int32
	// Healthy counts the Machines that have a Ready Node and are staying.
	Healthy int32
	// Spare counts the replicas that a new claim would take without an increment.
	Spare int32
	// Paused, Unusable and Rollout each say why that holds of the group, or are empty.
	// NodesUnreachable says why its Nodes may be working although they cannot be seen.
	Paused, Unusable, Rollout, NodesUnreachable cause.Cause
	// Backoff is zero unless the group is refusing to grow after a failure.
	Backoff planner.Backoff

	// Machines is in order of name.
	Machines  []Machine
	Vacancies []Vacancy
}

// CanGrow reports whether the group would take one more replica.
func (g *Group) CanGrow() bool {
	return !g.Paused.Holds() && !g.Unusable.Holds() && g.Backoff.Attempts == 0 && g.Size < g.Settings.Max
}

// Failed counts the replicas that have failed and are not on their way out.
func (g *Group) Failed() (n int32) {
	for i := range g.Machines {
		if m := &g.Machines[i]; m.Failure.Class != "" && !m.Leaving {
			n++
		}
	}
	for _, v := range g.Vacancies {
		if v.Failure.Class != "" {
			n++
		}
	}
	return n
}

// Machine is a Machine of a group.
type Machine struct {
	Name, UID string
	Created   time.Time
	// AllowedUntil, unless it is zero, is how long a MachineHealthCheck waits for its Node. It may be past the group's JoinTimeout.
	AllowedUntil time.Time
	// ProviderID is spelled as the Node spells it, once there is one.
	ProviderID string
	// Joined is set once the Machine has had a Node.
	Joined bool
	// InstanceOnly is set for an instance of a pool that cannot be chosen for removal.
	InstanceOnly bool
	// Ready is set if its Node is Ready.
	Ready bool
	// Starting is set while its Node is new and not yet Ready.
	Starting bool
	// Leaving is set if the Machine is deleting, or bound to be.
	Leaving bool
	// NotRemovable says why it cannot be removed now, or is empty.
	NotRemovable cause.Cause
	// Claim is the ID of the claim that holds the Machine, and Claimant the caller that made it.
	Claim, Claimant string
	// ClaimedByPreviousProvider is set if karpenter-provider-cluster-api has claimed it. Unrequested is set
	// if the platform has made it unasked, since the group was enrolled.
	ClaimedByPreviousProvider, Unrequested bool
	// Free is set if [Engine.Adopt] would take it.
	Free bool
	// Outdated is set if it is of an old MachineSet. Rolls is set if the platform then replaces it by itself.
	Outdated, Rolls bool
	// Node is what its Node says of itself, if that can be seen.
	Node *Node
	Pending
}

// Node is a Machine's Node. It is shared, and must not be changed.
type Node struct {
	Name    string
	Created time.Time
	platform.NodeTraits
}

// Vacancy is a replica for which no Machine exists.
type Vacancy struct{ Pending }

// Pending is the standing of a replica that is not working.
type Pending struct {
	// Transaction is the open grow that the replica belongs to, if any. One that
	// fails there is rolled back, and any other is left to recovery.
	Transaction string
	// Failure is zero until the replica has failed.
	Failure txn.Failure
	// Replaceable is set if it has failed outside a grow, and none of recovery's brakes keeps it.
	Replaceable bool
}

// Groups returns every selected group, in order of ID.
func (e *Engine) Groups() []Group {
	var groups []Group
	for _, s := range e.scalables() {
		if g, ok := e.Group(s.ID()); ok {
			groups = append(groups, g)
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return compareIDs(a.ID, b.ID) })
	return groups
}

func compareIDs(a, b machineapi.ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Templates is [Engine.Groups] with only each group's ID, Labels, Settings and Template. It does not look at Machines.
func (e *Engine) Templates() []Group {
	var groups []Group
	for _, s := range e.scalables() {
		if e.selects(s) {
			template, _ := e.template(s)
			groups = append(groups, Group{ID: s.ID(), Labels: s.Labels, Settings: s.Settings, Template: template})
		}
	}
	return groups
}

// Group returns one selected group.
func (e *Engine) Group(id machineapi.ID) (Group, bool) {
	f, view, found := e.glance(id)
	if !found {
		return Group{}, false
	}
	return e.summarize(f, view), true
}

func (e *Engine) glance(id machineapi.ID) (f platform.GroupObjects, view planner.View, found bool) {
	if f, found = e.family(id); !found || !e.selects(f.Group) {
		return f, view, false
	}
	g := e.group(id)
	if g != nil {
		view, _ = g.view(f, e.nodes, glance)
	}
	return f, view, g != nil
}

func (e *Engine) summarize(f platform.GroupObjects, view planner.View) Group {
	id, now, census := f.Group.ID(), e.host.Now(), planner.TakeInventory(view)
	out := Group{
		ID: id, Labels: f.Group.Labels, Generation: f.Group.Generation, Settings: f.Group.Settings,
		Replicas: view.Group.Replicas, Size: view.Group.Replicas, Spare: census.Spare + census.Reusable(view, now),
		Paused: view.Group.Paused, Unusable: cause.TODO(cmp.Or(view.Group.Unusable.String(), view.Group.Misconfigured.String())), Rollout: view.Group.Rollout,
		Cluster: f.Group.Cluster, Revision: f.Group.Revision, Enrolled: view.Group.Enrolled, Enrolment: f.Group.Enrolment(),
		JoinTimeout:  view.Process.Policy.JoinTimeout,
		OtherCluster: e.foreign(f.Group),
		NodesElsewhere: slices.ContainsFunc(view.Machines, func(m planner.Machine) bool { return m.Ready && m.Joined && !m.Deleting() }) &&
			!slices.ContainsFunc(view.Machines, func(m planner.Machine) bool { return !m.NodeCreated.IsZero() }),
	}
	out.NodesUnreachable = view.Group.NodesUnreachable
	out.Template, _ = e.template(f.Group)
	if view.Ledger.Backoff.Active(now) {
		out.Backoff = view.Ledger.Backoff
	}

	var rivals []*planner.Machine
	staying := make(map[string]Pending, len(census.Live))
	for _, m := range census.Live {
		staying[m.Name] = Pending{}
		if m.TiesWithMarked() {
			rivals = append(rivals, m)
		}
	}
	survey := recovery.Assess(view, now)
	for _, failed := range survey.Failed {
		staying[failed.Machine.Name] = Pending{Failure: failed.Failure, Replaceable: !failed.Kept.Holds() && !survey.Suspended.Holds()}
	}
	unowned := census.Vacancies
	for _, s := range census.Pending {
		pending := Pending{Transaction: s.ScaleUp.ID}
		if s.Failed(now) && !s.Occupied {
			pending.Failure = s.Failure
		}
		if s.GivenUp() {
			out.Size--
		}
		switch {
		case s.Machine == nil:
			if unowned--; !s.GivenUp() {
				out.Vacancies = append(out.Vacancies, Vacancy{pending})
			}
		case s.GivenUp():
			delete(staying, s.Machine.Name)
		default:
			staying[s.Machine.Name] = pending
		}
	}
	out.Vacancies = append(out.Vacancies, make([]Vacancy, max(0, min(unowned, maxVacancies)))...)
	strays := census.Unrequested(view)
	out.Machines = slices.Grow(out.Machines, len(view.Machines))
	for i := range view.Machines {
		m := &view.Machines[i]
		described := e.describe(*m)
		described.Free = view.Free(m)
		described.Unrequested, described.Rolls = strays[m.Name], m.Outdated && f.Group.Rolls()
		pending, stays := staying[m.Name]
		described.Pending, described.Leaving, described.NotRemovable = pending, !stays, cause.TODO(pinned(m, rivals, view, now))
		if f.Group.Settings.BlankMin && m.Joined {
			described.NotRemovable = cause.TODO(cmp.Or(described.NotRemovable.String(), "the group's minimum size is blank"))
		}
		described.Starting = !m.Ready && now.Sub(m.NodeCreated) < max(startupTime, ptr.Deref(f.Group.Settings.Options.MaxNodeStartupTime, 0))
		if out.Machines = append(out.Machines, described); stays && m.Ready {
			out.Healthy++
		}
	}
	return out
}

// maxVacancies keeps a mistyped replica count from exhausting memory.
const maxVacancies = 20_000

func (e *Engine) describe(m planner.Machine) Machine {
	out := Machine{
		Name: m.Name, UID: m.UID, Created: m.Created, ProviderID: m.ProviderID, Joined: m.Joined, Ready: m.Ready, InstanceOnly: m.InstanceOnly, Leaving: m.Deleting(),
		Claim: m.Claim, Claimant: m.Claimant, ClaimedByPreviousProvider: m.ClaimedByPreviousProvider, Outdated: m.Outdated, AllowedUntil: m.AllowedUntil,
	}
	if n := e.nodes.get("", m.Node); n != nil {
		out.Node = &n.public
	}
	return out
}

// lagTime is how long a controller may take to act on a change of replicas before we take it to be down.
const lagTime = 30 * time.Second

// pinned says why a Machine could not be removed now. The autoscalers ask before they drain its Node.
func pinned(m *planner.Machine, rivals []*planner.Machine, v planner.View, now time.Time) string {
	g := v.Group
	switch {
	case m.Paused:
		return "it is paused"
	case g.Stuck.Holds() && m.Ready:
		return g.Stuck.String()
	case g.Lagging.Holds() && !g.Rollout.Holds() && !v.Process.LastResized.IsZero() && now.Sub(v.Process.LastResized) > lagTime:
		return g.Lagging.String()
	case g.NodesUnreachable.Holds() && m.MarkAck == planner.AckAwaited:
		return g.NodesUnreachable.String()
	}
	if i := slices.IndexFunc(rivals, func(rival *planner.Machine) bool { return rival != m }); i >= 0 {
		return planner.TieCause(rivals[i]).String()
	}
	if m.InShrinkingSet {
		return ""
	}
	return cmp.Or(g.NoShrink.String(), g.Rollout.String())
}
