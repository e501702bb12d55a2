package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/failback"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// probesFollowBackoff checks, from the writes to a group, that each scale-up began after the backoff before it had ended. It returns how many there were.
func probesFollowBackoff(t testing.TB, proxy *rig.Proxy, g *group) int {
	t.Helper()
	var backoffEnd time.Time
	probes := map[string]bool{}
	for _, r := range proxy.Requests(applied(g.write)) {
		ledger, err := planner.ParseLedger(body(r).Metadata.Annotations[wellknown.LedgerAnnotation])
		check(t, err)
		for _, up := range ledger.ScaleUps {
			if !up.Owed && !probes[up.ID] && up.Started.Before(backoffEnd) {
				t.Fatalf("%s began at %s, in a backoff until %s", up.ID, up.Started, backoffEnd)
			}
			if !up.Owed {
				probes[up.ID] = true
			}
		}
		backoffEnd = ledger.Backoff.Until
	}
	return len(probes)
}

func TestLoadReturnsOnceTheQuotaIsBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 3, rig.GroupSpec{Cloud: rig.Cloud{Quota: new(0)}, Annotations: waits("shortage-wait", "1s", "backoff-initial", "6s", "backoff-max", "1h")})
	journal, before := startJournal(t, c), p.podNames()
	l, workload := launchBehindProxies(t, c)
	l.loop()
	p.fallback.learned()
	watchesPods := func(r rig.Request) bool { return r.Resource == "pods" }
	equal(t, "requests for pods before a return is asked for", workload.Requests(watchesPods), nil)

	p.askForReturn()
	p.preferred.until("two probes to fail", func(s rig.State) bool { return s.Ledger.Backoff.Attempts >= 2 && s.AtRest(0) == nil })
	p.fallback.returnWaitsFor(failback.Backoff, "preferred backs off until", "Quota exceeded")
	check(t, says(succeeds(t, command(t, c, "status")), "Fallback: 3 nodes, at 3 an hour in all", "Return:"))
	equal(t, "the pods while the quota is out", p.podNames(), before)
	equal(t, "writes to the workload cluster", workload.Requests(func(r rig.Request) bool { return r.IsWrite() && r.APIGroup == "" }), nil)

	// The app has no disruption budget, so only scaletx keeps its pods from going together.
	p.preferred.SetCloud(rig.Cloud{})
	p.returns(3)
	p.fallback.went(3, 2, 1, 0)
	equal(t, "the fewest pods that ran", fewestRunning(t, journal, p.app, 3), 2)
	equal(t, "evictions", len(workload.Requests(applied(isEviction))), 3)
	equal(t, "a Machine was made for each probe, and no other", probesFollowBackoff(t, l.proxy, p.preferred), len(p.preferred.history.Made()))
	p.fallback.reports(txn.Returned, p.fallback.first[2])
	makesNoRequest(t, l.proxy, workload)
}

func TestReturnBuysNothingForANodeThatMustStay(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 1, rig.GroupSpec{CPUs: 2})
	node, pod := p.fallback.node(p.fallback.first[0]), p.podOn(p.fallback.first[0])
	l, workload := launchBehindProxies(t, c)
	l.loop()

	p.fallback.annotate(map[string]any{groupconfig.ReturnToAnnotation: "prefered, preferred"})     //nolint:misspell // That is the mistake.
	p.fallback.advice("problem", "names prefered, and the namespace "+c.Name+" has no such group") //nolint:misspell // As above.
	p.fallback.returnWaitsFor(failback.Pod, pod.Name, "needs 3 cpu")
	makesNoRequest(t, l.proxy, workload)

	// Each obstacle is set before the last one is taken away.
	check(t, c.Workload.Patch(t.Context(), pod, `{"metadata":{"annotations":{"cluster-autoscaler.kubernetes.io/safe-to-evict":"false"}}}`))
	p.fallback.returnWaitsFor(failback.Pod, pod.Name, "safe-to-evict")
	p.preferred.annotate(map[string]any{"capacity.cluster-autoscaler.kubernetes.io/cpu": "4"})
	budget := p.limitDisruptions(0)
	check(t, c.Workload.Patch(t.Context(), pod, `{"metadata":{"annotations":null}}`))
	p.fallback.returnWaitsFor(failback.Pod, pod.Name, "disruption budget "+budget.Name)
	p.preferred.annotate(map[string]any{groupconfig.ReturnToAnnotation: "fallback"})
	p.fallback.returnWaitsFor(failback.Group, "no group that scaletx.dev/return-to names can be used")
	check(t, c.Workload.Client.Delete(t.Context(), budget))
	p.fallback.advice("problem", "leads back to this group")
	makesNoRequest(t, l.proxy, workload)

	p.preferred.went(0)
	equal(t, "the pods", p.podNames(), []string{pod.Name})
	check(t, p.fallback.inService(node.Name))
}

