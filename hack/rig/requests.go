package rig

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// provisioningRequestCRD has the names, the version and the status subresource of cluster-autoscaler's CRD, and none of its validation.
const provisioningRequestCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: provisioningrequests.autoscaling.x-k8s.io}
spec:
  group: autoscaling.x-k8s.io
  names: {kind: ProvisioningRequest, plural: provisioningrequests, shortNames: [provreq]}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

var provisioningRequest = schema.GroupVersionKind{Group: "autoscaling.x-k8s.io", Version: "v1", Kind: "ProvisioningRequest"}

// InstallProvisioningRequests gives the workload cluster a CRD for ProvisioningRequests. Any autoscaler
// of that cluster may then serve them, so a test that makes requests needs a Separate or a private cluster.
func (c *Cluster) InstallProvisioningRequests(ctx context.Context) error {
	if err := c.Workload.installCRDs([]byte(provisioningRequestCRD)); err != nil {
		return err
	}
	return c.awaitProvisioningRequests(ctx, true)
}

// RemoveProvisioningRequests deletes that CRD, and with it every request.
func (c *Cluster) RemoveProvisioningRequests(ctx context.Context) error {
	crd := newObject(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	crd.SetName("provisioningrequests." + provisioningRequest.Group)
	if err := c.Workload.Client.Delete(ctx, crd); err != nil {
		return err
	}
	return c.awaitProvisioningRequests(ctx, false)
}

func (c *Cluster) awaitProvisioningRequests(ctx context.Context, served bool) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	return Until(ctx, func(ctx context.Context) error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(provisioningRequest)
		err := c.Workload.Client.List(ctx, list)
		switch {
		case served:
			return err
		case err == nil:
			return errors.New("ProvisioningRequests are still served")
		}
		return client.IgnoreNotFound(err)
	})
}

// ProvisioningRequest asks for room for pods of an app. It has the app's name and namespace, and so has its PodTemplate.
type ProvisioningRequest struct {
	App  App
	Pods int32
	// Class is atomic.scaletx.dev if empty.
	Class      string
	Parameters map[string]string
}

// Object returns the request with only its name.
func (r ProvisioningRequest) Object() *unstructured.Unstructured {
	u := newObject(provisioningRequest)
	u.SetNamespace(metav1.NamespaceDefault)
	u.SetName(r.App.Name)
	return u
}

// Create creates the PodTemplate and then the request. It creates no pods.
func (r ProvisioningRequest) Create(ctx context.Context) error {
	spec := map[string]any{
		"provisioningClassName": "atomic.scaletx.dev",
		"podSets":               []any{map[string]any{"count": int64(r.Pods), "podTemplateRef": map[string]any{"name": r.App.Name}}},
	}
	if r.Class != "" {
		spec["provisioningClassName"] = r.Class
	}
	request := r.Object()
	request.Object["spec"] = spec
	if r.Parameters != nil {
		if err := unstructured.SetNestedStringMap(spec, r.Parameters, "parameters"); err != nil {
			return err
		}
	}
	pod := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: r.App.meta().Labels}, Spec: r.App.PodSpec()}
	return r.App.Cluster.Workload.Create(ctx, &corev1.PodTemplate{ObjectMeta: r.App.meta(), Template: pod}, request)
}

// Delete deletes the request and its PodTemplate.
func (r ProvisioningRequest) Delete(ctx context.Context) error {
	api := r.App.Cluster.Workload.Client
	return errors.Join(api.Delete(ctx, r.Object()), api.Delete(ctx, &corev1.PodTemplate{ObjectMeta: r.App.meta()}))
}

// RequestState is one version of a ProvisioningRequest.
type RequestState struct {
	metav1.ObjectMeta `json:"metadata"`

	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Details    map[string]string  `json:"provisioningClassDetails"`
	} `json:"status"`
}

// State reads the request from the API server.
func (r ProvisioningRequest) State(ctx context.Context) (s RequestState, _ error) {
	u := r.Object()
	if err := r.App.Cluster.Workload.Client.Get(ctx, client.ObjectKeyFromObject(u), u); err != nil {
		return s, err
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &s)
	return s, err
}

// Condition returns a zero condition if the request has none of this type.
func (s RequestState) Condition(conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(s.Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// Is reports whether a condition, such as Provisioned or Failed, is true.
func (s RequestState) Is(conditionType string) bool {
	return s.Condition(conditionType).Status == metav1.ConditionTrue
}
