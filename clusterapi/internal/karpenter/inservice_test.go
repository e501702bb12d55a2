package karpenter

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

func TestANodeInServiceGoesToThePoolThatChangesItLeast(t *testing.T) {
	taints := []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoExecute}}
	pool := func(name, tier string, taints []corev1.Taint) user {
		p := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		p.Spec.Template.Labels, p.Spec.Template.Spec.Taints = map[string]string{"tier": tier}, taints
		return user{pool: p}
	}
	users := []user{pool("web", "web", nil), pool("tainted", "web", taints), pool("db", "db", taints)}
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
		for _, u := range hosts(users, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: tc.labels}, Spec: corev1.NodeSpec{Taints: tc.taints}}) {
			got += " " + u.pool.Name
		}
		same(t, name, got, tc.want)
	}
}