func TestDrainThatCannotFinishIsUndone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 1, rig.GroupSpec{})
	p.fallback.annotate(map[string]any{groupconfig.DrainTimeoutAnnotation: "3s", groupconfig.ReturnWaitAnnotation: "10s"})
	l, workload := launchBehindProxies(t, c)
	l.loop()
	before, release := p.podNames(), make(chan struct{})
	held := workload.Inject(rig.Fault{Match: isEviction, Times: 1, Hold: release})
	p.askForReturn()

	hit(t, held)
	l.loop()
	probe := p.preferred.state().Joined()[0]
	equal(t, "the minimum that the core is told for the empty new Node", l.groupOf(realNode(probe)).GetMinSize(), 1)
	p.limitDisruptions(0)
	close(release)

	p.fallback.reports(txn.ReturnUndone, before[0], "could not be evicted")
	p.fallback.returnWaitsFor(failback.Setback, before[0])
	p.preferred.restsWith()
	p.preferred.went(0, 1, 0)
	eventually(t, func(context.Context) error { return p.fallback.inService(p.fallback.first...) })
	p.fallback.went(1)
	equal(t, "the pods", p.podNames(), before)
	equal(t, "the API server has refused an eviction", len(workload.Requests(func(r rig.Request) bool { return isEviction(r) && r.Status == http.StatusTooManyRequests })) > 0, true)
}

// The preferred group's Nodes have a taint that no annotation tells of, so its template promises more than they keep.
func TestReturnEvictsNothingForANodeThatTurnsOutNotToFit(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Separate)
	p := onFallback(t, c, 1, rig.GroupSpec{Taints: []string{"reserved=:NoSchedule"}})
	p.fallback.annotate(map[string]any{groupconfig.DrainTimeoutAnnotation: "2s"})
	before := p.podNames()
	launch(t, c).loop()
	p.askForReturn()
	p.fallback.reports(txn.ReturnUndone, before[0], "reserved")
	p.preferred.restsWith()
	// What that Node has shown is remembered, so no second one is bought.
	p.fallback.returnWaitsFor(failback.Pod, "does not tolerate")
	p.preferred.went(0, 1, 0)
	equal(t, "the pods", p.podNames(), before)
}

// The Deployment's template has changed while it was paused, which nothing on the running pod shows.
func TestReturnIsUndoneForAReplacementThatFitsOnlyTheFallback(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Separate)
	p := onFallback(t, c, 1, rig.GroupSpec{})
	p.fallback.annotate(map[string]any{groupconfig.ReturnWaitAnnotation: "20s"})
	check(t, c.Workload.Patch(t.Context(), p.app.Deployment(), `{"spec":{"paused":true}}`))
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: p.pods()[0].OwnerReferences[0].Name}}
	check(t, c.Workload.Patch(t.Context(), set, `{"spec":{"template":{"spec":{"nodeSelector":{"`+rig.GroupLabel+`":"fallback"}}}}}`))
	launch(t, c).loop()
	p.askForReturn()
	p.fallback.reports(txn.ReturnUndone, "has not been scheduled")
	equal(t, "the pod's node", appRuns(t, p.app, 1), p.fallback.first)
	p.preferred.restsWith()
	p.fallback.went(1)
}

// A Job makes its next pod only after a while, and a controller that a quota refuses never does. The rig stands in for both with a Deployment that is scaled to zero.
func TestReturnIsUndoneIfNothingReplacesThePod(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 1, rig.GroupSpec{})
	p.fallback.annotate(map[string]any{groupconfig.DrainTimeoutAnnotation: "5s", groupconfig.ReturnWaitAnnotation: "10s"})
	l, workload := launchBehindProxies(t, c)
	l.loop()
	pod, release := p.podNames()[0], make(chan struct{})
	held := workload.Inject(rig.Fault{Match: isEviction, Times: 1, Hold: release})
	p.askForReturn()
	hit(t, held)
	run(t, p.app, 0)
	close(release)
	p.fallback.reports(txn.ReturnUndone, "no pod has replaced default/"+pod)
	p.fallback.went(1)
}

