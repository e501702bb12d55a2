package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

func startKarpenter(t testing.TB, c *rig.Cluster, access rig.Access, args ...string) *rig.Autoscaler {
	t.Helper()
	k, err := c.StartKarpenter(t.Context(), access, args...)
	if k != nil {
		logOnFailure(t, k.Process)
	}
	check(t, err)
	eventually(t, c.NodePoolsReady)
	return k
}

// karpenterCluster has a control plane of its own, with Karpenter's CRDs.
func karpenterCluster(t testing.TB) *rig.Cluster {
	t.Helper()
	c := newCluster(t, rig.Separate)
	check(t, c.InstallKarpenter(t.Context()))
	return c
}

// karpenterGroup is a cluster with one group that has a NodePool.
func karpenterGroup(t *testing.T, spec rig.GroupSpec) *group {
	t.Helper()
	t.Parallel()
	spec.Karpenter = true
	g := newGroup(t, karpenterCluster(t), spec)
	check(t, g.AddNodePool(t.Context(), 1))
	return g
}

// underOneKarpenter runs the cases at once. Each has groups and a pool of its own, whose names start with its own.
func underOneKarpenter(t *testing.T, cases map[string]func(*testing.T, *rig.Cluster), args ...string) {
	t.Parallel()
	c := karpenterCluster(t)
	startKarpenter(t, c, c.Direct(), args...)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}

// member makes a group that is offered to Karpenter, and named after the subtest and spec.Name.
func member(t testing.TB, c *rig.Cluster, spec rig.GroupSpec) *group {
	t.Helper()
	prefix := "group"
	if _, name, found := strings.Cut(t.Name(), "/"); found {
		prefix = name
	}
	spec.Name, spec.Karpenter = prefix+spec.Name, true
	return newGroup(t, c, spec)
}

// pool gives groups a class and a pool, which change may amend, and returns an app that runs only there.
func (g *group) pool(change func(*karpv1.NodePoolSpec), others ...*group) rig.App {
	g.t.Helper()
	var more []*rig.Group
	for _, other := range others {
		more = append(more, other.Group)
	}
	class, pool := g.NodePool(more...)
	if change != nil {
		change(&pool.Spec)
	}
	check(g.t, g.Cluster.Workload.Create(g.t.Context(), class, pool))
	return rig.App{Cluster: g.Cluster, Name: g.ID.Name, Selector: map[string]string{karpv1.NodePoolLabelKey: pool.Name}}
}

func (g *group) patchPool(patch string) {
	g.t.Helper()
	check(g.t, g.Cluster.Workload.Patch(g.t.Context(), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: g.ID.Name}}, patch))
}

// run has this many of the app's pods running, and returns their nodes.
func run(t testing.TB, app rig.App, count int32) []string {
	t.Helper()
	check(t, app.SetPods(t.Context(), count))
	return appRuns(t, app, int(count))
}

// enrolled waits until Karpenter has made the writes with which it takes a group on.
func (g *group) enrolled() {
	g.t.Helper()
	if g.reached("the enrolment", wellknown.EnrolledAnnotation); len(g.first) > 0 {
		g.learned()
	}
}

// classIs waits for the Ready condition of the group's class.
func (g *group) classIs(reason string, parts ...string) {
	g.t.Helper()
	eventually(g.t, func(ctx context.Context) error {
		var class v1alpha1.ClusterAPINodeClass
		if err := g.Cluster.Workload.Client.Get(ctx, client.ObjectKey{Name: g.ID.Name}, &class); err != nil {
			return err
		}
		ready := class.StatusConditions().Get(status.ConditionReady)
		return says(fmt.Sprintf("%s %s: %s", ready.Status, ready.Reason, ready.Message), append(parts, reason+":")...)
	})
}

func nodeClaims(t testing.TB, c *rig.Cluster) []karpv1.NodeClaim {
	t.Helper()
	var list karpv1.NodeClaimList
	check(t, c.Workload.Client.List(t.Context(), &list))
	return list.Items
}

