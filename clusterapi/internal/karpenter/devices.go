package karpenter

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

const (
	ignoreDRAFlag     = "ignore-dra-requests"
	ignoreDRAVariable = "IGNORE_DRA_REQUESTS"
)

// enableDRA has the core schedule pods with ResourceClaims, which by default it does not. It reports whether it did.
// The core would never start if it could not watch those objects, so that is checked first.
func enableDRA(ctx context.Context, workload kubernetes.Interface, log logr.Logger) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	const without = "Pods with ResourceClaims get no node"
	if _, err := workload.Discovery().ServerResourcesForGroupVersion(resourcev1.SchemeGroupVersion.String()); apierrors.IsNotFound(err) {
		log.Info(without + ", as that takes Kubernetes 1.34 or later")
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("asking the workload cluster whether it has DRA: %w", err)
	}
	for _, resource := range []string{"deviceclasses", "resourceclaims", "resourceslices"} {
		for _, verb := range []string{"list", "watch"} {
			asked := &authorizationv1.ResourceAttributes{Verb: verb, Group: resourcev1.GroupName, Resource: resource}
			review, err := workload.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
				&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}, metav1.CreateOptions{})
			if err != nil {
				return false, fmt.Errorf("asking the workload cluster about rights: %w", err)
			}
			if !review.Status.Allowed {
				log.Info(without + "; grant list and watch on deviceclasses, resourceclaims and resourceslices in resource.k8s.io, and restart")
				return false, nil
			}
		}
	}
	return true, os.Setenv(ignoreDRAVariable, "false") // The core reads its settings again when it starts.
}

// dynamicResources returns the DRA devices of an instance type: for each driver, the fewest that one of its groups has.
func dynamicResources(offers []offer) (out cloudprovider.DynamicResources) {
	counts := map[string]int32{}
	for _, o := range offers {
		if d := o.Template.Devices; d.Count > 0 && (counts[d.Driver] == 0 || d.Count < counts[d.Driver]) {
			counts[d.Driver] = d.Count
		}
	}
	for _, driver := range slices.Sorted(maps.Keys(counts)) {
		slice := &cloudprovider.ResourceSliceTemplate{Driver: unique.Make(driver), Pool: cloudprovider.ResourcePool{Name: unique.Make("node")}}
		for i := range int(counts[driver]) {
			slice.Devices = append(slice.Devices, cloudprovider.Device{Name: unique.Make("gpu-" + strconv.Itoa(i)), Attributes: platform.Devices{}.Attributes()})
		}
		out.ResourceSliceTemplates = append(out.ResourceSliceTemplates, slice)
	}
	return out
}

// hasDriversOf reports whether the group has each DRA driver from which the claim's pods are to get devices.
func (o offer) hasDriversOf(claim *karpv1.NodeClaim, declared map[string]bool) bool {
	for driver := range strings.SplitSeq(claim.Annotations[karpv1.DRADriversAnnotationKey], ",") {
		// A driver that no group declares has its devices on the network, and not on the node.
		if driver != "" && declared[driver] && driver != o.Template.Devices.Driver {
			return false
		}
	}
	return true
}
