package launch

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
)

// The claim has spent an hour in a slow group, and has moved on to one that allows ten minutes.
func TestAMachineKeepsItsTimeAcrossARestart(t *testing.T) {
	made := time.Now()
	claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{UID: "claim", CreationTimestamp: metav1.NewTime(made)}}
	g := &engine.Group{JoinTimeout: 10 * time.Minute, Machines: []engine.Machine{{Claim: "another", Created: made.Add(2 * time.Hour)}}}
	fixture.Equal(t, "with no Machine", inheritedDeadline(claim, 1, g).Sub(made), 20*time.Minute)
	g.Machines = append(g.Machines, engine.Machine{Claim: "claim", Created: made.Add(time.Hour)})
	fixture.Equal(t, "with a Machine", inheritedDeadline(claim, 1, g).Sub(made), 70*time.Minute)
}
