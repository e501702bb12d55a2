package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// This is another autoscaler, written as the package comment of nodegroup says. It makes the calls that the example does not.
func TestAutoscalerOnThePublicAPI(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	full := newGroup(t, c, rig.GroupSpec{Name: "full", Replicas: 1, Max: 3, Cloud: rig.Cloud{Quota: new(1)}, Annotations: failsForGood()})
	spare := newGroup(t, c, rig.GroupSpec{Name: "spare", Replicas: 1, Min: 1})
	ctx := t.Context()
	scaler, err := nodegroup.New(ctx, nodegroup.Config{
		Management: c.Management.Config, Workload: c.Workload.Config, Selectors: []nodegroup.Selector{{Namespace: c.Name}},
		Caller: "my-autoscaler", HoldFailures: true,
	})
	check(t, err)
	check(t, scaler.Start(ctx))
	scaler.Lead(ctx)
	sees := func(g *group, what string, holds func(nodegroup.Group) bool) (seen nodegroup.Group) {
		t.Helper()
		until(t, what, func() (found bool) {
			seen, found = scaler.Group(g.ID)
			return found && holds(seen)
		})
		return seen
	}

	sees(full, "a healthy Machine", func(g nodegroup.Group) bool { return g.Healthy == 1 })
	groups := scaler.Groups()
	equal(t, "the number of groups", len(groups), 2)
	equal(t, "the groups", []nodegroup.ID{groups[0].ID, groups[1].ID}, []nodegroup.ID{full.ID, spare.ID})
	equal(t, "the size and the maximum", []int32{groups[0].Size, groups[0].Settings.Max}, []int32{1, 3})
	equal(t, "a Node's CPUs", groups[0].Template.Capacity.Cpu().String(), "4")
	equal(t, "the group can grow", groups[0].CanGrow(), true)

	// The new replica fails. It is held, so the autoscaler sees the failure and removes the Machine itself.
	transaction, err := scaler.Grow(ctx, full.ID, 1)
	check(t, err)
	seen := sees(full, "the failure", func(g nodegroup.Group) bool { return g.Failed() == 1 })
	full.settled()
	full.went(1, 2)
	equal(t, "the size while the failure is held", seen.Size, 2)
	failed := seen.Machines[slices.IndexFunc(seen.Machines, func(m nodegroup.Machine) bool { return !m.Joined })]
	equal(t, "the failure's class and transaction", []string{string(failed.Failure.Class), failed.Transaction}, []string{string(txn.Quota), transaction})
	check(t, says(failed.Failure.Message, "Quota exceeded"))
	check(t, scaler.Shrink(ctx, full.ID, nodegroup.Victim{Name: failed.Name, UID: failed.UID, Unjoined: true}))
	full.restsWith(full.first...)
	full.went(1, 2, 1)
	seen = sees(full, "the backoff", func(g nodegroup.Group) bool { return g.Size == 1 && !g.CanGrow() })
	equal(t, "the cause of the backoff", seen.Backoff.Failure.Class, txn.Quota)
	_, err = scaler.Grow(ctx, full.ID, 1)
	failsWith(t, err, txn.ErrBackoff)

	// The autoscaler turns to the other group, for a Machine of its own.
	var bound string
	machine, err := scaler.Provision(ctx, spare.ID, nodegroup.Claim{ID: "job-1", Deadline: time.Now().Add(patience), Bound: func(_ context.Context, name string) error {
		bound = name
		return nil
	}})
	check(t, err)
	equal(t, "the Machine, its claim and its provider ID", []string{machine.Name, machine.Claim, machine.ProviderID}, []string{bound, "job-1", "kubemark://" + bound})
	equal(t, "claimed Machines", claimed(spare.rests(2)), []string{bound})

	check(t, scaler.Shrink(ctx, spare.ID, nodegroup.Victim{Name: machine.Name}))
	spare.restsWith(spare.first...)
	failsWith(t, scaler.Shrink(ctx, spare.ID, nodegroup.Victim{Name: spare.first[0]}), txn.ErrBounds)
	spare.went(1, 2, 1)
}
