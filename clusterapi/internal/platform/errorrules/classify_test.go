package errorrules_test

import (
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func builtin(t *testing.T) errorrules.Rules {
	t.Helper()
	var files []*errorrules.File
	for _, p := range supported.Platforms() {
		if file := p.Facts().ErrorRules; file != nil {
			files = append(files, file)
		}
	}
	classes, err := errorrules.Builtin(files...)
	if err != nil {
		t.Fatal(err)
	}
	return classes
}

func TestCloudErrorsAreClassified(t *testing.T) {
	rules := builtin(t)
	for message, want := range map[string]txn.Class{
		"api error VcpuLimitExceeded: You have requested more vCPU capacity":          txn.Quota,
		"VolumeSizeExceedsAvailableQuota: Requested volume exceeds allowed gigabytes": txn.Quota,
		"OperationNotAllowed: it results in exceeding approved Total Regional Cores":  txn.Quota,
		"Quota 'N2_CPUS' exceeded. Limit: 24.0":                                       txn.Quota,
		"We currently do not have sufficient m5.large capacity":                       txn.Capacity,
		"No valid host was found. There are not enough hosts available.":              txn.Capacity,
		"ZonalAllocationFailed":                 txn.Capacity,
		"InstanceTerminated":                    txn.Vanished,
		"RequestLimitExceeded: slow down":       "",
		"OperationNotAllowed: the VM is locked": "",
		"1 of 2 completed":                      "",
	} {
		if got := rules.Classify([]errorrules.Report{{Message: message}}).Failure; got != (txn.Failure{Class: want, Message: message}) {
			t.Errorf("%s: got %+v, want the class %q", message, got, want)
		}
	}
	if got := rules.Classify([]errorrules.Report{{Reason: "Insufficient resources", Terminal: true}, {Message: "no available host found"}}); got.Class != "" {
		t.Errorf("a wait for a host is %v", got)
	}
}

func TestOnlyTheEndsOfAHugeErrorAreClassified(t *testing.T) {
	const code = " VcpuLimitExceeded "
	rules, huge, long := builtin(t), strings.Repeat("x", 4<<20), strings.Repeat("x", 32<<10-len(code))
	for name, tc := range map[string]struct {
		message string
		want    txn.Class
	}{
		"in the middle of 64 KiB": {long + "xxxxxxxxx" + code + long, txn.Quota},
		"in the first 32 KiB":     {long + code + huge, txn.Quota},
		"in the last 32 KiB":      {huge + code + long, txn.Quota},
		"between those":           {huge + code + huge, txn.Error},
	} {
		got := rules.Classify([]errorrules.Report{{Message: tc.message, Terminal: true}})
		if got.Class != tc.want || len(got.Message) > 512 || !strings.HasSuffix(got.Message, " [cut]") {
			t.Errorf("%s: got the class %q, and %.600q", name, got.Class, got.Message)
		}
	}
}

func TestRankGoesByClassAndNotByFile(t *testing.T) {
	const ofACloud, ofAPlatform, compound = "VcpuLimitExceeded", "reached the AWS quota", "Quota 'CPUS' exceeded"
	for _, tc := range []struct{ first, second, want string }{
		{ofACloud, ofAPlatform, ofACloud},
		{ofAPlatform, ofACloud, ofAPlatform},
		{compound, ofAPlatform, ofAPlatform},
		{"NoValidHost", ofAPlatform, ofAPlatform},
		{"InstanceStateError", "is in a terminated state", "is in a terminated state"},
	} {
		if got := builtin(t).Classify([]errorrules.Report{{Message: tc.first}, {Message: tc.second}}).Message; got != tc.want {
			t.Errorf("%q and %q: got %q", tc.first, tc.second, got)
		}
	}
}
