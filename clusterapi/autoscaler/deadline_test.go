package autoscaler

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/scaletx/scaletx/clusterapi/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

func TestCoreIsToldTheJoinTimeout(t *testing.T) {
	const flag, none = 15 * time.Minute, 0
	now := time.Now()
	unjoined, young, old := nodegroup.Machine{}, nodegroup.Machine{Joined: true, Ready: true, Node: &nodegroup.Node{Created: now}}, nodegroup.Machine{Joined: true, Ready: true}
	for name, tc := range map[string]struct {
		joinTimeout, want time.Duration
		machines          []nodegroup.Machine
		classified        bool
	}{
		"longer":                           {time.Hour, time.Hour + verdictMargin, []nodegroup.Machine{old, unjoined}, false},
		"shorter":                          {time.Minute, time.Minute + verdictMargin, []nodegroup.Machine{unjoined}, false},
		"equal to the flag":                {flag, flag + verdictMargin, []nodegroup.Machine{unjoined}, false},
		"for ever":                         {math.MaxInt64, math.MaxInt64, []nodegroup.Machine{unjoined}, false},
		"just under the flag":              {flag - verdictMargin, none, []nodegroup.Machine{unjoined}, true},
		"nothing on its way":               {time.Hour, none, []nodegroup.Machine{old}, true},
		"a young Node is about to be met":  {time.Hour, none, []nodegroup.Machine{young, unjoined}, false},
		"a young Node has been classified": {time.Hour, time.Hour + verdictMargin, []nodegroup.Machine{young, unjoined}, true},
	} {
		g := &nodegroup.Group{JoinTimeout: tc.joinTimeout, Machines: tc.machines}
		listed := &group{Group: g, newNode: new(atomic.Bool), needsStartupFlag: defaultStartup.needsFlag(g, now)}
		got := options(listed, &pb.NodeGroupAutoscalingOptions{MaxNodeProvisionDuration: durationpb.New(flag)}, tc.classified)
		if told := got.GetMaxNodeProvisionDuration().AsDuration(); told != tc.want || (got == nil) != (tc.want == none) {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestProgressFindsTheEndOfTheClassification(t *testing.T) {
	target, ask := &pb.NodeGroupTargetSizeRequest{Id: "a"}, &pb.NodeGroupAutoscalingOptionsRequest{Id: "a"}
	node := &pb.NodeGroupForNodeRequest{Node: &pb.ExternalGrpcNode{}}
	instance := &pb.NodeGroupForNodeRequest{Node: &pb.ExternalGrpcNode{Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "unregistered"}}}
	for name, tc := range map[string]struct {
		requests []any
		want     bool
	}{
		"in the middle of it":             {[]any{target, target, node, ask, node, ask}, false},
		"another group's question":        {[]any{&pb.NodeGroupAutoscalingOptionsRequest{Id: "b"}, target, ask}, false},
		"an instance with no Node":        {[]any{target, ask, instance, node}, true},
		"a scale-up":                      {[]any{&pb.NodeGroupIncreaseSizeRequest{Id: "a"}}, true},
		"a scale-down":                    {[]any{target, ask, target}, true},
		"a question from an earlier loop": {[]any{ask, target, ask}, false},
		"the next loop":                   {[]any{ask, instance, target, &pb.RefreshRequest{}, target}, false},
	} {
		var p progress
		for _, request := range tc.requests {
			p.observe(request)
		}
		if got := p.hasClassified("a"); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestVacancyOutsideAScaleUpHasItsTime(t *testing.T) {
	start := time.Now()
	group := func(paused string, vacancies ...nodegroup.Vacancy) *nodegroup.Group {
		return &nodegroup.Group{JoinTimeout: time.Hour, Paused: paused, Vacancies: vacancies}
	}
	one, inGrow := nodegroup.Vacancy{}, nodegroup.Vacancy{Pending: nodegroup.Pending{Transaction: "tx"}}
	clock := vacancyClock{}.advance(group("", one), start)
	for name, tc := range map[string]struct {
		group *nodegroup.Group
		after time.Duration
		want  bool
	}{
		"early":                   {group("", one), time.Hour - time.Second, false},
		"due":                     {group("", one), time.Hour, true},
		"another has come":        {group("", one, one), time.Hour, false},
		"beside a young scale-up": {group("", inGrow, one), time.Hour, false},
		"paused":                  {group("paused", one), time.Hour, false},
	} {
		if got := clock.overdue(tc.group, start.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
