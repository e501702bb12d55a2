package nodetemplate

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestBrokenDeviceDoesNotShrinkTheTemplate(t *testing.T) {
	var r record
	for _, n := range []string{"0", "8", "7"} {
		r.addAmounts([]Sample{{NodeTraits: TraitsOf(&corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(n), "a,nvidia.com/gpu": resource.MustParse("9")}}})}})
	}
	if got := r.Allocatable["nvidia.com/gpu"]; got.Value() != 8 {
		t.Errorf("got %s", &got)
	}
}

func TestLongExponentIsNeverParsed(t *testing.T) {
	if got := parseRecord(`{"version":1,"allocatable":{"cpu":"1e-999999999"}}`); got.Allocatable != nil {
		t.Errorf("got %+v", got)
	}
	capacity := map[string]any{"cpu": "1e-999999999", "memory": int64(17179869184)}
	if got := ReadInfra(&unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"capacity": capacity}}}); len(got.capacity) != 1 {
		t.Errorf("got %+v", got)
	}
}