// claims returns the claims that name the group.
func (g *group) claims() []karpv1.NodeClaim {
	g.t.Helper()
	return slices.DeleteFunc(nodeClaims(g.t, g.Cluster), func(c karpv1.NodeClaim) bool { return c.Annotations["scaletx.dev/group"] != g.ID.String() })
}

func (g *group) node(name string) *corev1.Node {
	g.t.Helper()
	var node corev1.Node
	check(g.t, g.Cluster.Workload.Client.Get(g.t.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

// agrees waits for the group to rest with this many claimed Machines beside its
// first, each with one Ready claim and one Node. It returns the claims.
func (g *group) agrees(count int) (claims []karpv1.NodeClaim) {
	g.t.Helper()
	g.await(func(s rig.State) (err error) {
		claims, err = g.agreement(s, count)
		return err
	})
	return claims
}

func (g *group) agreement(s rig.State, count int) ([]karpv1.NodeClaim, error) {
	var nodes corev1.NodeList
	check(g.t, g.Cluster.Workload.Client.List(g.t.Context(), &nodes, client.MatchingLabels{rig.GroupLabel: g.ID.Name}))
	claims, total := g.claims(), count+len(g.first)
	if err := s.AtRest(total); err != nil {
		return nil, err
	}
	var byMachines, byClaims []string
	for _, m := range s.Machines {
		if !slices.Contains(g.first, m.Name) || slices.Contains(claimed(s), m.Name) {
			byMachines = append(byMachines, fmt.Sprint(m.Namespace+"/"+m.Name, " ", m.Labels[wellknown.ClaimLabel], " ", m.Spec.ProviderID, " true"))
		}
	}
	for _, c := range claims {
		byClaims = append(byClaims, fmt.Sprint(c.Annotations["scaletx.dev/machine"], " ", c.UID, " ", c.Status.ProviderID, " ", c.StatusConditions().Root().IsTrue() && c.DeletionTimestamp == nil))
	}
	if slices.Sort(byClaims); len(claims) != count || len(nodes.Items) != total || !slices.Equal(byMachines, byClaims) {
		return nil, fmt.Errorf("want %d claims in %s, got %d Nodes, the Machines %q and the claims %q", count, g.ID, len(nodes.Items), byMachines, byClaims)
	}
	return claims, nil
}

func claimOf(g *group) *karpv1.NodeClaim {
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: g.ID.Name},
		Spec: karpv1.NodeClaimSpec{
			NodeClassRef: g.NodeClassRef(), ExpireAfter: karpv1.MustParseNillableDuration(karpv1.Never),
			Requirements: []karpv1.NodeSelectorRequirementWithMinValues{},
		},
	}
}

// newClaim makes a claim by hand, so that no other follows it.
func newClaim(t *testing.T, g *group) *karpv1.NodeClaim {
	t.Helper()
	claim := claimOf(g)
	check(t, g.Cluster.Workload.Create(t.Context(), claim))
	return claim
}

func claimGoes(t *testing.T, c *rig.Cluster, claim *karpv1.NodeClaim) {
	t.Helper()
	until(t, "the claim to go", func() bool {
		return apierrors.IsNotFound(c.Workload.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), &karpv1.NodeClaim{}))
	})
}

func price(text string) map[string]string {
	return map[string]string{"cluster.x-k8s.io/machine-current-price": text}
}

// coreReports waits for an Event of Karpenter's core.
func coreReports(t testing.TB, c *rig.Cluster, object string, parts ...string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		var events corev1.EventList
		check(t, c.Workload.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": object}))
		var messages []string
		for _, e := range events.Items {
			if says(e.Message, parts...) == nil {
				return nil
			}
			messages = append(messages, e.Message)
		}
		return fmt.Errorf("no Event on %s says %q; its Events say %q", object, parts, messages)
	})
}
