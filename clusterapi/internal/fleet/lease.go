package fleet

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/util/lease"
)

// These are twice those of a single controller, since a fleet renews a Lease for each Cluster.
const (
	leaseDuration = 30 * time.Second
	renewDeadline = 20 * time.Second
	renewPeriod   = 5 * time.Second
	// resignTime is how long a member can run on without its Lease.
	resignTime = renewDeadline + renewPeriod + 3*time.Second
)

// whileHoldingLease calls serve once this replica holds the Cluster's Lease. It returns when ctx has ended or the Lease is lost, and serve has returned.
//
// The Lease's name does not depend on how the fleet chooses its Clusters, so two fleets with one namespace for their Leases never both serve one.
func (m *member) whileHoldingLease(ctx context.Context, serve func(context.Context)) {
	f := m.fleet
	name := "scaletx-" + f.Job.Name + "." + m.cluster.Namespace + "." + m.cluster.Name
	lock := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: f.LeaseNamespace, Name: name}, Client: f.leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: f.replicas.host + "_" + f.replicas.name},
	}
	timing := lease.Timing{Duration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: renewPeriod}
	if err := lease.Hold(klog.NewContext(ctx, m.log), lock, timing, serve); err != nil {
		m.log.Error(err, "The Cluster is not served")
	}

	if errors.Is(context.Cause(ctx), errNotServed) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewPeriod)
		defer cancel()
		if stored, err := f.replicas.leases.Get(ctx, name, metav1.GetOptions{}); err == nil && ptr.Deref(stored.Spec.HolderIdentity, "") == "" {
			deleteLease(ctx, f.replicas.leases, stored)
		}
	}
}

// deleteLease removes one that nobody holds, unless someone has taken it since. One that stays does no harm.
func deleteLease(ctx context.Context, leases coordinationclient.LeaseInterface, stored *coordinationv1.Lease) {
	_ = leases.Delete(ctx, stored.Name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion))
}
