package karpenter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// cacheGrace is how long a launched claim's Machine may be missing from our cache.
const cacheGrace = 30 * time.Second

// observed reads conditions without adding the missing ones to an object that the cache shares.
var observed = status.WithObservedOnly()

// survey finds the chores that the caches call for.
type survey struct {
	*provider
	// complaints holds what the groups have been told, and missing since when each claim has had no Machine.
	complaints map[complaint]bool
	missing    map[types.UID]time.Time
	// misfits holds the UIDs of the Machines that no pool could adopt at the last take, and unfit those of this one.
	misfits, unfit map[string]bool

	// The rest belongs to one take.
	chores  []chore
	classes map[string]*v1alpha1.ClusterAPINodeClass
	users   map[machineapi.ID][]user
	claims  map[string]*karpv1.NodeClaim
	held    map[machineapi.ID][]held
	// named holds namespace/name and the provider ID of each Machine that a claim names.
	named map[string]bool
	// counts holds how many claims of each pool are staying.
	counts map[string]int64
}

func (s *survey) take(ctx context.Context) ([]chore, error) {
	// The groups come last: a claim names a Machine only after the engine has seen that.
	var classes v1alpha1.ClusterAPINodeClassList
	var pools karpv1.NodePoolList
	var claims karpv1.NodeClaimList
	for _, list := range []client.ObjectList{&classes, &pools, &claims} {
		if err := s.cached.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	groups := s.engine.Groups()
	s.chores, s.misfits, s.unfit = nil, s.unfit, map[string]bool{}
	s.sortClasses(classes.Items, pools.Items, groups)
	s.sortClaims(ctx, slices.DeleteFunc(claims.Items, func(c karpv1.NodeClaim) bool { return !ours(c.Spec.NodeClassRef) }), groups)
	for i := range groups {
		o := s.offerOf(&groups[i])
		s.tendClaims(ctx, o)
		if !o.Paused.Holds() && !o.Unusable.Holds() {
			s.tendMachines(ctx, o)
		}
	}
	return s.chores, nil
}

func ours(ref *karpv1.NodeClassReference) bool {
	return ref != nil && ref.Group == v1alpha1.GroupVersion.Group && ref.Kind == "ClusterAPINodeClass"
}

func (s *survey) add(run func(context.Context) error, format string, args ...any) {
	s.chores = append(s.chores, chore{what: fmt.Sprintf(format, args...), run: run})
}

func (s *survey) sortClasses(classes []v1alpha1.ClusterAPINodeClass, pools []karpv1.NodePool, groups []engine.Group) {
	told := s.complaints
	s.classes, s.users, s.complaints = map[string]*v1alpha1.ClusterAPINodeClass{}, map[machineapi.ID][]user{}, map[complaint]bool{}
	for i := range classes {
		class := &classes[i]
		s.classes[class.Name] = class
		offers, err := s.offers(class, groups)
		if c := readiness(offers, err); !shows(class, c) {
			s.add(func(ctx context.Context) error { return s.setReadiness(ctx, class, c) }, "set ClusterAPINodeClass %s of generation %d to %s: %s", class.Name, class.Generation, c.Reason, c.Message)
		}
		if err == nil {
			s.copyEnrolments(class, offers)
		}
		var using []*karpv1.NodePool
		for j := range pools {
			if pool := &pools[j]; usesClass(pool, class) {
				using = append(using, pool)
			}
		}
		for _, o := range offers {
			for _, pool := range using {
				if o.refusal == "" && o.serves(pool) {
					s.users[o.ID] = append(s.users[o.ID], user{pool, o.in(pool)})
				}
			}
			for _, problem := range s.problems(o, using) {
				c := complaint{o.ID, problem}
				if !told[c] && !s.complaints[c] {
					s.engine.ReportProblem(o.ID, problem)
				}
				s.complaints[c] = true
			}
		}
	}
}

func usesClass(pool *karpv1.NodePool, class *v1alpha1.ClusterAPINodeClass) bool {
	ref := pool.Spec.Template.Spec.NodeClassRef
	return ours(ref) && ref.Name == class.Name && pool.DeletionTimestamp == nil && checkRequirements(pool) == nil
}

func (s *survey) sortClaims(ctx context.Context, claims []karpv1.NodeClaim, groups []engine.Group) {
	byID := make(map[machineapi.ID]*engine.Group, len(groups))
	for i := range groups {
		byID[groups[i].ID] = &groups[i]
	}
	missing := s.missing
	s.counts = map[string]int64{}
	s.claims, s.held, s.named, s.missing = map[string]*karpv1.NodeClaim{}, map[machineapi.ID][]held{}, map[string]bool{}, map[types.UID]time.Time{}
	for i := range claims {
		claim := &claims[i]
		namespace, name := machineOf(claim)
		s.claims[string(claim.UID)], s.named[namespace+"/"+name] = claim, true
		if claim.DeletionTimestamp == nil {
			s.counts[claim.Labels[karpv1.NodePoolLabelKey]]++
		}
		if claim.Status.ProviderID == "" {
			continue
		}
		s.named[claim.Status.ProviderID] = true
		at, err := s.locate(claim)
		if m, ok := machineIn(byID[at.Group], at.Machine); ok && holds(claim, m) {
			s.held[at.Group] = append(s.held[at.Group], held{m, claim})
			continue
		}
		since, known := missing[claim.UID]
		if !known {
			since = s.host.Now()
		}
		s.missing[claim.UID] = since
		// A Ready Node says that the Machine is out of our sight, as after a move, and not that it is gone.
		if claim.DeletionTimestamp == nil && !errors.Is(err, engine.ErrAmbiguous) && s.since(since) > cacheGrace && !s.mayRun(ctx, claim) {
			s.add(func(ctx context.Context) error { return s.dropIfGone(ctx, claim) }, "delete NodeClaim %s, whose Machine is gone", claim.Name)
		}
	}
}

// dropIfGone deletes a claim whose Machine our cache lacks, unless it is the cache that is behind.
// The Node is no evidence then, as one that has just joined is not Ready yet.
func (p *provider) dropIfGone(ctx context.Context, claim *karpv1.NodeClaim) error {
	if id, err := machineapi.ParseID(claim.Annotations[groupAnnotation]); err == nil {
		_, machine := machineOf(claim)
		if held, err := p.engine.HasClaim(ctx, id, machine, string(claim.UID)); held || err != nil {
			return err
		}
	}
	return p.writer.drop(ctx, claim)
}

func (s *survey) mayRun(ctx context.Context, claim *karpv1.NodeClaim) bool {
	var nodes corev1.NodeList
	err := s.cached.List(ctx, &nodes, client.MatchingFields{"spec.providerID": claim.Status.ProviderID}, client.UnsafeDisableDeepCopy)
	return err != nil || slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool {
		return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
}

// tendClaims brings each launched claim of a group in step with its Machine.
func (s *survey) tendClaims(ctx context.Context, o offer) {
	kept := keep(o, s.held[o.ID], func(node string) bool { return s.busy(ctx, node) })
	for _, h := range s.held[o.ID] {
		claim := h.claim
		registered := claim.StatusConditions(observed).IsTrue(karpv1.ConditionTypeRegistered)
		values := map[string]string{keptAnnotation: string(kept[h.Name]), driftAnnotation: string(drift(claim, s.classes[claim.Spec.NodeClassRef.Name], o.Group, h.Machine))}
		switch {
		case claim.DeletionTimestamp != nil:
		case h.Replaceable && !s.mayRun(ctx, claim), h.Leaving && !registered:
			s.add(func(ctx context.Context) error { return s.writer.drop(ctx, claim) }, "delete NodeClaim %s, whose Machine has failed", claim.Name)
		case h.ProviderID != "" && platform.ProviderKey(h.ProviderID) != platform.ProviderKey(claim.Status.ProviderID) && !s.mayRun(ctx, claim):
			// A late write of the core has put back the ID of a Machine that the claim had lost.
			s.add(func(ctx context.Context) error { return s.writer.drop(ctx, claim) }, "delete NodeClaim %s, whose Node is gone", claim.Name)
		case (h.Claim == "" || claim.Annotations[machineAnnotation] == "") && !h.Leaving && !o.Paused.Holds():
			s.add(func(ctx context.Context) error { return s.takeOn(ctx, s.offerTo(ctx, claim, o.Group), h) }, "take on NodeClaim %s", claim.Name)
			fallthrough
		default:
			// Registration would copy the annotations to the Node, where they would stay.
			if registered && !annotated(claim, values) {
				s.add(func(ctx context.Context) error {
					err := s.patch(ctx, claim, withAnnotations(claim, values), false)
					s.reconsider()
					return client.IgnoreNotFound(err)
				}, "annotate NodeClaim %s with %v", claim.Name, values)
			}
		}
	}
}

// tendMachines finds a claim for, or gives back, each Machine of a group that should have one.
func (s *survey) tendMachines(ctx context.Context, o offer) {
	orphans := s.suspects(o.Group, true)
	for uid := range orphans {
		clearSuspect(orphans, o.ID.Namespace, s.claims[uid])
	}
	if len(orphans) > 0 {
		s.add(func(ctx context.Context) error { return s.releaseOrphans(ctx, o.Group, true) }, "give back the Machines of %s whose claims are gone", o.ID)
	}
	users := s.users[o.ID]
	if len(users) == 0 {
		return
	}
	if !o.Enrolled {
		s.add(func(ctx context.Context) error { return s.enroll(ctx, o.ID) }, "enroll %s", o.ID)
	}
	// A static pool that is full would delete a claim for each that it was given. Its own next claim takes the Machine.
	users = slices.DeleteFunc(slices.Clone(users), func(u user) bool {
		return u.pool.Spec.Replicas != nil && s.counts[u.pool.Name] >= *u.pool.Spec.Replicas
	})
	for _, m := range o.Machines {
		switch {
		case !m.Unrequested && !m.ClaimedByPreviousProvider, m.Leaving, s.named[o.ID.Namespace+"/"+m.Name], s.named[m.ProviderID]:
		case m.Node != nil && m.ProviderID != "" && m.Free && len(users) > 0:
			s.adopt(ctx, o, m, users)
		case m.ClaimedByPreviousProvider && !m.Joined && o.Size > o.Settings.Min:
			s.add(func(ctx context.Context) error { return s.giveBack(ctx, o.ID, m.Name) }, "give back Machine %s/%s", o.ID.Namespace, m.Name)
		}
	}
}
