package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/hack/rig/ec2"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// awsCluster runs OpenShift's real AWS provider. The tests on it set no wait, so that they show what a user gets.
func awsCluster(t *testing.T) *rig.AWSCluster {
	t.Helper()
	soakOnly(t)
	provider := os.Getenv(rig.AWSProviderVariable)
	if provider == "" {
		t.Skipf("skipped because it needs OpenShift's machine-api-provider-aws; set %s to the path of its manager", rig.AWSProviderVariable)
	}
	t.Parallel()
	c, err := shared.NewAWSCluster(t.Context(), shortName(t), provider)
	check(t, err)
	t.Cleanup(c.Close)
	logOnFailure(t, c.Provider)
	return c
}

// The provider has one worker. So after the first launch of a burst, it makes all the others before it looks for that
// instance. Meanwhile the Machine has an instance ID, no address, and a condition which says that no instance exists.
func TestRealAWSBurstLosesNoMachine(t *testing.T) {
	const burst = 30
	c := awsCluster(t)
	g := newGroup(t, c.Cluster, rig.GroupSpec{Max: burst})
	c.EC2.SetPlan(g.ID.Name, func(launched int) ec2.Launch {
		next := ec2.Launch{Takes: 3 * time.Second, BootsIn: time.Minute}
		if launched%3 == 2 {
			next.HiddenFor = 55 * time.Second // The provider reports the last of these missing for about 40 s.
		}
		return next
	})
	ca := launch(t, c.Cluster)
	ca.loop()
	start := time.Now()
	check(t, ca.increase(g, burst))
	ca.loopUntil(g, "every replica to have joined, or been given up", func(s seen) bool {
		ca.removeFailed(g, s)
		return len(g.history.Values()) > 1 && !g.state().Ledger.Busy()
	})

	var longest time.Duration
	var denied int
	instances := c.EC2.Instances(g.ID.Name)
	for _, i := range instances {
		longest = max(longest, i.FirstLook.Sub(i.Launched))
		denied += min(i.Denials, 1)
	}
	t.Logf("the burst took %s; a launched Machine waited up to %s for its next look; EC2 denied %d instances at first",
		time.Since(start).Round(time.Second), longest.Round(time.Second), denied)
	equal(t, "replicas that are left", g.state().Replicas, burst)
	g.rests(burst)
	g.went(0, burst)
	equal(t, "Machines made, and instances launched", []int{len(g.history.Made()), len(instances)}, []int{burst, burst})
	equal(t, "the burst was hard enough: a long wait, and a denial", []bool{longest > 45*time.Second, denied > 0}, []bool{true, true})
}

// removeFailed removes the instances that have an error, as the core does in each loop.
func (c core) removeFailed(g *group, s seen) {
	c.t.Helper()
	for _, i := range s.failed() {
		c.t.Logf("%s has failed: %s", i.GetId(), i.GetStatus().GetErrorInfo())
		check(c.t, c.delete(c.t.Context(), g, &pb.ExternalGrpcNode{Name: i.GetId(), ProviderID: i.GetId()}))
	}
}

func TestRealAWSVanishedInstanceIsReplaced(t *testing.T) {
	c := awsCluster(t)
	startRecover(t, c.Cluster, nil, "--leader-elect=false")
	for name, tc := range map[string]struct {
		launch ec2.Launch
		// hadAddress has the test terminate the instance once its Machine has an address.
		hadAddress bool
		phase      string
	}{
		"never-listed":     {launch: ec2.Launch{Dies: true, HiddenFor: time.Hour}, phase: "Provisioning"},
		"before-address":   {launch: ec2.Launch{Dies: true}, phase: "Failed"},
		"after-an-address": {launch: ec2.Launch{BootsIn: time.Hour}, hadAddress: true, phase: "Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, c.Cluster, rig.GroupSpec{Name: name, Replicas: 1})
			c.EC2.SetPlan(name, func(launched int) ec2.Launch { return map[int]ec2.Launch{1: tc.launch}[launched] })
			check(t, g.Patch(t.Context(), `{"spec":{"replicas":2}}`))
			until(t, "the launch", func() bool { return len(c.EC2.Instances(name)) == 2 })
			lost := c.EC2.Instances(name)[1]
			is := func(holds func(machine) bool) func(rig.State) bool {
				return func(s rig.State) bool {
					return slices.ContainsFunc(s.Machines, func(m machine) bool { return m.Name == lost.Name && holds(m) })
				}
			}
			if tc.hadAddress {
				g.until("an address", is(func(m machine) bool { return len(m.Status.Addresses) > 0 }))
				c.EC2.Terminate(lost.ID)
			}
			start := time.Now()
			g.until("the phase "+tc.phase, is(func(m machine) bool { return m.Status.Phase == tc.phase }))
			g.reports(txn.MachineFailed, lost.Name, "Vanished: ")
			reported := time.Since(start)
			g.until("another Machine to join", func(s rig.State) bool { return len(s.Joined()) == 2 })
			t.Logf("%s: reported %s after the instance vanished, and replaced after %s", name, reported.Round(time.Second), time.Since(start).Round(time.Second))
			g.whole(2)
			equal(t, "instances launched", len(c.EC2.Instances(name)), 3)
		})
	}
}

func TestRealAWSRefusedLaunchGetsItsClass(t *testing.T) {
	c := awsCluster(t)
	ca := launch(t, c.Cluster)
	for class, refusal := range map[txn.Class]*ec2.Refusal{txn.Quota: ec2.VCPULimit, txn.Capacity: ec2.NoCapacity} {
		g := newGroup(t, c.Cluster, rig.GroupSpec{Name: strings.ToLower(refusal.Code), Replicas: 1})
		c.EC2.SetPlan(g.ID.Name, func(int) ec2.Launch { return ec2.Launch{Refusal: refusal} })
		ca.loopUntil(g, "the group", func(s seen) bool { return len(s.running()) == 1 })
		start := time.Now()
		check(t, ca.increase(g, 1))
		ca.removeFailed(g, ca.loopUntil(g, "the failure", func(s seen) bool { return len(s.failed()) > 0 }))
		reported := time.Since(start)
		g.went(1, 2, 1)
		t.Logf("%s: reported after %s, and rolled back after %s", class, reported.Round(time.Second), time.Since(start).Round(time.Second))
		equal(t, "the class", g.restsWith(g.first...).Ledger.Backoff.Failure.Class, class)
		g.reports(txn.ScaleUpFailed, fmt.Sprint(class), refusal.Message[:40])
	}
}
