package rig

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Replace does what "kubectl replace" does with the manifest from which a MachineDeployment was made.
// The manifest has no replicas, so Cluster API keeps the count. Every annotation that was added
// since is lost. Replace returns the very version of the object that it has overwritten.
func (g *Group) Replace(ctx context.Context) (*clusterv1.MachineDeployment, error) {
	manifest, ok := g.manifest.(*clusterv1.MachineDeployment)
	if !ok {
		return nil, fmt.Errorf("%s is not a MachineDeployment of Cluster API", g.ID)
	}
	api := g.Cluster.Management.Client
	for {
		old, replacement := &clusterv1.MachineDeployment{}, manifest.DeepCopy()
		if err := api.Get(ctx, client.ObjectKeyFromObject(manifest), old); err != nil {
			return nil, err
		}
		replacement.ResourceVersion, replacement.Spec.Replicas = old.ResourceVersion, nil
		if err := api.Update(ctx, replacement, client.FieldOwner("kubectl-replace")); !apierrors.IsConflict(err) {
			return old, err
		}
	}
}
