package autoscaler

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestDecreasePicksOnlyReplicasThatHaveFailed(t *testing.T) {
	timedOut := txn.Failure{Class: txn.Timeout}
	inScaleUp, failedInScaleUp, failed := engine.Pending{Transaction: "tx"}, engine.Pending{Transaction: "tx", Failure: timedOut}, engine.Pending{Failure: timedOut}
	g := &engine.Group{
		Size: 9, Settings: groupconfig.Settings{Min: 6}, Vacancies: []engine.Vacancy{{Pending: inScaleUp}, {Pending: failedInScaleUp}, {}},
		Machines: []engine.Machine{
			{Name: "joined", Joined: true}, {Name: "leaving", Leaving: true}, {Name: "booting-outside"},
			{Name: "stuck", Pending: failed}, {Name: "kept-by-the-minimum", Pending: failed},
			{Name: "booting", Pending: inScaleUp}, {Name: "failed", Pending: failedInScaleUp},
		},
	}
	victims, vacancies := pickFailedReplicas(g, 99, false)
	want := []planner.Victim{{Name: "failed", Unjoined: true}, {Name: "stuck", Unjoined: true}}
	if diff := cmp.Diff(want, victims); diff != "" || !cmp.Equal(vacancies, []engine.Pending{failedInScaleUp}) {
		t.Errorf("the vacancies %v, and victims (-want +got):\n%s", vacancies, diff)
	}
	if victims, vacancies = pickFailedReplicas(g, 2, false); !cmp.Equal(want[:1], victims) || len(vacancies) != 1 {
		t.Errorf("for two: got %v and the vacancies %v", victims, vacancies)
	}
	if victims, vacancies = pickFailedReplicas(g, 99, true); !cmp.Equal(want[:1], victims) || !cmp.Equal(vacancies, []engine.Pending{failedInScaleUp, {}}) {
		t.Errorf("with an overdue vacancy: got %v and the vacancies %v", victims, vacancies)
	}
}

func TestOptionsFillBothFormsAndSpareAStartingNode(t *testing.T) {
	hour := &pb.MetaDuration{Nanoseconds: int64(time.Hour)}
	oldClient := &pb.NodeGroupAutoscalingOptions{ScaleDownUtilizationThreshold: 0.5, ScaleDownUnreadyTime: hour, MaxNodeProvisionTime: hour}
	newClient := &pb.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold: 0.5, ScaleDownUnreadyDuration: durationpb.New(time.Hour), MaxNodeProvisionDuration: durationpb.New(time.Hour),
	}
	full := &pb.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold: 0.5,
		ScaleDownUnneededTime:         &pb.MetaDuration{Nanoseconds: int64(time.Minute)}, ScaleDownUnneededDuration: durationpb.New(time.Minute),
		ScaleDownUnreadyTime: hour, ScaleDownUnreadyDuration: durationpb.New(time.Hour),
		MaxNodeProvisionTime: hour, MaxNodeProvisionDuration: durationpb.New(time.Hour),
	}
	for name, tc := range map[string]struct {
		override, starting, classified bool
		defaults, want                 *pb.NodeGroupAutoscalingOptions
	}{
		"no override":                  {defaults: newClient},
		"new client":                   {override: true, defaults: newClient, want: full},
		"new client, node starting":    {override: true, starting: true, defaults: newClient},
		"new client, nodes classified": {override: true, starting: true, classified: true, defaults: newClient, want: full},
		"old client, node starting":    {override: true, starting: true, defaults: oldClient, want: full},
	} {
		g := &engine.Group{JoinTimeout: time.Hour - timeoutMargin, Machines: []engine.Machine{{Node: &engine.Node{}}}}
		if tc.starting {
			g.Machines[0].Node.Created = time.Now()
		}
		if tc.override {
			g.Settings.Options.ScaleDownUnneededTime = new(time.Minute)
		}
		listed := &group{Group: g, hasUnseenNode: new(atomic.Bool), hasYoungNode: DefaultStartupRules().hasYoungNode(g, time.Now())}
		if diff := cmp.Diff(tc.want, options(listed, tc.defaults, tc.classified), protocmp.Transform()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPausedGroupIsPinnedAtItsSize(t *testing.T) {
	got := describe(&group{Group: &engine.Group{Size: 3, Settings: groupconfig.Settings{Max: 9}, Paused: cause.New("paused")}}, "")
	if got.GetMinSize() != 3 || got.GetMaxSize() != 3 {
		t.Errorf("got %v", got)
	}
}

func TestOurDeadlineComesBeforeTheCores(t *testing.T) {
	policy := EngineConfig(engine.Config{}, 15*time.Minute).Policy
	if got := policy(groupconfig.Options{}).JoinTimeout; got != 14*time.Minute+30*time.Second {
		t.Errorf("by the flag: %s", got)
	}
	if got := policy(groupconfig.Options{MaxNodeProvisionTime: new(30 * time.Second)}).JoinTimeout; got != 20*time.Second {
		t.Errorf("by the annotation: %s", got)
	}
}

func TestUnregisteredInstanceThatMayWorkIsKept(t *testing.T) {
	g := &engine.Group{Machines: []engine.Machine{{Name: "a", Joined: true}, {Name: "b", Ready: true}, {Name: "c", InstanceOnly: true}, {Name: "d"}}}
	for unreachable, want := range map[cause.Cause][]bool{{}: {false, true, true, false}, cause.New("the cluster is down"): {true, true, true, false}} {
		g.NodesUnreachable = unreachable
		for i, m := range g.Machines {
			if got := mayRunPods(g, m.Name); got != want[i] {
				t.Errorf("%+v, unreachable %q: got %t", m, unreachable, got)
			}
		}
	}
}

func TestOtherClusterStaysLeftOutWhenItGoesDown(t *testing.T) {
	cluster := clusterName{name: "c"}
	p := &provider{otherClusters: map[clusterName]bool{cluster: true}}
	for healthy, want := range []bool{true, false} {
		p.findOtherClusters([]engine.Group{{Cluster: "c", Healthy: []int32{0, 1}[healthy]}})
		if p.otherClusters[cluster] != want {
			t.Errorf("with %d of its Nodes here: left out is %t", healthy, !want)
		}
	}
}

func TestNodeThatOnlyTheCoreHasSeenIsSpared(t *testing.T) {
	g := &group{Group: &engine.Group{Machines: []engine.Machine{{Name: "booting"}}}, hasUnseenNode: new(atomic.Bool)}
	g.Settings.Options.ScaleDownUnneededTime = new(time.Minute)
	before := options(g, &pb.NodeGroupAutoscalingOptions{}, false)
	g.noteNode("booting")
	if after := options(g, &pb.NodeGroupAutoscalingOptions{}, false); before == nil || after != nil {
		t.Errorf("got %v, and then %v", before, after)
	}
}
