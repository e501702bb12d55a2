package reconciler

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

func TestTheMinimumKeepsBusyNodesFirst(t *testing.T) {
	g := fixture.Group("g", "4", 1)
	var claims []claimedMachine
	for _, name := range []string{"own", "idle", "kept", "busy", "disrupted"} {
		m := engine.Machine{Name: name, Node: &engine.Node{Name: name}}
		if g.Machines = append(g.Machines, m); name != "own" {
			claims = append(claims, claimedMachine{m, &karpv1.NodeClaim{}})
		}
	}
	claims[1].claim.Annotations = map[string]string{nodeclaim.ProtectionAnnotation: string(nodeclaim.NeededForMinimum)}
	claims[3].claim.StatusConditions().SetTrue(karpv1.ConditionTypeDisruptionReason)
	kept := func() []string {
		return slices.Sorted(maps.Keys(protections(catalog.Group{Group: &g}, claims, func(node string) bool { return node == "busy" || node == "disrupted" })))
	}
	for least, want := range [][]string{nil, nil, {"busy"}, {"busy", "kept"}, {"busy", "idle", "kept"}, {"busy", "idle", "kept"}} {
		g.Settings.Min = int32(least)
		fixture.Equal(t, fmt.Sprint("kept for a minimum of ", least), kept(), want)
	}
	g.Settings.Min, g.Paused = 0, cause.New("it is paused")
	fixture.Equal(t, "kept in a pause", kept(), []string{"busy", "disrupted", "idle", "kept"})
}