func TestReturnMovesSeveralAtOnceWithinBothBounds(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 5, rig.GroupSpec{Max: 2})
	p.fallback.annotate(map[string]any{groupconfig.ReturnAtOnceAnnotation: "3", "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "1"})
	p.limitDisruptions(1)
	journal := startJournal(t, c)
	launch(t, c).loop()
	p.askForReturn()
	p.fallback.returnWaitsFor(failback.Bounds, "preferred has no room within its maximum of 2")
	p.preferred.annotate(map[string]any{maxSize: "10"})
	p.fallback.returnWaitsFor(failback.Bounds, "at its minimum of 1")
	p.fallback.rests(1)
	p.fallback.went(5, 3, 1)
	p.preferred.went(0, 2, 4)
	appRuns(t, p.app, 5)
	equal(t, "the fewest pods that ran", fewestRunning(t, journal, p.app, 5), 4)
}

func TestReturnSplitsALargeNodeOnEachPlatform(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	for _, platform := range []rig.Platform{rig.ClusterAPI, rig.Kubermatic, rig.OpenShift} {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			c := clusterOn(t, platform)
			p := newPair(t, c, rig.GroupSpec{}, rig.GroupSpec{Replicas: 1, CPUs: 8, Annotations: waits("return-wait", "0s")})
			p.app.Portless = true
			run(t, p.app, 2)
			launch(t, c).loop()
			p.askForReturn()
			p.returns(2)
			p.preferred.went(0, 2)
			until(t, "no MachineSet to have a copy of the record", func() bool {
				sets := c.List("MachineSet")
				check(t, c.Management.Client.List(t.Context(), sets, client.InNamespace(c.Name)))
				return !slices.ContainsFunc(sets.Items, func(set unstructured.Unstructured) bool {
					return set.GetAnnotations()[wellknown.ReturnAnnotation] != ""
				})
			})
		})
	}
}

func TestReturnBuysNothingWithoutTheRightToEvict(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 1, rig.GroupSpec{})
	p.askForReturn()
	name := metav1.ObjectMeta{Name: c.Name}
	check(t, c.Workload.Create(t.Context(),
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch", "update"}},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: c.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: c.Name}}}))
	metrics := "127.0.0.1:" + rig.Port()
	access := rig.Access{Management: c.Management.Kubeconfig, Workload: newProxy(t, c.Workload, c.Name).Kubeconfig, Env: []string{"SCALETX_METRICS_ADDRESS=" + metrics}}
	launchWith(t, c, access).loop()

	p.fallback.returnWaitsFor(failback.Rights, "grant create on pods/eviction")
	p.preferred.went(0)
	text, err := rig.Fetch(t.Context(), "http://"+metrics+"/metrics")
	check(t, err)
	check(t, says(text, sample("scaletx_group_fallback_nodes", p.fallback, "1"), sample("scaletx_group_fallback_hourly_cost", p.fallback, "1"),
		`scaletx_group_return_waiting{group="`+p.fallback.ID.String()+`",reason="Rights"} 1`))
	equal(t, "the preferred group has such series", strings.Contains(text, `fallback_nodes{group="`+p.preferred.ID.String()), false)
}

func TestCleanEndsAReturnThatWasKilled(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCluster(t, rig.Shared)
	p := onFallback(t, c, 1, rig.GroupSpec{})
	l, workload := launchBehindProxies(t, c)
	l.loop()
	refused := workload.Inject(rig.Fault{Match: isEviction, Refuse: http.StatusTooManyRequests})
	p.askForReturn()
	hit(t, refused)
	l.Kill()
	equal(t, "the Node has the taint", hasTaintKey(p.fallback.node(p.fallback.first[0]), wellknown.DrainTaint), true)
	succeeds(t, command(t, c, "clean", p.fallback.ID.Name))
	check(t, p.fallback.inService(p.fallback.first...))
	equal(t, "the record", p.fallback.returnRecord(), "")
}
