package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// claimCosts holds what scaletx-karpenter has spent on each claim, in each round of a burst of one size.
type claimCosts struct {
	// requests are those on the management cluster, which are all ours. cpu includes Karpenter's core.
	requests []float64
	cpu      trials
}

// burst measures one round. Its Nodes have no kubelet, so it ends when each pod is bound to one.
func (costs *claimCosts) burst(b *testing.B, pods int32) {
	costs.cpu.run(b, fmt.Sprint(pods, "-"), func(b *testing.B) time.Duration {
		c := newCluster(b, rig.SeparateAndLight)
		check(b, c.InstallKarpenter(b.Context()))
		g := member(b, c, rig.GroupSpec{Max: 2 * pods, Light: true})
		app := g.pool(nil)
		app.Portless = true
		proxy := newProxy(b, c.Management, "")
		k := startKarpenter(b, c, rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig}, profiling()...)
		g.enrolled()
		g.settled()
		bound, err := c.Workload.Client.Watch(b.Context(), &corev1.PodList{}, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("spec.nodeName", "")})
		check(b, err)
		defer bound.Stop()
		requestsBefore := len(proxy.Requests(onMachineAPI))
		before, err := k.Usage()
		check(b, err)

		defer profile(b, c, k)()
		check(b, app.SetPods(b.Context(), pods))
		for nodes := sets.New[string](); nodes.Len() < int(pods); {
			select {
			case event, open := <-bound.ResultChan():
				equal(b, "the watch of the pods is open", open, true)
				nodes.Insert(event.Object.(*corev1.Pod).Spec.NodeName)
			// On two cores, the API servers can be busy with 1,000 claims for many minutes before the first pod is bound.
			case <-time.After(4 * patience):
				b.Fatalf("%d of %d pods are bound", nodes.Len(), pods)
			}
		}
		after, err := k.Usage()
		check(b, err)
		costs.requests = append(costs.requests, float64(len(proxy.Requests(onMachineAPI))-requestsBefore)/float64(pods))
		equal(b, "Machines made", len(g.history.Made()), int(pods))
		return (after.CPU - before.CPU) / time.Duration(pods)
	})
}

func BenchmarkCostOfAClaim(b *testing.B) {
	var small, large claimCosts
	for range rounds {
		small.burst(b, 100)
		large.burst(b, 1000)
	}
	if len(small.cpu) == 0 || len(large.cpu) == 0 {
		return // The -bench flag has left one of them out.
	}
	const each, beside = " for each claim in a burst of 1,000 pods under Karpenter", "In a burst of 100: "
	few, many := median(small.requests), median(large.requests)
	report(row{10, "Requests on the machine API" + each, fmt.Sprintf("%.1f", many), fmt.Sprintf(beside+"%.1f", few), "No more", many <= few})
	less, more := small.cpu.median(), large.cpu.median()
	report(row{10, "Processor time" + each, milliseconds(more), beside + milliseconds(less), "No more", more <= less})
}
