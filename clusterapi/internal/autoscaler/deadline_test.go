package autoscaler

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

func TestCoreIsToldTheJoinTimeout(t *testing.T) {
	const flag, none = 15 * time.Minute, 0
	now := time.Now()
	unjoined, young, old := engine.Machine{}, engine.Machine{Joined: true, Ready: true, Node: &engine.Node{Created: now}}, engine.Machine{Joined: true, Ready: true}
	for name, tc := range map[string]struct {
		joinTimeout, want time.Duration
		machines          []engine.Machine
		classified        bool
	}{
		"longer":                           {time.Hour, time.Hour + timeoutMargin, []engine.Machine{old, unjoined}, false},
		"shorter":                          {time.Minute, time.Minute + timeoutMargin, []engine.Machine{unjoined}, false},
		"equal to the flag":                {flag, flag + timeoutMargin, []engine.Machine{unjoined}, false},
		"for ever":                         {math.MaxInt64, math.MaxInt64, []engine.Machine{unjoined}, false},
		"just under the flag":              {flag - timeoutMargin, none, []engine.Machine{unjoined}, true},
		"nothing on its way":               {time.Hour, none, []engine.Machine{old}, true},
		"a young Node is about to be met":  {time.Hour, none, []engine.Machine{young, unjoined}, false},
		"a young Node has been classified": {time.Hour, time.Hour + timeoutMargin, []engine.Machine{young, unjoined}, true},
	} {
		g := &engine.Group{JoinTimeout: tc.joinTimeout, Machines: tc.machines}
		listed := &group{Group: g, hasUnseenNode: new(atomic.Bool), hasYoungNode: DefaultStartupRules().hasYoungNode(g, now)}
		got := options(listed, &pb.NodeGroupAutoscalingOptions{MaxNodeProvisionDuration: durationpb.New(flag)}, tc.classified)
		if told := got.GetMaxNodeProvisionDuration().AsDuration(); told != tc.want || (got == nil) != (tc.want == none) {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestCoreLoopFindsTheEndOfTheClassification(t *testing.T) {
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
		var p coreLoop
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
	var running cause.Cause
	group := func(paused cause.Cause, vacancies ...engine.Vacancy) *engine.Group {
		return &engine.Group{JoinTimeout: time.Hour, Paused: paused, Vacancies: vacancies}
	}
	one, inScaleUp := engine.Vacancy{}, engine.Vacancy{Pending: engine.Pending{Transaction: "tx"}}
	timer := vacancyTimer{}.advance(group(running, one), start)
	for name, tc := range map[string]struct {
		group *engine.Group
		after time.Duration
		want  bool
	}{
		"early":                   {group(running, one), time.Hour - time.Second, false},
		"due":                     {group(running, one), time.Hour, true},
		"another has come":        {group(running, one, one), time.Hour, false},
		"beside a young scale-up": {group(running, inScaleUp, one), time.Hour, false},
		"paused":                  {group(cause.New("paused"), one), time.Hour, false},
	} {
		if got := timer.overdue(tc.group, start.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
