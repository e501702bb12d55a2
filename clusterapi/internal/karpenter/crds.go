package karpenter

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/karpenter/pkg/apis"

	"github.com/scaletx/scaletx/clusterapi/deploy"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
)

func printCRDs(w io.Writer) error {
	for _, crd := range []string{
		deploy.NodeClassCRD, string(apis.NodePoolCRD), string(apis.NodeClaimCRD), string(apis.NodeOverlayCRD), string(apis.CapacityBufferCRD),
	} {
		if _, err := fmt.Fprintf(w, "---\n%s\n", strings.TrimSpace(strings.TrimPrefix(crd, "---"))); err != nil {
			return fmt.Errorf("printing CRDs: %w", err)
		}
	}
	return nil
}

// checkCRDs fails early for what would otherwise be minutes of failing watches.
func checkCRDs(client discovery.DiscoveryInterface) error {
	served, err := client.ServerGroups()
	if err != nil {
		return fmt.Errorf("asking the workload cluster for its APIs: %w", err)
	}
	var names []string
	for _, g := range served.Groups {
		names = append(names, g.Name)
	}
	for _, group := range []string{apis.Group, v1alpha1.GroupVersion.Group} {
		if !slices.Contains(names, group) {
			return fmt.Errorf("the workload cluster does not serve %s; run: scaletx-karpenter crds | kubectl apply --server-side -f -", group)
		}
	}
	return nil
}
