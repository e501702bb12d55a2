package compatibility

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const everyFixture = "testdata/v*/stored/*.jsonl"

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// readObjects reads a fixture, which has one object on each line. The group comes first.
func readObjects(t *testing.T, file string) (objects []*unstructured.Unstructured) {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	for line := range bytes.Lines(content) {
		object := &unstructured.Unstructured{}
		check(t, object.UnmarshalJSON(line))
		objects = append(objects, object)
	}
	return objects
}

// fixture is what today's code makes of the objects that a release has left.
type fixture struct {
	// stored is the group as it was stored, and nodeClaim is nil unless Karpenter served it.
	stored, nodeClaim *unstructured.Unstructured
	group             *platform.Scalable
	// view is what the planner would decide from, except for what only Nodes show.
	view planner.View
}

func parse(t *testing.T, objects []*unstructured.Unstructured) fixture {
	t.Helper()
	api := objects[0].GroupVersionKind()
	client, err := platform.NewClient(noServer{}, supported.Platforms(), machineapi.Choice{Group: api.Group, Version: api.Version}, errorrules.Rules{}, host.Real(clock.RealClock{}))
	check(t, err)
	parseGroup := func(object *unstructured.Unstructured) *platform.Scalable {
		group, err := client.Scalables(machineapi.Kind(object.GetKind()), "").Parse(object, nil)
		check(t, err)
		return group
	}

	f := fixture{stored: objects[0], group: parseGroup(objects[0])}
	owned := platform.GroupObjects{Group: f.group}
	var newest time.Time
	for _, object := range objects {
		switch object.GetKind() {
		case "MachineSet", "MachinePool":
			owned.Sets = append(owned.Sets, parseGroup(object))
		case "Machine":
			machine, err := client.Machines("").Parse(object, nil)
			check(t, err)
			owned.Machines = append(owned.Machines, machine)
		case "NodeClaim":
			f.nodeClaim = object
		}
		if created := object.GetCreationTimestamp(); created.After(newest) {
			newest = created.Time
		}
	}
	f.view.Ledger = f.group.Ledger()
	f.view.Group, f.view.Machines = owned.State(newest)
	return f
}

// v010 returns the path of one fixture of v0.1.0.
func v010(name string) string { return filepath.Join("testdata", "v0.1.0", "stored", name+".jsonl") }

func openV010(t *testing.T, name string) fixture {
	t.Helper()
	return parse(t, readObjects(t, v010(name)))
}

// machines returns the names of the Machines that match, in order.
func (f fixture) machines(match func(planner.Machine) bool) (names []string) {
	for _, m := range f.view.Machines {
		if match(m) {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// forEachFixture runs a subtest for each fixture of each release.
func forEachFixture(t *testing.T, test func(*testing.T, fixture)) {
	for _, file := range glob(t, everyFixture) {
		t.Run(strings.TrimPrefix(filepath.ToSlash(file), "testdata/"), func(t *testing.T) { test(t, parse(t, readObjects(t, file))) })
	}
}

// noServer lets a client be made that only parses. Any request would panic.
type noServer struct{ platform.APIServer }

func (noServer) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return noResource{}
}

type noResource struct {
	dynamic.NamespaceableResourceInterface
}

func (r noResource) Namespace(string) dynamic.ResourceInterface { return r }
