package platform

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// These structs hold the fields that we read, from every API version at once.

type wireGroup struct {
	ClusterName, Strategy string
	DeletePolicy          string
	Replicas              int32
	Paused                bool
	// ProviderIDs are a MachinePool's.
	ProviderIDs []string
	Status      struct {
		wireStatus

		ObservedGeneration int64
		Replicas           int32
		// Provisioned is set while a MachinePool's provider reports it as ready.
		Provisioned bool
	}
}

func readGroup(u *unstructured.Unstructured) (g wireGroup, err error) {
	f := fieldsOf(u, &err)
	spec, status := f.object("spec"), f.object("status")
	g.ClusterName, g.Replicas, g.Paused, g.ProviderIDs = spec.text("clusterName"), spec.count("replicas", 1), spec.flag("paused"), spec.texts("providerIDList")
	// v1beta2 has the strategy under rollout.
	g.Strategy = cmp.Or(spec.object("rollout").object("strategy").text("type"), spec.object("strategy").text("type"))
	g.Status.wireStatus, g.Status.ObservedGeneration, g.Status.Replicas = readStatus(status), status.number("observedGeneration"), status.count("replicas", 0)
	g.DeletePolicy = spec.text("deletePolicy")
	g.Status.Provisioned = status.object("initialization").flag("infrastructureProvisioned") || status.flag("infrastructureReady")
	return g, err
}

// wireSpec is the part of a spec that seldom changes.
type wireSpec struct {
	ClusterName    string                `json:"clusterName"`
	Selector       *metav1.LabelSelector `json:"selector"`
	Template       wireTemplate          `json:"template"`
	FailureDomains []string              `json:"failureDomains"`
}

func readSpec(u *unstructured.Unstructured) (spec wireSpec, err error) {
	if values := fieldsOf(u, &err).object("spec").values; values != nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(values, &spec)
	}
	return spec, err
}

type wireRef struct {
	APIGroup   string `json:"apiGroup"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (r wireRef) ref() InfraRef {
	group := cmp.Or(r.APIGroup, schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).Group)
	return InfraRef{Kind: schema.GroupKind{Group: group, Kind: r.Kind}, Name: r.Name}
}

type wireTemplate struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		FailureDomain     string  `json:"failureDomain"`
		InfrastructureRef wireRef `json:"infrastructureRef"`
		// Metadata is for the Node, on Kubermatic and OpenShift.
		Metadata struct {
			Labels map[string]string `json:"labels"`
		} `json:"metadata"`
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

type wireMachine struct {
	Annotations map[string]string
	// NodeName is the name that the spec gives its Node, on Kubermatic and OpenShift.
	ProviderID, NodeName string
	Infrastructure       wireRef
	Status               struct {
		wireStatus

		Node                             Owner
		Addresses                        []string
		Phase, ErrorReason, ErrorMessage string
		InstanceID                       string
		ObservedGeneration               int64
		ProviderConditions               []condition
	}
}

func readMachine(u *unstructured.Unstructured) (m wireMachine, err error) {
	f := fieldsOf(u, &err)
	spec, status, s := f.object("spec"), f.object("status"), &m.Status
	infra, node, provider := spec.object("infrastructureRef"), status.object("nodeRef"), status.object("providerStatus")
	m.Annotations, m.ProviderID, m.NodeName = u.GetAnnotations(), spec.text("providerID"), spec.object("metadata").text("name")
	m.Infrastructure = wireRef{APIGroup: infra.text("apiGroup"), APIVersion: infra.text("apiVersion"), Kind: infra.text("kind"), Name: infra.text("name")}
	s.wireStatus, s.Node = readStatus(status), Owner{Name: node.text("name"), UID: types.UID(node.text("uid"))}
	s.Addresses = objects(status, "addresses", func(a fields) string { return a.text("address") })
	s.Phase, s.ErrorReason, s.ErrorMessage = status.text("phase"), status.text("errorReason"), status.text("errorMessage")
	s.InstanceID, s.ProviderConditions = provider.text("instanceId"), objects(provider, "conditions", readCondition)
	s.ObservedGeneration = status.number("observedGeneration")
	return m, err
}

// wireStatus has both styles of condition, which v1beta1 and v1beta2 keep in
// each other's place. The newer style comes first.
type wireStatus struct {
	signals          [3]wireSignals
	AuthoritativeAPI string
}

func readStatus(f fields) wireStatus {
	s := wireStatus{AuthoritativeAPI: f.text("authoritativeAPI")}
	for i, place := range [...]fields{f.object("v1beta2"), f, f.object("deprecated").object("v1beta1")} {
		s.signals[i] = wireSignals{objects(place, "conditions", readCondition), place.text("failureReason"), place.text("failureMessage")}
	}
	return s
}

type wireSignals struct {
	Conditions                    []condition
	FailureReason, FailureMessage string
}

type condition struct {
	Type                                string
	Status                              metav1.ConditionStatus
	Reason, Message, LastTransitionTime string
	ObservedGeneration                  int64
}

func readCondition(f fields) condition {
	return condition{f.text("type"), metav1.ConditionStatus(f.text("status")), f.text("reason"), f.text("message"), f.text("lastTransitionTime"), f.number("observedGeneration")}
}

// conditions returns the conditions of this type and status, the newer style first.
func (s *wireStatus) conditions(conditionType string, status metav1.ConditionStatus) []condition {
	var found []condition
	for _, signals := range s.signals {
		for _, c := range signals.Conditions {
			if c.Type == conditionType && c.Status == status {
				found = append(found, c)
			}
		}
	}
	return found
}

// observed returns the latest generation for which a condition of one of these types was set, or of any type if none is given.
// From Cluster API 1.11 on, a reconcile that ends in an error sets the conditions, and leaves status.observedGeneration as it was.
func (s *wireStatus) observed(types ...string) (generation int64) {
	for _, signals := range s.signals {
		for _, c := range signals.Conditions {
			if len(types) == 0 || slices.Contains(types, c.Type) {
				generation = max(generation, c.ObservedGeneration)
			}
		}
	}
	return generation
}

// Meta identifies one version of an object.
type Meta struct {
	Namespace       string
	Name            string
	UID             types.UID
	ResourceVersion string
}

// Metadata returns m, so that every view has the method.
func (m Meta) Metadata() Meta { return m }

// MetaOf returns the Meta of an API object.
func MetaOf(o metav1.Object) Meta {
	return Meta{Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()}
}

// Owner is the object that controls another. It is zero if there is none.
type Owner struct {
	Name string
	UID  types.UID
}

func ownerOf(u *unstructured.Unstructured, kind machineapi.Kind) Owner {
	references, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "ownerReferences")
	list, _ := references.([]any)
	for _, item := range list {
		if ref, _ := item.(map[string]any); ref["kind"] == string(kind) {
			f := fields{ref, new(error)}
			return Owner{Name: f.text("name"), UID: types.UID(f.text("uid"))}
		}
	}
	return Owner{}
}
