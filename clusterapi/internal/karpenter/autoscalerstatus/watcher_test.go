package autoscalerstatus

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestClusterAutoscalersStatusCountsWhileItIsFresh(t *testing.T) {
	id, updated := fixture.Group("g", "4", 1).ID, time.Date(2030, 1, 1, 0, 0, 0, 5, time.UTC)
	for _, text := range []string{"nodeGroups:\n- name: MachineDeployment/ns/g\n", "NodeGroups:\n  Name:        MachineDeployment/ns/g\n"} {
		w := &Watcher{statuses: map[string]status{"": parseStatus(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": updated.String()}},
			Data:       map[string]string{"status": text},
		})}}
		fixture.Equal(t, text, []bool{w.Scales(id, updated), w.Scales(id, updated.Add(maxAge)), w.Scales(fixture.Group("g2", "4", 1).ID, updated)}, []bool{true, false, false})
	}
}

func FuzzAutoscalerStatus(f *testing.F) {
	f.Add("nodeGroups:\n- name: MachineDeployment/ns/a\n  health: {status: Healthy}", "2030-01-01 00:00:00.5 +0000 UTC m=+61.2")
	f.Add("NodeGroups:\n  Name:        MachineSet/ns/a\n  Health:      Healthy (ready=1)", "2030-01-01 01:00:00 +0100 CET")
	f.Add("MachineSet/ns/a/b MachineSet//", "yesterday")
	f.Fuzz(func(t *testing.T, text, updated string) {
		listed := machineapi.ID{Kind: machineapi.MachinePool, Namespace: "ns", Name: "listed"}
		text += "\n- name: " + listed.String() + "\n"
		parse := func(updated string) *Watcher {
			c := &corev1.ConfigMap{Data: map[string]string{"status": text}}
			c.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": updated}
			return &Watcher{statuses: map[string]status{"kube-system": parseStatus(c)}}
		}
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		w := parse(now.String() + " m=" + updated)
		if !w.Scales(listed, now) || w.Scales(listed, now.Add(maxAge)) {
			t.Errorf("a listed group is missed, or never forgotten: %+v", w.statuses)
		}
		for id := range w.statuses["kube-system"].groups {
			if !strings.Contains(text, id.String()) {
				t.Errorf("%s is made up", id)
			}
		}
		// A time that cannot be read must not keep a group from Karpenter for good.
		if parse(updated).Scales(listed, now) && !strings.ContainsAny(updated[:min(1, len(updated))], "23456789") {
			t.Errorf("%q is taken for a recent time", updated)
		}
	})
}
