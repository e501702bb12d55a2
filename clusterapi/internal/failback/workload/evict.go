package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/scaletx/scaletx/clusterapi/internal/failback"
)

// evictionInterval is how often we look whether a pod has gone, and ask again for an eviction that was refused.
const evictionInterval = 2 * time.Second

var errTimedOut = errors.New("a disruption budget has not allowed it in time, or the pod does not stop")

// Evict implements [failback.Cluster].
//
// It does not use the library behind "kubectl drain", which evicts by name. Say that a budget holds up the eviction of db-0, and that
// meanwhile a user deletes db-0 and its StatefulSet makes it again on another Node. The library's next try would evict that new pod.
func (c *Cluster) Evict(ctx context.Context, pods []*corev1.Pod, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var evictions errgroup.Group
	for _, pod := range pods {
		evictions.Go(func() error {
			err := wait.PollUntilContextCancel(ctx, evictionInterval, true, func(ctx context.Context) (bool, error) { return c.evictOnce(ctx, pod) })
			switch {
			case err == nil:
				return nil
			case ctx.Err() != nil:
				return errTimedOut
			}
			return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
		})
	}
	return evictions.Wait()
}

// evictOnce asks for a pod's eviction, unless it is already terminating. done is set if it is gone, or is long past its grace period.
func (c *Cluster) evictOnce(ctx context.Context, pod *corev1.Pod) (done bool, _ error) {
	pods := c.core.Pods(pod.Namespace)
	stored, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && stored.UID != pod.UID:
		return true, nil
	case err != nil:
		return false, err
	case stored.DeletionTimestamp != nil:
		return c.now().Sub(stored.DeletionTimestamp.Time) > failback.OverdueTime, nil
	}
	err = pods.EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
	refusedByBudget := apierrors.IsTooManyRequests(err)
	goesByItself := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	// A conflict may mean that another pod has the name by now. The next read tells.
	if refusedByBudget || goesByItself || apierrors.IsConflict(err) {
		return false, nil
	}
	return false, err
}
