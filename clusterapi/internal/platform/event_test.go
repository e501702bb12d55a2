package platform_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/openshift"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func second(n int) time.Time { return time.Date(2030, 1, 1, 0, 0, n, 0, time.UTC) }

// event happened from the second first to the second last. The API server's clock is an hour ahead of its writer's.
func event(reason, message string, first, last int) string {
	return fmt.Sprintf("reason: %s\nmessage: %s\nfirstTimestamp: %q\nlastTimestamp: %q\nmetadata: {managedFields: [{time: %q, fieldsV1: {}}]}\n",
		reason, message, second(first).Format(time.RFC3339), second(last).Format(time.RFC3339), second(last+3600).Format(time.RFC3339))
}

// OpenShift's AWS provider is one whose Events count only once they have been repeated for a minute.
func TestWhenAnEventCounts(t *testing.T) {
	const launched = "metadata: {uid: new}\nspec: {providerSpec: {value: {kind: AWSMachineProviderConfig}}}\n"
	missing := func(first, last int) string { return event("FailedCreate", "Machine was already created", first, last) }
	throttled := func(at int) string { return event("FailedCreate", "RequestLimitExceeded", at, at) }
	for name, tc := range map[string]struct {
		status string
		events []string
		want   txn.Class
		// since is in the writer's seconds.
		since int
	}{
		"once, however long ago":  {"{}", []string{missing(0, 0)}, "", 0},
		"not for long enough":     {"{}", []string{missing(0, 59)}, "", 0},
		"repeated":                {"{}", []string{missing(20, 80)}, txn.Vanished, 20},
		"in two Events":           {"{}", []string{missing(20, 40), missing(80, 80)}, txn.Vanished, 20},
		"interrupted by another":  {"{}", []string{throttled(60), missing(20, 100)}, "", 0},
		"repeated after another":  {"{}", []string{throttled(60), missing(20, 120)}, txn.Vanished, 60},
		"followed by another":     {"{}", []string{missing(20, 80), throttled(82)}, "", 0},
		"followed by a success":   {"{}", []string{missing(20, 80), event("Create", "Created", 80, 80)}, "", 0},
		"followed by an address":  {"{addresses: [{address: 192.0.2.1}]}", []string{missing(20, 80)}, "", 0},
		"of another reason":       {"{}", []string{event("FailedUpdate", "Machine was already created", 20, 80)}, "", 0},
		"of an earlier namesake":  {"{}", []string{missing(20, 80) + "involvedObject: {name: worker, uid: old}"}, "", 0},
		"with no time of its own": {"{}", []string{"reason: FailedCreate\nmessage: Machine was already created"}, "", 0},
	} {
		objects := []*unstructured.Unstructured{platformtest.Object(t, launched+"status: "+tc.status)}
		objects[0].SetKind("Machine")
		for _, manifest := range tc.events {
			u := platformtest.Object(t, manifest)
			u.SetKind("Event")
			objects = append(objects, u)
		}
		got := platformtest.Evidence(platformtest.Parser(t, openshift.APIGroup), objects).Fault()
		// managedFields leaves out the fraction of a second, so one is added.
		if want := second(tc.since + 3601); got.Class != tc.want || got.Class != "" && !got.Seen.Equal(want) {
			t.Errorf("%s: got %+v, want the class %q since %s", name, got, tc.want, want)
		}
	}
}
