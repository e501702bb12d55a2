package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// faulty is one Karpenter with a proxy before each cluster. Every case has a group of its own.
type faulty struct {
	*group
	management, workload *rig.Proxy
}

func (f faulty) annotation(r rig.Request) bool {
	return r.Verb == "patch" && r.Resource == "nodeclaims" && r.Name == f.ID.Name && strings.Contains(string(r.Body), "scaletx.dev/machine")
}

func (f faulty) labelling(r rig.Request) bool {
	_, member := body(r).Metadata.Labels[wellknown.MemberLabel]
	return f.machineWrite(r) && member
}

// undone checks that one increment was made and that nothing is left of it.
func (f faulty) undone(t *testing.T, claim *karpv1.NodeClaim) {
	t.Helper()
	start := int32(len(f.first)) //nolint:gosec // It is 0 or 1.
	claimGoes(t, f.Cluster, claim)
	f.went(start, start+1, start)
	f.restsWith(f.first...)
}

// claimWithItsGroup makes a claim that names the group, as the core's own do.
func (f faulty) claimWithItsGroup(t *testing.T, revision string) *karpv1.NodeClaim {
	t.Helper()
	claim := claimOf(f.group)
	claim.Annotations = map[string]string{"scaletx.dev/group": f.ID.String(), "scaletx.dev/revision": revision}
	check(t, f.Cluster.Workload.Create(t.Context(), claim))
	return claim
}

// wasMadeWithItsGroup checks that a claim of the core's own took no write for its finalizer, and none for its group.
func (f faulty) wasMadeWithItsGroup(t *testing.T, claim string) {
	t.Helper()
	for _, r := range f.workload.Requests(func(r rig.Request) bool { return r.IsWrite() && r.Resource == "nodeclaims" && r.Name == claim }) {
		meta := body(r).Metadata
		equal(t, "the group and the finalizers in a later write", append(meta.Finalizers, meta.Annotations["scaletx.dev/group"]), []string{""})
	}
}

