package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const (
	// karpenterLease is the Lease of Karpenter's core, in the workload cluster.
	karpenterLease = "karpenter-leader-election"
	leaseTimeout   = 10 * time.Second
)

// runningCheck is what clean has found out about the other scaletx processes.
type runningCheck struct {
	// pings is the result of [engine.Engine.Ping].
	pings map[machineapi.ID]error
	// karpenterLease names a Lease that a Karpenter in the workload cluster renewed meanwhile, or is empty.
	karpenterLease string
}

// checkForRunning looks for another scaletx in each group. That takes several seconds, unless a scaletx answers for every group.
func checkForRunning(ctx context.Context, eng *engine.Engine, workload *rest.Config, groups []engine.Status) (found runningCheck) {
	var ids []machineapi.ID
	for _, s := range groups {
		// A frozen group is not written to, whoever runs for it.
		if !s.Frozen {
			ids = append(ids, s.ID)
		}
	}
	if !slices.ContainsFunc(groups, hasClaimedNode) {
		return runningCheck{pings: eng.Ping(ctx, ids...)}
	}
	// A Karpenter that was killed leaves its Lease behind, and our clock may differ from the holder's. So we read the
	// Lease before and after the pings, and take it for held only if it was renewed in between.
	before := karpenterRenewals(ctx, workload)
	found.pings = eng.Ping(ctx, ids...)
	for lease, renewed := range karpenterRenewals(ctx, workload) {
		if before != nil && !renewed.Equal(before[lease]) {
			found.karpenterLease = max(found.karpenterLease, lease)
		}
	}
	return found
}

// karpenterRenewals returns when each held Lease of Karpenter was last renewed. It returns
// nil if they cannot be read: they only add to the pings, and clean needs no right to them.
func karpenterRenewals(ctx context.Context, workload *rest.Config) map[string]time.Time {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	client, err := coordination.NewForConfig(workload)
	if err != nil {
		return nil
	}
	leases, err := client.Leases("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + karpenterLease})
	if err != nil {
		return nil
	}
	renewals := map[string]time.Time{}
	for _, lease := range leases.Items {
		if spec := lease.Spec; spec.RenewTime != nil && spec.HolderIdentity != nil && *spec.HolderIdentity != "" {
			renewals[lease.Namespace+"/"+lease.Name] = spec.RenewTime.Time
		}
	}
	return renewals
}

// hasClaimedNode reports whether a Node of the group, in the workload cluster that we see, serves a NodeClaim through scaletx.
func hasClaimedNode(s engine.Status) bool {
	return slices.ContainsFunc(s.Machines, func(m engine.Machine) bool { return m.Claim != "" && m.Node != nil && !m.Leaving })
}

// refusal says why a group must not be cleaned, or is nil. The group was as in before when it
// was pinged, and is as in s now. dirty is set if there is anything to take off it.
//
// A provider does not answer while it restarts or changes leader, nor if it is of a release from before
// the ping. Its open transactions and Karpenter's Lease show it then. A command is never
// restarted, so one that has not answered is gone.
func (c runningCheck) refusal(before, s engine.Status, dirty bool, program string, now time.Time) error {
	force := fmt.Sprintf(`"%s clean %s --force"`, program, s.ID)
	switch err := c.pings[s.ID]; {
	case errors.Is(err, engine.ErrAnswered):
		return fmt.Errorf("%s is left as it is: %w; stop that first", s.ID, err)
	case !dirty:
		return nil
	case err != nil:
		return fmt.Errorf("%s is left as it is: cannot tell whether a scaletx is running for it: %w; if none is, use %s", s.ID, err, force)
	case c.karpenterLease != "" && hasClaimedNode(s):
		return fmt.Errorf("%s is left as it is: its Nodes serve NodeClaims, and a Karpenter holds the Lease %s; stop that first, or if it is not scaletx, use %s", s.ID, c.karpenterLease, force)
	case s.NodesElsewhere && slices.ContainsFunc(s.Machines, func(m engine.Machine) bool { return m.Claim != "" && !m.Leaving }):
		return fmt.Errorf("%s is left as it is: its Nodes serve NodeClaims in another cluster, where a Karpenter may run; add --workload-kubeconfig, or if you have stopped it, use %s", s.ID, force)
	}
	for _, t := range s.Transactions {
		pinged := slices.ContainsFunc(before.Transactions, func(old engine.Transaction) bool { return old.Caller == t.Caller })
		deadCommand := pinged && strings.HasPrefix(t.Caller, commandCaller)
		longOverdue := now.After(t.Deadline.Add(presumedGoneAfter))
		if !deadCommand && !longOverdue {
			return fmt.Errorf("%s is left as it is: %s has a %s open, and may be restarting or of an older release; if you have stopped it, use %s",
				s.ID, t.Caller, transactionNouns[t.Kind], force)
		}
	}
	return nil
}
