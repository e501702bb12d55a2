// Package platformtest helps tests to parse objects as scaletx does, with every supported platform known.
package platformtest

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Parser returns the parser of the platform that has this API group.
func Parser(t *testing.T, apiGroup string) *platform.Parser {
	t.Helper()
	p, err := platform.NewParser(supported.Platforms(), machineapi.Choice{Group: apiGroup, Version: "v1beta2"}, errorrules.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Object decodes the YAML of an object, which need not have a kind.
func Object(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("kind: Any\n"+manifest), u); err != nil {
		t.Fatal(err)
	}
	return u
}

// Machine parses the YAML of a Machine.
func Machine(t *testing.T, apiGroup, manifest string) *platform.Machine {
	t.Helper()
	return Parser(t, apiGroup).Machine(Object(t, manifest))
}

// Group parses a group, for a test to which the platform does not matter. It is one of Cluster API.
func Group(t *testing.T, kind machineapi.Kind, u *unstructured.Unstructured) *platform.Scalable {
	t.Helper()
	return Parser(t, clusterapi.APIGroup).Scalable(kind, u, nil)
}

// The keys of the bounds that [Group] reads.
const (
	MinKey = clusterapi.APIGroup + groupconfig.MinSizeSuffix
	MaxKey = clusterapi.APIGroup + groupconfig.MaxSizeSuffix
)

// Annotated returns a MachineSet that has good settings, but for these annotations. Each key is followed by its value.
func Annotated(t *testing.T, pairs ...string) *platform.Scalable {
	t.Helper()
	u := Object(t, "metadata: {namespace: ns, name: workers, uid: 0b1c2d3e}\nspec: {template: {spec: {version: v1.36.0}}}")
	annotations := map[string]string{MinKey: "1", MaxKey: "5", nodetemplate.CapacityPrefix + "cpu": "4", nodetemplate.CapacityPrefix + "memory": "16Gi"}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[pair[0]] = pair[1]
	}
	u.SetAnnotations(annotations)
	return Group(t, machineapi.MachineSet, u)
}
