package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// kubermaticOnAWS returns an empty group whose Machines wait, and show nothing in their status.
func kubermaticOnAWS(t *testing.T, annotations map[string]string) *group {
	t.Helper()
	g := newGroup(t, clusterOn(t, rig.Kubermatic), rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}, Annotations: annotations})
	check(t, g.Patch(t.Context(), `{"spec":{"template":{"spec":{"providerSpec":{"value":{"cloudProvider":"aws"}}}}}}`))
	return g
}

// recorderFor records Events on the group's only Machine, as a controller does.
func recorderFor(g *group) (machine string, recordEvent func(eventType, reason, message string)) {
	g.t.Helper()
	c := g.Cluster
	object := g.machine(g.until("a Machine", func(s rig.State) bool { return len(s.Machines) == 1 }).Machines[0].Name)
	check(g.t, c.Management.Client.Get(g.t.Context(), client.ObjectKeyFromObject(object), object))
	clientset, err := kubernetes.NewForConfig(c.Management.Config)
	check(g.t, err)
	broadcaster := record.NewBroadcaster(record.WithContext(g.t.Context()))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: clientset.CoreV1().Events("")})
	recorder := broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "machine-controller"})
	return object.GetName(), func(eventType, reason, message string) { recorder.Event(object, eventType, reason, message) }
}

const noCapacity = "failed to create machine at cloudprovider, due to api error InsufficientInstanceCapacity: none is left"

func TestErrorThatShowsOnlyAsAnEvent(t *testing.T) {
	t.Parallel()
	g := kubermaticOnAWS(t, waits("shortage-wait", "1h"))
	var watches, openWatches atomic.Int32
	e := startEngine(t, g.Cluster, "", engine.Config{}, alterReplies(func(r *http.Response) {
		request := r.Request
		if request.Method != http.MethodGet || !strings.HasSuffix(request.URL.Path, "/events") {
			return
		}
		if query := request.URL.Query(); !strings.Contains(request.URL.Path, g.Cluster.Name) || query.Get("fieldSelector") != "involvedObject.kind=Machine" {
			t.Errorf("%s asks for more than the Events of the namespace's Machines", request.URL)
		} else if query.Has("watch") {
			watches.Add(1)
			openWatches.Add(1)
			context.AfterFunc(request.Context(), func() { openWatches.Add(-1) })
		}
	}))
	e.Lead(e.term)
	hint := func(machine string) string { s, _ := e.Status(g.ID); return s.Hints[machine] }
	equal(t, "watches while no Machine waits", watches.Load(), 0)

	e.grow(g, 1)
	machine, recordEvent := recorderFor(g)
	recordEvent(corev1.EventTypeWarning, "ReconcilingError", noCapacity)
	until(t, "the error", func() bool { return hint(machine) != "" })
	check(t, says(succeeds(t, command(t, g.Cluster, "explain", "machine/"+machine)), "Provider: AWS", "the Events of Machine "+machine, `"insufficientinstancecapacity"`, "Verdict:  Capacity", "shortage-wait, 1h"))

	t.Log("a later try succeeds")
	recordEvent(corev1.EventTypeNormal, "Created", "Successfully created instance")
	until(t, "the error to be over", func() bool { return hint(machine) == "" })

	t.Log("the error comes again, and lasts")
	check(t, g.Patch(t.Context(), `{"metadata":{"annotations":{"scaletx.dev/shortage-wait":"1s"}}}`))
	// The recorder passes on only 25 Events of an object in a row, so the provider must not retry too fast.
	retries := time.Tick(2 * time.Second)
	g.until("the failure", func(s rig.State) bool {
		select {
		case <-retries:
			recordEvent(corev1.EventTypeWarning, "ReconcilingError", noCapacity)
		default:
		}
		return s.Ledger.Backoff.Attempts > 0
	})
	g.reports(txn.ScaleUpFailed, "Capacity", "InsufficientInstanceCapacity")
	g.restsWith()
	g.went(0, 1, 0)
	until(t, "the watch to end", func() bool { return watches.Load() > 0 && openWatches.Load() == 0 })
}

func TestScalingWithoutTheRightToReadEvents(t *testing.T) {
	t.Parallel()
	g := kubermaticOnAWS(t, waits("shortage-wait", "1s"))
	e := lead(t, g.Cluster, engine.Config{})
	refused := e.proxy.Inject(rig.Fault{Match: func(r rig.Request) bool { return r.Resource == "events" && !r.IsWrite() }, Refuse: http.StatusForbidden})
	e.grow(g, 1)
	_, recordEvent := recorderFor(g)
	recordEvent(corev1.EventTypeWarning, "ReconcilingError", noCapacity)
	hit(t, refused)
	g.SetCloud(rig.Cloud{})
	g.rests(1)
	g.went(0, 1)
	equal(t, "tries to read Events", refused.Hits(), 1)
}
