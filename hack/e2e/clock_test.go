package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (e *runningEngine) failures(g *group, machines int) int32 {
	g.t.Helper()
	seen := e.sees(g, "the Machines", hasMachines(machines))
	return seen.Failed()
}

func TestBootingMachineHasTheTimeThatItsOwnerGivesIt(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		platform    rig.Platform
		healthCheck string
		annotation  string
	}{
		"a health check":              {platform: rig.ClusterAPI, healthCheck: "checks: {nodeStartupTimeoutSeconds: 3600}"},
		"a health check on OpenShift": {platform: rig.OpenShift, healthCheck: `nodeStartupTimeout: 1h, unhealthyConditions: [{type: Ready, status: Unknown, timeout: 1h}]`},
		"the autoscaler's option":     {platform: rig.ClusterAPI, annotation: "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, annotations := clusterOn(t, tc.platform), quickRecovery()
			if tc.annotation != "" {
				annotations[tc.annotation] = "1h"
			} else {
				healthCheck, spec := c.Object("MachineHealthCheck", "slow"), map[string]any{}
				check(t, yaml.Unmarshal(fmt.Appendf(nil, `{clusterName: %s, selector: {matchLabels: {%s: workers}}, %s}`, c.Name, rig.GroupLabel, tc.healthCheck), &spec))
				healthCheck.Object["spec"] = spec
				check(t, c.Management.Create(t.Context(), healthCheck))
			}
			g := short(t, c, rig.Cloud{BootDelay: 24 * time.Hour}, 1, annotations)
			clock := &skippingClock{}
			clock.skipped.Store(int64(40 * time.Minute))
			e := lead(t, c, engine.Config{Clock: clock})
			equal(t, "failures after 40 minutes", e.failures(g, 2), 0)

			clock.skipped.Store(int64(61 * time.Minute))
			check(t, g.Patch(t.Context(), `{"metadata":{"labels":{"look":"again"}}}`))
			g.reports(txn.MachineFailed, "Timeout")
		})
	}
}

// fastClock is that of a host which has the wrong time.
type fastClock struct{ clock.RealClock }

func (fastClock) Now() time.Time { return time.Now().Add(20 * time.Minute) }

func TestAgesAreMeasuredOnTheAPIServersClock(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := short(t, c, rig.Cloud{NoHosts: true}, 1, quickRecovery())
	e := lead(t, c, engine.Config{Clock: fastClock{}})
	equal(t, "failures", e.failures(g, 2), 0)
	g.SetCloud(rig.Cloud{})
	g.whole(2)
	equal(t, "Machines made", len(g.history.Made()), 1)
}

func TestRestartResetsNoClockAndARetryDoesNotStack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{Quota: new(0)}, Annotations: waits("shortage-wait", "5m", "hold-grace", "1h")})
	ca, e := serve(t, c, "")
	check(t, ca.increase(g, 2))
	g.until("the cloud to refuse both Machines", func(s rig.State) bool {
		return len(s.Machines) == 2 && !slices.ContainsFunc(s.Machines, func(m clusterv1.Machine) bool {
			return !strings.Contains(fmt.Sprint(m.Status.Conditions), "Quota exceeded")
		})
	})
	e.stop()

	// The next process starts when the error has lasted for longer than its wait.
	later := &skippingClock{}
	later.skipped.Store(int64(6 * time.Minute))
	ca, _ = serveWith(t, c, "", engine.Config{Clock: later})
	failsWith(t, ca.increase(g, 5), nil, "backing off", "Quota exceeded")
	equal(t, "the failures that the next process knows of", len(ca.loop()[g.ID.String()].failed()), 2)
	g.went(0, 2)
}
