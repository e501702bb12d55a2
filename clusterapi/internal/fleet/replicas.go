package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// replicas tells which Clusters are this replica's to serve. Each replica renews a Lease that only says that it is alive, and
// every replica works the same shares out from those. They may disagree for a moment. That is safe, since each Cluster also has a Lease of its own.
type replicas struct {
	leases coordinationclient.LeaseInterface
	clock  clock.Clock
	// fleet is the same for the replicas that choose the same Clusters. name is this replica's Lease, and its identity in the others.
	fleet, name, host string

	store cache.Store
	// lastSeen holds when the version of each replica's Lease was first seen. Their own times are on other clocks.
	lastSeen map[string]sighting
	// remove deletes a dead replica's Lease in the background.
	remove func(*coordinationv1.Lease)
}

// silentAfter is when a replica counts as dead. If it is not, it only has to hand its Clusters over and take them back.
const silentAfter = 3 * renewPeriod

type sighting struct {
	version string
	at      time.Time
}

// joinReplicas announces this replica until ctx ends, and returns once the others are known.
func joinReplicas(ctx context.Context, f *fleet) (*replicas, error) {
	choice := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.Namespace, f.Clusters, fmt.Sprint(f.Groups)))
	r := &replicas{leases: f.leases.Leases(f.LeaseNamespace), clock: f.clock, fleet: fmt.Sprintf("%s-%x", f.Job.Name, choice[:4])}
	r.name = "scaletx-" + r.fleet + "-" + strings.ToLower(rand.Text()[:8])
	r.host, _ = os.Hostname() // It is only for people.
	r.remove = func(lease *coordinationv1.Lease) { f.tasks.Go(func() { deleteLease(ctx, r.leases, lease) }) }

	if err := r.announce(ctx); err != nil {
		return nil, fmt.Errorf("%w; grant get, list, watch, create, update and delete on leases in %s, or set --leader-election-namespace", err, f.LeaseNamespace)
	}
	f.tasks.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := r.announce(ctx); err != nil && ctx.Err() == nil {
				f.Engine.Log.Error(err, "The other replicas will take this one's Clusters if this lasts")
			}
		}, renewPeriod)
	})
	ofFleet := cache.NewFilteredListWatchFromClient(f.leases.RESTClient(), "leases", f.LeaseNamespace, func(o *metav1.ListOptions) {
		o.LabelSelector = wellknown.FleetLabel + "=" + r.fleet
	})
	informer := cache.NewSharedIndexInformer(ofFleet, &coordinationv1.Lease{}, 0, nil)
	r.store = informer.GetStore()
	return r, runInformer(ctx, informer, f.trigger)
}

func (r *replicas) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	lease, err := r.leases.Get(ctx, r.name, metav1.GetOptions{})
	spec := coordinationv1.LeaseSpec{HolderIdentity: &r.host, RenewTime: &metav1.MicroTime{Time: r.clock.Now()}}
	switch {
	case apierrors.IsNotFound(err):
		meta := metav1.ObjectMeta{Name: r.name, Labels: map[string]string{wellknown.FleetLabel: r.fleet}}
		_, err = r.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	case err == nil:
		lease.Spec = spec
		_, err = r.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("renewing the Lease %s: %w", r.name, err)
	}
	return nil
}

// leave lets the others take this replica's Clusters at once. If it fails, they do so a little later.
func (r *replicas) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, renewPeriod)
	defer cancel()
	_ = r.leases.Delete(ctx, r.name, metav1.DeleteOptions{})
}

// share returns the test for whether a Cluster is this replica's, given those that are alive now.
func (r *replicas) share() func(types.NamespacedName) bool {
	alive, seen, now := []string{r.name}, map[string]sighting{}, r.clock.Now()
	for _, item := range r.store.List() {
		lease, ok := item.(*coordinationv1.Lease)
		if !ok || lease.Name == r.name {
			continue
		}
		last := r.lastSeen[lease.Name]
		if last.version != lease.ResourceVersion {
			last = sighting{lease.ResourceVersion, now}
		}
		if seen[lease.Name] = last; now.Sub(last.at) < silentAfter {
			alive = append(alive, lease.Name)
		} else {
			r.remove(lease)
		}
	}
	r.lastSeen = seen
	return func(cluster types.NamespacedName) bool { return ownerOf(cluster, alive) == r.name }
}

// ownerOf picks by rendezvous hashing. When a replica comes or goes, only the Clusters that it gets or had are moved.
func ownerOf(cluster types.NamespacedName, replicas []string) string {
	weight := func(replica string) []byte {
		sum := sha256.Sum256([]byte(replica + " " + cluster.String()))
		return sum[:]
	}
	return slices.MaxFunc(replicas, func(a, b string) int { return slices.Compare(weight(a), weight(b)) })
}
