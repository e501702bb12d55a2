package provisioningrequest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// Class is the spec.provisioningClassName of the requests that this package serves.
const Class = "atomic.scaletx.dev"

// Resource is where the API server has the requests.
var Resource = schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1", Resource: "provisioningrequests"}

// NodeLabel is on the Nodes of a request that is Provisioned, with [Config.LabelsNodes]. Its value is the request's UID.
const NodeLabel = wellknown.Prefix + "provisioning-request"

// The types of a request's conditions.
const (
	accepted       = "Accepted"
	provisioned    = "Provisioned"
	failed         = "Failed"
	bookingExpired = "BookingExpired"
)

// The keys of status.provisioningClassDetails. The first three are for clients, and are set with the condition Provisioned.
const (
	// requestDetail is the value of [NodeLabel], with which Kueue can pin the pods to their Nodes. If it is missing, Kueue leaves them unpinned.
	requestDetail = "request"
	groupDetail   = "group"
	nodesDetail   = "nodes"
	// progressDetail holds a [progress].
	progressDetail = "progress"
)

// object has the fields of a ProvisioningRequest that we use.
type object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   spec   `json:"spec"`
	Status status `json:"status"`
}

type spec struct {
	ProvisioningClassName string            `json:"provisioningClassName"`
	PodSets               []podSet          `json:"podSets"`
	Parameters            map[string]string `json:"parameters,omitempty"`
}

type podSet struct {
	PodTemplateRef reference `json:"podTemplateRef"`
	Count          int32     `json:"count"`
}

type reference struct {
	Name string `json:"name"`
}

type status struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Details    map[string]string  `json:"provisioningClassDetails,omitempty"`
}

func isOfOurClass(u *unstructured.Unstructured) bool {
	class, _, _ := unstructured.NestedString(u.Object, "spec", "provisioningClassName")
	return class == Class
}

func decode(u *unstructured.Unstructured) (*object, error) {
	var o object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &o); err != nil {
		return nil, fmt.Errorf("decoding ProvisioningRequest %s/%s: %w", u.GetNamespace(), u.GetName(), err)
	}
	return &o, nil
}

func (o *object) is(condition string) bool {
	return meta.IsStatusConditionTrue(o.Status.Conditions, condition)
}

// unanswered reports whether the request still waits for its Nodes.
func (o *object) unanswered() bool {
	return o.DeletionTimestamp == nil && !o.is(provisioned) && !o.is(failed)
}

// booked reports whether the request has its Nodes, and has yet to be told that their booking has ended.
func (o *object) booked() bool {
	return o.DeletionTimestamp == nil && o.is(provisioned) && !o.is(bookingExpired)
}
