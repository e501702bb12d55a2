package clusterapi_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Clusters still serve this version, and scaletx reads it.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	kjson "sigs.k8s.io/json"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// fixture decodes a manifest, and fails unless Cluster API's own type for the kind has every field of it.
// That is the type of the manifest's apiVersion, or of either version if it names none.
func fixture[V1beta1, V1beta2 any](t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	u := platformtest.Object(t, manifest)
	older, newer := decodeStrictly[V1beta1](u), decodeStrictly[V1beta2](u)
	var err error
	switch u.GetAPIVersion() {
	case clusterv1beta1.GroupVersion.String():
		err = older
	case clusterv1.GroupVersion.String():
		err = newer
	default:
		if older != nil && newer != nil {
			err = errors.Join(older, newer)
		}
	}
	if err != nil {
		t.Fatalf("Cluster API has no such object as %s: %v", manifest, err)
	}
	return u
}

func decodeStrictly[T any](u *unstructured.Unstructured) error {
	encoded, err := u.MarshalJSON()
	if err != nil {
		return err
	}
	unknownFields, err := kjson.UnmarshalStrict(encoded, new(T))
	return errors.Join(append(unknownFields, err)...)
}

func machine(t *testing.T, manifest string) *platform.Machine {
	t.Helper()
	return platformtest.Parser(t, clusterapi.APIGroup).Machine(fixture[clusterv1beta1.Machine, clusterv1.Machine](t, manifest))
}

func cluster(t *testing.T, manifest string) *platform.Cluster {
	t.Helper()
	return platformtest.Parser(t, clusterapi.APIGroup).Cluster(fixture[clusterv1beta1.Cluster, clusterv1.Cluster](t, manifest))
}

func healthCheck(t *testing.T, manifest string) *platform.HealthCheck {
	t.Helper()
	return platformtest.Parser(t, clusterapi.APIGroup).HealthCheck(fixture[clusterv1beta1.MachineHealthCheck, clusterv1.MachineHealthCheck](t, manifest))
}

func deployment(t *testing.T, manifest string) *platform.Scalable {
	t.Helper()
	return platformtest.Group(t, machineapi.MachineDeployment, fixture[clusterv1beta1.MachineDeployment, clusterv1.MachineDeployment](t, manifest))
}

func machineSet(t *testing.T, manifest string) *platform.Scalable {
	t.Helper()
	return platformtest.Group(t, machineapi.MachineSet, fixture[clusterv1beta1.MachineSet, clusterv1.MachineSet](t, manifest))
}

func pool(t *testing.T, manifest string) *platform.Scalable {
	t.Helper()
	return platformtest.Group(t, machineapi.MachinePool, fixture[clusterv1beta1.MachinePool, clusterv1.MachinePool](t, manifest))
}

func TestStrictDecodingRefusesAFieldOfTheOtherVersion(t *testing.T) {
	u := platformtest.Object(t, "status: {failureReason: CreateError}")
	if decodeStrictly[clusterv1beta1.Machine](u) != nil || decodeStrictly[clusterv1.Machine](u) == nil {
		t.Error("only v1beta1 has status.failureReason")
	}
}
