package reconciler

import (
	"context"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
)

// noNodes is a workload cluster in which every list is empty.
type noNodes struct{ client.Reader }

func (noNodes) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func TestLaunchedClaimWithNoNodeIsDroppedOnceItsMachineCannotServe(t *testing.T) {
	failed := engine.Pending{Replaceable: true}
	for name, tc := range map[string]struct {
		machine engine.Machine
		dropped bool
	}{
		"its Node only cannot be seen":           {engine.Machine{ProviderID: "cloud://1", Joined: true}, false},
		"its Machine has failed":                 {engine.Machine{ProviderID: "cloud://1", Joined: true, Pending: failed}, true},
		"its Machine has failed before joining":  {engine.Machine{ProviderID: "cloud://1", Pending: failed}, true},
		"a later Machine of the name is booting": {engine.Machine{}, false},
		"a later Machine of the name has failed": {engine.Machine{Pending: failed}, true},
		"a later Machine of the name has joined": {engine.Machine{ProviderID: "cloud://2", Joined: true}, true},
	} {
		claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "c", UID: "uid", Annotations: map[string]string{nodeclaim.MachineAnnotation: "ns/m"}}}
		claim.Spec.NodeClassRef, claim.Status.ProviderID = &karpv1.NodeClassReference{}, "cloud://1"
		tc.machine.Name, tc.machine.Claim = "m", "uid"
		claims := &NodeClaims{Workload: workload.NewClient(noNodes{}, nil, nil, nil)}
		tasks := claims.reconcile(t.Context(), groupState{Group: catalog.Group{Group: &engine.Group{}}, claimed: []claimedMachine{{tc.machine, claim}}}, nil)
		deletes := func(t task) bool { return t.action.Is(deleteForFailedMachine) || t.action.Is(deleteForMissingNode) }
		if got := slices.ContainsFunc(tasks, deletes); got != tc.dropped {
			t.Errorf("%s: the claim is dropped: %t, want %t", name, got, tc.dropped)
		}
	}
}
