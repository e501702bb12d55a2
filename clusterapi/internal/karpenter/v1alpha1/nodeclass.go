// Package v1alpha1 is the API karpenter.cluster.x-k8s.io/v1alpha1.
package v1alpha1

import (
	"slices"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "karpenter.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(s *runtime.Scheme) {
	s.AddKnownTypes(GroupVersion, &ClusterAPINodeClass{}, &ClusterAPINodeClassList{})
	metav1.AddToGroupVersion(s, GroupVersion)
}

// ClusterAPINodeClass chooses the groups that a NodePool may scale.
type ClusterAPINodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ClusterAPINodeClassSpec   `json:"spec,omitzero"`
	Status ClusterAPINodeClassStatus `json:"status,omitzero"`
}

// ClusterAPINodeClassSpec is what the user asks for.
type ClusterAPINodeClassSpec struct {
	// ScalableResourceSelector narrows the choice among the groups that have the member label.
	ScalableResourceSelector *metav1.LabelSelector `json:"scalableResourceSelector,omitempty"`
}

// ClusterAPINodeClassStatus says whether the class can be used.
type ClusterAPINodeClassStatus struct {
	Conditions []status.Condition `json:"conditions,omitempty"`
	// Enrolments has a copy of each group's annotation scaletx.dev/enrolled, which is lost when the group's manifest is replaced.
	Enrolments []Enrolment `json:"enrolments,omitempty"`
}

// Enrolment says which Machines a group had before Karpenter came.
type Enrolment struct {
	// Group is Kind/namespace/name.
	Group string `json:"group"`
	// Record is the value of the annotation.
	Record string `json:"record"`
}

// ClusterAPINodeClassList is a list of classes.
type ClusterAPINodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterAPINodeClass `json:"items"`
}

// StatusConditions implements [status.Object].
func (c *ClusterAPINodeClass) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, opts...)
}

// GetConditions implements [status.Object].
func (c *ClusterAPINodeClass) GetConditions() []status.Condition { return c.Status.Conditions }

// SetConditions implements [status.Object].
func (c *ClusterAPINodeClass) SetConditions(conditions []status.Condition) {
	c.Status.Conditions = conditions
}

// DeepCopy returns a copy that shares nothing with c.
func (c *ClusterAPINodeClass) DeepCopy() *ClusterAPINodeClass {
	return &ClusterAPINodeClass{
		TypeMeta:   c.TypeMeta,
		ObjectMeta: *c.ObjectMeta.DeepCopy(),
		Spec:       ClusterAPINodeClassSpec{ScalableResourceSelector: c.Spec.ScalableResourceSelector.DeepCopy()},
		Status:     ClusterAPINodeClassStatus{Conditions: slices.Clone(c.Status.Conditions), Enrolments: slices.Clone(c.Status.Enrolments)},
	}
}

// DeepCopyObject implements [runtime.Object].
func (c *ClusterAPINodeClass) DeepCopyObject() runtime.Object { return c.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *ClusterAPINodeClassList) DeepCopyObject() runtime.Object {
	out := &ClusterAPINodeClassList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}
