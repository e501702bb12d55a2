package e2e

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/hack/rig/openstack"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// These tests run real providers against a fake OpenStack, and scaletx's own programs with their default waits.

const novaRefusal = "Quota exceeded for instances: Requested 1, but already used 1 of 1 instances"

// The patience of these waits is a third of the time to join, so a rollback that came only by Timeout fails them.
func TestRealOpenStackQuotaIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		platform rig.Platform
		cloud    openstack.Behaviour
		shows    []string
	}{
		"Cluster API": {rig.ClusterAPI, openstack.Behaviour{Quota: new(1)}, []string{"InstanceCreateFailed", novaRefusal}},
		"Kubermatic":  {rig.Kubermatic, openstack.Behaviour{Quota: new(1)}, []string{"errorReason: CreateError", "ReconcilingError", novaRefusal}},
		// The controller puts a 403 in the Machine's status, and a 413 only in an Event.
		"Kubermatic by its Events": {rig.Kubermatic, openstack.Behaviour{Quota: new(1), OverLimit: true}, []string{"status: {}", "ReconcilingError", novaRefusal}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newOpenStackGroup(t, tc.platform, 0)
			g.project.Set(tc.cloud)
			start := time.Now()
			wait := g.startScale(2)
			failed := g.firstFailure()
			refused := time.Since(start)
			g.shows(failed, tc.shows...)

			g.went(1, 2, 1)
			t.Logf("Nova refused the server %s after the command started, and the count was lowered after %s", refused.Round(time.Second/10), time.Since(start).Round(time.Second/10))
			g.reports(txn.ScaleUpFailed, "Quota: ", novaRefusal)
			output, err := wait()
			failsWith(t, err, nil, "exit status 1")
			check(t, says(output, novaRefusal))
			g.holdsOnly(g.restsWith(g.first...).Joined())
			equal(t, "the Machines that were made", g.history.Made(), []string{failed})
		})
	}
}

func TestRealOpenStackGroupIsWholeAgain(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		platform rig.Platform
		cloud    openstack.Behaviour
		shows    []string
		class    txn.Class
		// failures is how many Machines fail before the quota is raised. scaletx has replaced all but the last by then.
		failures int
		// retried says that the provider gets a server for the last one by itself.
		retried bool
	}{
		"Cluster API is refused": {
			platform: rig.ClusterAPI, cloud: openstack.Behaviour{Quota: new(1)}, shows: []string{"InstanceCreateFailed"}, class: txn.Quota, failures: 2,
		},
		// The provider drops the server's fault, so all that scaletx knows is that the error is final.
		"Cluster API has a server in ERROR": {
			platform: rig.ClusterAPI, cloud: openstack.Behaviour{VolumeQuota: new(1)}, shows: []string{"InstanceStateError"}, class: txn.Error, failures: 2,
		},
		"Kubermatic is refused": {
			platform: rig.Kubermatic, cloud: openstack.Behaviour{Quota: new(1)}, shows: []string{"CreateError"}, class: txn.Quota, failures: 2, retried: true,
		},
		// Before v1.66, the controller takes such a server for one that has no address yet, and reports no error. So this case takes the whole time to join.
		"Kubermatic has a server in ERROR": {
			platform: rig.Kubermatic, cloud: openstack.Behaviour{VolumeQuota: new(1)}, shows: []string{"status: {}", "InstanceFound"}, class: txn.Timeout, failures: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newOpenStackGroup(t, tc.platform, 2)
			startRecover(t, g.Cluster, nil, "--leader-elect=false")
			g.project.Set(tc.cloud)
			check(t, g.Patch(t.Context(), `{"spec":{"replicas":2}}`))
			g.shows(g.firstFailure(), tc.shows...)
			until(t, "the last failure", func() bool { return len(g.failedServers()) >= tc.failures })

			g.project.Set(openstack.Behaviour{})
			raised := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), planner.DefaultPolicy().JoinTimeout+patience)
			defer cancel()
			check(t, rig.Until(ctx, func(ctx context.Context) error {
				s, err := g.State(ctx)
				return errors.Join(err, s.AtRest(2))
			}))
			t.Logf("the group was whole %s after the quota was raised", time.Since(raised).Round(time.Second))
			g.whole(2)
			g.reports(txn.MachineReplaced, string(tc.class)+": ")
			joined, failed := g.state().Joined(), g.failedServers()
			equal(t, "the number of Machines that failed", len(failed), tc.failures)
			equal(t, "the last Machine that failed has joined after all", slices.Contains(joined, failed[len(failed)-1]), tc.retried)
			g.holdsOnly(joined)
		})
	}
}

// The Events of the refusals outlast the launch that works. For 30 s after that launch the controller does not look at the
// server, so the Machine has no address either.
func TestRealKubermaticRetryKeepsItsMachine(t *testing.T) {
	g := newOpenStackGroup(t, rig.Kubermatic, 0)
	g.project.Set(openstack.Behaviour{Quota: new(1), OverLimit: true})
	wait := g.startScale(2)
	retried := g.firstFailure()
	g.shows(retried, "status: {}", "ReconcilingError", novaRefusal)
	until(t, "several refusals", func() bool { return len(g.project.Inventory().Failed) >= 8 })

	// The boot outlasts the wait of every class but Timeout.
	g.project.Set(openstack.Behaviour{BootDelay: planner.DefaultPolicy().ErrorWait + 15*time.Second})
	g.shows(retried, "status: {}", "reason: Created")
	if output, err := wait(); err != nil {
		t.Fatal(err, output)
	}
	machines := []string{g.first[0], retried}
	slices.Sort(machines)
	g.holdsOnly(g.restsWith(machines...).Joined())
	g.went(1, 2)
	equal(t, "the Machines that were made", g.history.Made(), []string{retried})
}
