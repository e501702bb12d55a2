package e2e

import (
	"slices"
	"testing"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// A GitOps tool may replace a MachineDeployment just after scaletx has lowered its replicas. That wipes the ledger
// while the MachineSet has yet to choose a Machine. These trials remove the Machine that is last by name. The
// MachineSet would by itself choose the first, so a delete mark that comes off too early costs the wrong Machine.

func TestReplacedManifestUnderTheCommand(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	proxy := newProxy(t, c.Management, "")
	replaceTrials(t, proxy, func(t *testing.T, name string) removal {
		g := newGroup(t, c, rig.GroupSpec{Name: name, Replicas: 2})
		var p *rig.Process
		return removal{
			group: g,
			fill:  func() { check(t, g.Patch(t.Context(), `{"spec":{"replicas":2}}`)) },
			start: func(victim string) {
				var err error
				p, err = rig.Run("remove", nil, rig.Binary("scaletx"), "remove", victim, "--kubeconfig="+proxy.Kubeconfig, "-n", c.Name)
				check(t, err)
				t.Cleanup(p.Kill)
			},
			finish: func() {
				if status := exitStatus(t, p); status != 0 {
					t.Logf("the command exited with %d: %s", status, p.Tail(1))
				}
			},
		}
	})
}

func TestStockReplacedManifest(t *testing.T) {
	soakOnly(t)
	c := stockCluster(t)
	_, proxy := startStock(t, c, hastyStock()...)
	replaceTrials(t, proxy, func(t *testing.T, name string) removal {
		g := newGroup(t, c, rig.GroupSpec{Name: name, Max: 2})
		pods := newPodPair(t, rig.App{Cluster: c, Name: name, Selector: map[string]string{rig.GroupLabel: name}})
		return removal{group: g, fill: pods.fill, start: pods.vacate, finish: func() {}}
	})
}

func TestKarpenterReplacedManifest(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := karpenterCluster(t)
	proxy := newProxy(t, c.Management, "")
	startKarpenter(t, c, rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig})
	replaceTrials(t, proxy, func(t *testing.T, name string) removal {
		g := newGroup(t, c, rig.GroupSpec{Name: name, Max: 2, Karpenter: true})
		pods := newPodPair(t, g.pool(neverConsolidate))
		var claim karpv1.NodeClaim
		return removal{
			group: g,
			fill:  pods.fill,
			// Consolidation ends in the deletion of an empty node's claim. Doing that here saves half a minute of its waits.
			start: func(victim string) {
				claims := g.agrees(2)
				claim = claims[slices.IndexFunc(claims, func(c karpv1.NodeClaim) bool { return c.Status.NodeName == victim })]
				pods.vacate(victim)
				check(t, c.Workload.Client.Delete(t.Context(), &claim))
			},
			finish: func() { claimGoes(t, c, &claim) },
		}
	})
}

// podPair is two apps of one pod each, so that the test decides which node becomes empty.
type podPair struct {
	t    *testing.T
	apps [2]rig.App
}

func newPodPair(t *testing.T, app rig.App) podPair {
	other := app
	other.Name += "-other"
	return podPair{t, [2]rig.App{app, other}}
}

func (p podPair) fill() {
	for _, app := range p.apps {
		check(p.t, app.SetPods(p.t.Context(), 1))
	}
	for _, app := range p.apps {
		appRuns(p.t, app, 1)
	}
}

func (p podPair) vacate(node string) {
	for _, app := range p.apps {
		if appRuns(p.t, app, 1)[0] == node {
			run(p.t, app, 0)
			return
		}
	}
	p.t.Fatalf("no pod runs on %s", node)
}
