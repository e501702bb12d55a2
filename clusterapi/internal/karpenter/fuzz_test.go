package karpenter

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func FuzzRivalStatus(f *testing.F) {
	f.Add("nodeGroups:\n- name: MachineDeployment/ns/a\n  health: {status: Healthy}", "2030-01-01 00:00:00.5 +0000 UTC m=+61.2")
	f.Add("NodeGroups:\n  Name:        MachineSet/ns/a\n  Health:      Healthy (ready=1)", "2030-01-01 01:00:00 +0100 CET")
	f.Add("MachineSet/ns/a/b MachineSet//", "yesterday")
	f.Fuzz(func(t *testing.T, text, updated string) {
		listed := machineapi.ID{Kind: machineapi.MachinePool, Namespace: "ns", Name: "listed"}
		text += "\n- name: " + listed.String() + "\n"
		parse := func(updated string) *rival {
			c := &corev1.ConfigMap{Data: map[string]string{"status": text}}
			c.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": updated}
			return &rival{statuses: map[string]rivalGroups{"kube-system": parseRivalStatus(c)}}
		}
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		r := parse(now.String() + " m=" + updated)
		if !r.scales(listed, now) || r.scales(listed, now.Add(rivalMemory)) {
			t.Errorf("a listed group is missed, or never forgotten: %+v", r.statuses)
		}
		for id := range r.statuses["kube-system"].groups {
			if !strings.Contains(text, id.String()) {
				t.Errorf("%s is made up", id)
			}
		}
		// A time that cannot be read must not keep a group from Karpenter for good.
		if parse(updated).scales(listed, now) && !strings.ContainsAny(updated[:min(1, len(updated))], "23456789") {
			t.Errorf("%q is taken for a recent time", updated)
		}
	})
}
