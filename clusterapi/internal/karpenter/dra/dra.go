// Package dra turns on Dynamic Resource Allocation in Karpenter's core, and describes a new node's devices to it.
package dra

import (
	"context"
	"fmt"
	"os"
	"time"
	"unique"

	"github.com/go-logr/logr"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// The core's flag, and its environment variable, that leave pods with ResourceClaims unscheduled.
const (
	IgnoreFlag     = "ignore-dra-requests"
	IgnoreVariable = "IGNORE_DRA_REQUESTS"
)

// Enable has the core schedule pods with ResourceClaims, which by default it does not. It reports whether it did.
// The core would never start if it could not watch the DRA objects, so that is checked first.
func Enable(ctx context.Context, workload kubernetes.Interface, log logr.Logger) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	const consequence = "Pods with ResourceClaims get no node"
	_, err := workload.Discovery().ServerResourcesForGroupVersion(resourcev1.SchemeGroupVersion.String())
	if apierrors.IsNotFound(err) {
		log.Info(consequence + ", as that takes Kubernetes 1.34 or later")
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("asking the workload cluster whether it has DRA: %w", err)
	}
	allowed, err := hasRights(ctx, workload)
	if err != nil {
		return false, fmt.Errorf("asking the workload cluster about rights: %w", err)
	}
	if !allowed {
		log.Info(consequence + "; grant list and watch on deviceclasses, resourceclaims and resourceslices in resource.k8s.io, and restart")
		return false, nil
	}
	return true, os.Setenv(IgnoreVariable, "false") // The core reads its settings again when it starts.
}

// hasRights reports whether we may list and watch all the DRA objects that the core needs.
func hasRights(ctx context.Context, workload kubernetes.Interface) (bool, error) {
	for _, right := range platform.DeviceSchedulingRights() {
		if missing, err := right.Missing(ctx, workload.AuthorizationV1(), ""); err != nil || len(missing) > 0 {
			return false, err
		}
	}
	return true, nil
}

// SliceTemplate describes the ResourceSlice that a driver will publish for a new node with count devices.
func SliceTemplate(driver string, count int32) *cloudprovider.ResourceSliceTemplate {
	slice := &cloudprovider.ResourceSliceTemplate{Driver: unique.Make(driver), Pool: cloudprovider.ResourcePool{Name: unique.Make("node")}}
	devices := nodetemplate.Devices{Driver: driver, Count: count}
	for i := range int(count) {
		slice.Devices = append(slice.Devices, cloudprovider.Device{Name: unique.Make(devices.Name(i)), Attributes: devices.Attributes()})
	}
	return slice
}