func TestKarpenterFaultAtEachStep(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Separate)
	check(t, c.InstallKarpenter(t.Context()))
	management, workload := newProxy(t, c.Management, ""), newProxy(t, c.Workload, "")
	startKarpenter(t, c, rig.Access{Management: management.Kubeconfig, Workload: workload.Kubeconfig})
	waiting := rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}}

	cases := map[string]struct {
		spec rig.GroupSpec
		run  func(*testing.T, faulty)
	}{
		"no-machine": {rig.GroupSpec{NoMachines: true, Annotations: waits("join-timeout", "3s")}, func(t *testing.T, f faulty) {
			f.undone(t, newClaim(t, f.group))
		}},
		"none": {rig.GroupSpec{}, func(t *testing.T, f faulty) {
			run(t, rig.App{Cluster: f.Cluster, Name: f.ID.Name, Selector: map[string]string{karpv1.NodePoolLabelKey: f.ID.Name}}, 1)
			f.wasMadeWithItsGroup(t, f.agrees(1)[0].Name)
		}},
		"labelling-fails": {waiting, func(t *testing.T, f faulty) {
			fault := f.management.Inject(rig.Fault{Match: f.labelling, Refuse: http.StatusInternalServerError})
			f.undone(t, newClaim(t, f.group))
			equal(t, "tries", fault.Hits(), 5)
			// Only the first may be made from the cache. Each later one has a live read, and with it a pause.
			requests := f.management.Requests(func(r rig.Request) bool { return f.labelling(r) || f.machineList(r) })
			for i, r := range requests[1:] {
				equal(t, "a try straight after another", f.labelling(r) && f.labelling(requests[i]), false)
			}
		}},
		"launched-late": {rig.GroupSpec{NoMachines: true, Annotations: waits("join-timeout", "3s")}, func(t *testing.T, f faulty) {
			// The core writes its finalizer before it launches a claim.
			late := make(chan struct{})
			f.workload.Inject(rig.Fault{Match: func(r rig.Request) bool { return r.IsWrite() && r.Name == f.ID.Name && r.Resource == "nodeclaims" }, Hold: late})
			claim := f.claimWithItsGroup(t, "")
			until(t, "the claim to be older than the timeout", func() bool { return time.Since(claim.CreationTimestamp.Time) > 4*time.Second })
			close(late)
			f.undone(t, claim)
		}},
		"naming-is-slow": {rig.GroupSpec{}, func(t *testing.T, f faulty) {
			fault := f.workload.Inject(rig.Fault{Times: 3, Refuse: http.StatusGatewayTimeout, Match: func(r rig.Request) bool {
				return r.IsWrite() && r.Name == f.ID.Name && body(r).Metadata.Annotations["scaletx.dev/group"] != ""
			}})
			f.registered(t, newClaim(t, f.group))
			equal(t, "timeouts", fault.Hits(), 3)
			f.went(0, 1)
		}},
		"template-changed": {rig.GroupSpec{Kind: machineapi.MachineSet}, func(t *testing.T, f faulty) {
			claim := f.claimWithItsGroup(t, "earlier")
			f.registered(t, claim)
			equal(t, "the claim has the revision from before its launch", f.claims()[0].Annotations["scaletx.dev/revision"] == "earlier", false)
		}},
		"annotating-fails": {waiting, func(t *testing.T, f faulty) {
			f.workload.Inject(rig.Fault{Match: f.annotation, Refuse: http.StatusInternalServerError})
			f.undone(t, newClaim(t, f.group))
			f.labelCameOffFirst(t)
		}},
		"annotating-fails-after-join": {rig.GroupSpec{Replicas: 1}, func(t *testing.T, f faulty) {
			// Labelling is held too, since the annotation's own timeout is short.
			joined := make(chan struct{})
			f.management.Inject(rig.Fault{Match: f.labelling, Hold: joined})
			f.workload.Inject(rig.Fault{Match: f.annotation, Refuse: http.StatusInternalServerError})
			claim := newClaim(t, f.group)
			f.until("the Machine to join", func(s rig.State) bool { return len(s.Joined()) == 2 })
			close(joined)
			f.undone(t, claim)
			f.labelCameOffFirst(t)
		}},
		"cancelled": {waiting, func(t *testing.T, f faulty) {
			claim := newClaim(t, f.group)
			f.until("the label", func(s rig.State) bool { return len(claimed(s)) == 1 })
			check(t, c.Workload.Client.Delete(t.Context(), claim))
			f.undone(t, claim)
			equal(t, "failures held against the group", f.state().Ledger.Backoff.Attempts, 0)
		}},
		"rollback-conflicts": {waiting, func(t *testing.T, f faulty) {
			f.workload.Inject(rig.Fault{Match: f.annotation, Refuse: http.StatusInternalServerError})
			fault := f.management.Inject(rig.Fault{Match: f.writeOf(1), Times: 12, Refuse: http.StatusConflict})
			f.undone(t, newClaim(t, f.group))
			equal(t, "conflicts", fault.Hits(), 12)
		}},
		"replies-lost": {rig.GroupSpec{}, func(t *testing.T, f faulty) {
			faults := []*rig.Fault{
				f.management.Inject(rig.Fault{Match: f.writeOf(1), Times: 1, LoseReply: true}),
				f.management.Inject(rig.Fault{Match: f.labelling, Times: 1, LoseReply: true}),
				f.workload.Inject(rig.Fault{Match: f.annotation, Times: 1, LoseReply: true}),
				f.management.Inject(rig.Fault{Match: f.writeOf(0), Times: 1, LoseReply: true}),
			}
			claim := newClaim(t, f.group)
			f.registered(t, claim)
			check(t, c.Workload.Client.Delete(t.Context(), claim))
			f.undone(t, claim)
			for _, fault := range faults {
				equal(t, "replies lost", fault.Hits(), 1)
			}
		}},
		"delete-at-minimum": {rig.GroupSpec{Min: 1}, func(t *testing.T, f faulty) {
			claim := newClaim(t, f.group)
			f.registered(t, claim)
			check(t, c.Workload.Client.Delete(t.Context(), claim))
			claimGoes(t, c, claim)
			f.agrees(1)
			equal(t, "Machines made", len(f.history.Made()), 2)
			f.went(0, 1)
		}},
	}
	for name, tc := range sampleOf(t, cases, "none", "no-machine", "labelling-fails", "annotating-fails", "replies-lost") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tc.spec.Name, tc.spec.Karpenter = strings.ReplaceAll(name, "-", ""), true
			g := newGroup(t, c, tc.spec)
			check(t, g.AddNodePool(t.Context(), 1))
			g.enrolled()
			tc.run(t, faulty{g, management, workload})
		})
	}
}

func (f faulty) registered(t *testing.T, claim *karpv1.NodeClaim) {
	t.Helper()
	until(t, "the claim to register", func() bool {
		check(t, f.Cluster.Workload.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
		return claim.StatusConditions().Get(karpv1.ConditionTypeRegistered).IsTrue()
	})
	f.rests(1)
}

// labelCameOffFirst reads the order of the writes from the request log.
func (f faulty) labelCameOffFirst(t *testing.T) {
	t.Helper()
	var order []string
	for _, r := range f.management.Requests(applied(f.anyWrite)) {
		_, mark := body(r).Metadata.Annotations[clusterv1.DeleteMachineAnnotation]
		switch {
		case f.writeOf(2)(r):
			order = append(order, "raise")
		case f.writeOf(1)(r):
			order = append(order, "lower")
		case f.labelling(r):
			order = append(order, "label")
		case mark:
			order = append(order, "unlabel and mark")
		default:
			order = append(order, r.Verb+" "+r.Resource)
		}
	}
	// What comes before the increment, or keeps the raised count, only changes annotations.
	order = order[max(0, slices.Index(order, "raise")):]
	order = append(order[:1], slices.DeleteFunc(order[1:], func(step string) bool { return step == "raise" })...)
	equal(t, "the order of writes", slices.Compact(order), []string{"raise", "label", "unlabel and mark", "lower"})
}
