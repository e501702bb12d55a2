package reconciler

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
)

func init() { catalog.RegisterLabels() }

func TestAnAdoptedClaimAsksForNoChoice(t *testing.T) {
	g, pool := fixture.Group("g", "4", 1, "team", "b"), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{}
	pool.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: "team", Operator: corev1.NodeSelectorOpIn, Values: []string{"a", "b"}, MinValues: new(2)}}
	claim := AdoptionClaim(pool, catalog.Group{Group: &g, NodeLabels: catalog.NodeLabels(&g)}, "machine")
	fixture.Equal(t, "the team", claim.Labels["team"], "b")
	fixture.Equal(t, "minValues is set", scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...).HasMinValues(), false)
}

func TestANodeInServiceGoesToThePoolThatChangesItLeast(t *testing.T) {
	taints := []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoExecute}}
	pool := func(name, tier string, taints []corev1.Taint) eligiblePool {
		p := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		p.Spec.Template.Labels, p.Spec.Template.Spec.Taints = map[string]string{"tier": tier}, taints
		return eligiblePool{pool: p}
	}
	pools := []eligiblePool{pool("web", "web", nil), pool("tainted", "web", taints), pool("db", "db", taints)}
	for name, tc := range map[string]struct {
		labels map[string]string
		taints []corev1.Taint
		want   string
	}{
		"no taint to add":        {map[string]string{"tier": "web"}, nil, " web"},
		"it has the taint":       {map[string]string{"tier": "web"}, taints, " web tainted"},
		"its former pool":        {map[string]string{"tier": "web", karpv1.NodePoolLabelKey: "tainted"}, nil, " tainted"},
		"labels before taints":   {map[string]string{"tier": "db"}, nil, " db"},
		"a label that it lacks":  {nil, taints, " web tainted db"},
		"a label that none fits": {map[string]string{"tier": "batch"}, nil, ""},
	} {
		var got string
		for _, p := range leastDisruptivePools(pools, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: tc.labels}, Spec: corev1.NodeSpec{Taints: tc.taints}}) {
			got += " " + p.pool.Name
		}
		fixture.Equal(t, name, got, tc.want)
	}
}
