package platform

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Right is something that scaletx needs to be allowed in a cluster.
type Right struct {
	Resource schema.GroupResource
	Verbs    []string
	// Without says what is lost if the right is missing.
	Without string
	// Optional is set if scaling and recovery both go on without it.
	Optional bool
}

// Missing asks the API server which of the verbs we may not use in a namespace, or in all if that is "".
func (r Right) Missing(ctx context.Context, client authorizationclient.SelfSubjectAccessReviewsGetter, namespace string) (verbs []string, err error) {
	for _, verb := range r.Verbs {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: r.Resource.Group, Resource: r.Resource.Resource},
		}}
		review, err := client.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			verbs = append(verbs, verb)
		}
	}
	return verbs, nil
}

// DeviceSchedulingRights lists what it takes, in the workload cluster, to work out which node a pod with a ResourceClaim needs.
func DeviceSchedulingRights() (rights []Right) {
	for _, resource := range []string{"deviceclasses", "resourceclaims", "resourceslices"} {
		rights = append(rights, Right{Resource: resourcev1.Resource(resource), Verbs: []string{"list", "watch"}, Optional: true})
	}
	return rights
}

// Rights lists those that the platform's own kinds take.
func (c *Client) Rights() (rights []Right) {
	add := func(kind machineapi.Kind, right Right) {
		if c.parser.has(kind) {
			right.Resource = c.gvr(kind).GroupResource()
			rights = append(rights, right)
		}
	}
	read, write := []string{"list", "watch"}, []string{"get", "list", "watch", "update"}
	for _, kind := range []machineapi.Kind{machineapi.MachineDeployment, machineapi.MachineSet, machineKind} {
		add(kind, Right{Verbs: write, Without: "Nothing can be scaled"})
	}
	add(machineKind, Right{Verbs: []string{"delete"}, Without: "No failed Machine is replaced"})
	add(machineapi.MachinePool, Right{Verbs: write, Optional: true, Without: "MachinePools are not scaled"})
	add(HealthCheckKind, Right{Verbs: read, Optional: true, Without: "Machines that have had a Node are not recovered, and a health check's startup timeout is not known"})
	add(clusterKind, Right{Verbs: read, Optional: true, Without: "A pause is learned from each group's Paused condition"})
	return append(rights, Right{Resource: schema.GroupResource{Resource: "events"}, Verbs: []string{"create", "patch"}, Optional: true, Without: "Reports go to the log alone"})
}

// InfraRight is the right to watch a kind of an infrastructure provider. The contract for providers requires their plurals to be regular.
func (*Client) InfraRight(kind schema.GroupKind, without string) Right {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return Right{Resource: plural.GroupResource(), Verbs: []string{"list", "watch"}, Optional: true, Without: without}
}
