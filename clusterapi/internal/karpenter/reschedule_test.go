package karpenter

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
)

func TestNodeStaysWhenItsReplacementIsDeleted(t *testing.T) {
	launching := func(claim *karpv1.NodeClaim) {
		claim.Annotations = map[string]string{nodeclaim.GroupAnnotation: "preferred"}
	}
	joined := func(claim *karpv1.NodeClaim) {
		launching(claim)
		claim.Status.ProviderID = "cloud://replacement"
	}
	for _, tc := range []struct {
		name          string
		progress      func(*karpv1.NodeClaim)
		static, stays bool
	}{
		{name: "before it has a group", progress: func(*karpv1.NodeClaim) {}, stays: true},
		{name: "while it is launching", progress: launching, stays: true},
		{name: "after its Node has joined", progress: joined, stays: true},
		{name: "but not once it is initialized", progress: func(claim *karpv1.NodeClaim) {
			joined(claim)
			claim.StatusConditions().SetTrue(karpv1.ConditionTypeInitialized)
		}},
		{name: "but not in a static NodePool", progress: launching, static: true},
		{name: "but not for another claim", progress: func(claim *karpv1.NodeClaim) { claim.Name = "other" }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			const oldID = "cloud://old"
			cluster := state.NewCluster(clock.RealClock{}, nil, nil)
			cluster.UpdateNodeClaim(&karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Status: karpv1.NodeClaimStatus{ProviderID: oldID}})
			cluster.MarkForDeletion(oldID)
			pool := &karpv1.NodePool{}
			if tc.static {
				pool.Spec.Replicas = new(int64(1))
			}
			command := &disruption.Command{Candidates: []*disruption.Candidate{{NodePool: pool}}, Replacements: []*disruption.Replacement{{Name: "replacement"}}}
			r := rescheduler{
				provisioner: provisioning.NewProvisioner(nil, nil, nil, cluster, clock.RealClock{}, nil, nil),
				disruptions: &disruption.Queue{ProviderIDToCommand: map[string]*disruption.Command{oldID: command}},
				state:       cluster,
			}
			replacement := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "replacement"}}
			tc.progress(replacement)

			r.claimDeleted(replacement)

			if stays := !cluster.DeepCopyNodes()[0].MarkedForDeletion(); stays != tc.stays {
				t.Errorf("whether the core counts on the old node is %t, want %t", stays, tc.stays)
			}
		})
	}
}
