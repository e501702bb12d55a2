package platform

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestOnlyTheEndsOfAHugeErrorAreClassified(t *testing.T) {
	const code = " VcpuLimitExceeded "
	rules, huge, long := testClient(t).classes, strings.Repeat("x", 4<<20), strings.Repeat("x", 32<<10-len(code))
	for name, tc := range map[string]struct {
		message string
		want    txn.Class
	}{
		"in the middle of 64 KiB": {long + "xxxxxxxxx" + code + long, txn.Quota},
		"in the first 32 KiB":     {long + code + huge, txn.Quota},
		"in the last 32 KiB":      {huge + code + long, txn.Quota},
		"between those":           {huge + code + huge, txn.Error},
	} {
		got := rules.classify([]cloudError{{message: tc.message, terminal: true}})
		if got.Class != tc.want || len(got.Message) > 512 || !strings.HasSuffix(got.Message, " [cut]") {
			t.Errorf("%s: got the class %q, and %.600q", name, got.Class, got.Message)
		}
	}
}

func TestCapacityHasALimit(t *testing.T) {
	for text, good := range map[string]bool{
		"1Pi": true, "129e6": true, "+16.5G": true, "17179869184": true, "17179869184000m": true,
		"1025Ti": false, "1e99": false, "1e999999999": false, "1e-999999999": false, strings.Repeat("9", 200_000): false,
	} {
		g := annotated(t, capacityKey+"memory", text)
		if problems := g.Settings.Problems; good != (len(problems) == 0) || good != (g.Template(nil, "").Capacity != nil) {
			t.Errorf("%.20s: got the problems %q", text, problems)
		}
	}
}

func TestNewerRecordOfAnotherShapeIsKept(t *testing.T) {
	g := annotated(t, wellknown.LearnedAnnotation, `{"version":2,"allocatable":[]}`, wellknown.EnrolledAnnotation, `{"version":2,"since":7}`)
	if record := learnFromOneNode(g); record != "" || g.enrolment.Version != 2 {
		t.Errorf("it would write %q, and has read %+v", record, g.enrolment)
	}
}

func TestLongExponentIsNeverParsed(t *testing.T) {
	if got := parseLearned(`{"version":1,"allocatable":{"cpu":"1e-999999999"}}`); got.Allocatable != nil {
		t.Errorf("got %+v", got)
	}
	if got := parseInfraTemplate(object(t, `status: {capacity: {cpu: "1e-999999999", memory: 17179869184}}`)); len(got.capacity) != 1 {
		t.Errorf("got %+v", got)
	}
}
