package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/provisioningrequest"
)

// madeRequest is a ProvisioningRequest that has been created.
type madeRequest struct {
	rig.ProvisioningRequest
	t       testing.TB
	created time.Time
	// unpinned is set if the autoscaler is one under which the request's Nodes must get no label.
	unpinned bool
}

// pinningFlag is the core's flag with which a request's Nodes get their label.
const pinningFlag = "--enable-provisioning-requests"

// ask requests room for this many of the app's pods.
func ask(t testing.TB, app rig.App, pods int32) *madeRequest {
	t.Helper()
	return makeRequest(t, rig.ProvisioningRequest{App: app, Pods: pods})
}

func makeRequest(t testing.TB, r rig.ProvisioningRequest) *madeRequest {
	t.Helper()
	check(t, r.Create(t.Context()))
	return &madeRequest{ProvisioningRequest: r, t: t, created: time.Now()}
}

func (r *madeRequest) age() time.Duration { return time.Since(r.created).Round(100 * time.Millisecond) }

func (r *madeRequest) until(what string, holds func(rig.RequestState) bool) (s rig.RequestState) {
	r.t.Helper()
	eventually(r.t, func(ctx context.Context) (err error) {
		if s, err = r.State(ctx); err == nil && !holds(s) {
			err = fmt.Errorf("still waiting for %s: request %s has %+v", what, r.App.Name, s.Status)
		}
		return err
	})
	return s
}

func (r *madeRequest) answer() rig.RequestState {
	r.t.Helper()
	return r.until("an answer", func(s rig.RequestState) bool { return s.Is("Provisioned") || s.Is("Failed") })
}

// tells waits for the request's progress to say this.
func (r *madeRequest) tells(part string) {
	r.t.Helper()
	r.until(part, func(s rig.RequestState) bool { return says(s.Condition("Provisioned").Message, part) == nil })
}

// isProvisioned waits for the answer, which must be this many nodes of the group.
func (r *madeRequest) isProvisioned(g *group, nodes int) rig.RequestState {
	r.t.Helper()
	s := r.answer()
	if s.Is("Failed") || !s.Is("Accepted") {
		r.t.Fatalf("request %s has %+v", r.App.Name, s.Status)
	}
	details, pin := s.Status.Details, string(s.UID)
	if r.unpinned {
		pin = ""
		for _, node := range g.newNodes() {
			equal(r.t, "the request's label on "+node.Name, node.Labels[provisioningrequest.NodeLabel], "")
		}
	}
	equal(r.t, "the details", []string{details["request"], details["group"], details["nodes"]}, []string{pin, g.ID.String(), strconv.Itoa(nodes)})
	return s
}

// fails waits for the answer, which must be a failure for this reason.
func (r *madeRequest) fails(reason string, parts ...string) {
	r.t.Helper()
	s := r.answer()
	failure := s.Condition("Failed")
	if s.Is("Provisioned") || failure.Reason != reason {
		r.t.Fatalf("want request %s to fail with %s, got %+v", r.App.Name, reason, s.Status)
	}
	check(r.t, says(failure.Message, parts...))
}

// pinned returns the request's app, with the node selector that Kueue would add.
func (r *madeRequest) pinned(s rig.RequestState) rig.App {
	app := r.App
	app.Selector = map[string]string{provisioningrequest.NodeLabel: s.Status.Details["request"]}
	maps.Copy(app.Selector, r.App.Selector)
	return app
}

// endBooking moves the end of the booking that the request has stored into the past.
func (r *madeRequest) endBooking() {
	r.t.Helper()
	var progress map[string]any
	check(r.t, json.Unmarshal([]byte(r.answer().Status.Details["progress"]), &progress))
	progress["bookedUntil"] = time.Now().Add(-time.Second)
	patch := toJSON(r.t, map[string]any{"status": map[string]any{"provisioningClassDetails": map[string]any{"progress": toJSON(r.t, progress)}}})
	check(r.t, r.App.Cluster.Workload.Client.Status().Patch(r.t.Context(), r.Object(), client.RawPatch(types.MergePatchType, []byte(patch))))
}

// nodesFitFor returns the Nodes that were Ready, booked and labelled for a request just before this version of it was stored.
func nodesFitFor(t testing.TB, journal *rig.Journal, s rig.RequestState) []string {
	t.Helper()
	changes, err := journal.Changes()
	check(t, err)
	fit := map[string]bool{}
	for _, change := range changes {
		order, err := resourceversion.CompareResourceVersion(change.Object.GetResourceVersion(), s.ResourceVersion)
		check(t, err)
		if n, isNode := change.Object.(*corev1.Node); isNode && order < 0 {
			fit[n.Name] = !change.Gone && isReadyNode(n) && isBooked(n) && n.Labels[provisioningrequest.NodeLabel] == string(s.UID)
		}
	}
	maps.DeleteFunc(fit, func(_ string, isFit bool) bool { return !isFit })
	return slices.Sorted(maps.Keys(fit))
}

// requestCluster has a control plane of its own, with the CRD.
func requestCluster(t testing.TB) *rig.Cluster {
	t.Helper()
	c := newCluster(t, rig.Separate)
	check(t, c.InstallProvisioningRequests(t.Context()))
	return c
}
