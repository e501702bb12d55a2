package e2e

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

func TestRealKueueAdmitsAJobOnceAllOfItsNodesAreReady(t *testing.T) {
	withKueue(t, rig.Cloud{NoHosts: true}, func(t *testing.T, k *kueueCluster) {
		k.apply("Job")
		letLastJoin := joinAllButOne(k.gpu, kueueJobPods)
		k.checkSays("Pending", "3 of 4 nodes of "+k.gpu.ID.String()+" have joined")
		k.jobHasNotStarted()

		letLastJoin()
		k.jobRuns()
		k.gpu.went(0, kueueJobPods)
		equal(t, "the Machines that were made", len(k.gpu.history.Made()), kueueJobPods)
	})
}

const kueueQuotaError = "Quota exceeded for volumes: 3 of 3 in use"

func TestRealKueueHoldsAJobBackWhileTheQuotaIsShort(t *testing.T) {
	withKueue(t, rig.Cloud{Quota: new(kueueJobPods - 1)}, func(t *testing.T, k *kueueCluster) {
		k.apply("Job")
		k.gpu.holds(kueueJobPods - 1)
		k.gpu.cueFailure()
		k.reports(client.MatchingFields{"involvedObject.kind": "Workload"}, "from Pending to Retry", k.gpu.ID.String(), kueueQuotaError)
		k.gpu.gotNothing()
		k.jobHasNotStarted()

		// Within a minute Kueue makes its next request, which finds the group backing off.
		k.checkSays("Pending", "waiting for "+k.gpu.ID.String(), kueueQuotaError)
		k.gpu.roseAndFell(0, kueueJobPods, 0)
		k.jobHasNotStarted()

		k.gpu.SetCloud(rig.Cloud{})
		succeeds(t, command(t, k.Cluster, "retry", k.gpu.ID.Name))
		k.jobRuns()
		equal(t, "the Machines that were made", len(k.gpu.history.Made()), 2*kueueJobPods)
	})
}

func TestRealKueueGivesUpUntilTheJobIsSubmittedAgain(t *testing.T) {
	withKueue(t, rig.Cloud{Quota: new(kueueJobPods - 1)}, func(t *testing.T, k *kueueCluster) {
		check(t, k.Workload.Patch(t.Context(), k.page["ProvisioningRequestConfig"], `{"spec":{"retryStrategy":{"backoffLimitCount":0}}}`))
		k.apply("Job")
		k.gpu.holds(kueueJobPods - 1)
		k.gpu.cueFailure()
		k.evictedFor("Deactivated", k.gpu.ID.String(), kueueQuotaError)
		k.gpu.gotNothing()
		k.jobHasNotStarted()

		k.gpu.SetCloud(rig.Cloud{})
		succeeds(t, command(t, k.Cluster, "retry", k.gpu.ID.Name))
		check(t, k.Workload.Client.Delete(t.Context(), k.page["Job"], client.PropagationPolicy(metav1.DeletePropagationBackground)))
		k.apply("Job")
		k.jobRuns()
	})
}

// A new Node would lack the request's label. But cluster-autoscaler takes a Node that has it for the group's template,
// so but for --enable-provisioning-requests it would buy one Node after another for such a pod, up to the group's maximum.
func TestRealKueuePinnedPodThatLosesItsNodeBuysNoOther(t *testing.T) {
	withKueue(t, rig.Cloud{}, func(t *testing.T, k *kueueCluster) {
		k.apply("Job")
		pod := &k.jobRuns()[0]
		check(t, k.gpu.StopKubelet(t.Context(), pod.Spec.NodeName))
		check(t, k.Workload.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
		k.reports(client.MatchingFields{"reason": "FailedScheduling", "reportingComponent": "default-scheduler"}, "0/4 nodes are available")

		if k.stock != nil {
			// A Node can be the template once it has been Ready for a minute.
			loopsFor(t, k.stock, time.Minute, func() bool { return len(k.gpu.history.Values()) > 2 })
			stockLoops(t, k.stock, 3)
		} else {
			k.reports(client.MatchingFields{"reason": "FailedScheduling", "source": "karpenter"}, "scaletx.dev/provisioning-request")
		}
		k.gpu.went(0, kueueJobPods)
	})
}
