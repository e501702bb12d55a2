package machineapi

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// These structs hold the fields that we read, from every API version at once.

type wireGroup struct {
	Spec struct {
		ClusterName string                `json:"clusterName"`
		Replicas    *int32                `json:"replicas"`
		Paused      bool                  `json:"paused"`
		Selector    *metav1.LabelSelector `json:"selector"`
		Template    wireTemplate          `json:"template"`
		// These two are a MachinePool's.
		ProviderIDList []string `json:"providerIDList"`
		FailureDomains []string `json:"failureDomains"`
		// v1beta2 has the strategy under rollout.
		Strategy wireStrategy `json:"strategy"`
		Rollout  struct {
			Strategy wireStrategy `json:"strategy"`
		} `json:"rollout"`
	} `json:"spec"`
	Status struct {
		wireStatus `json:",inline"`

		ObservedGeneration int64 `json:"observedGeneration"`
		Replicas           int32 `json:"replicas"`
	} `json:"status"`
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

type wireStrategy struct {
	Type string `json:"type"`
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
	Spec struct {
		ProviderID string `json:"providerID"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		InfrastructureRef wireRef `json:"infrastructureRef"`
	} `json:"spec"`
	Status struct {
		wireStatus `json:",inline"`

		NodeRef struct {
			Name string    `json:"name"`
			UID  types.UID `json:"uid"`
		} `json:"nodeRef"`
		Addresses []struct {
			Address string `json:"address"`
		} `json:"addresses"`
		Phase          string `json:"phase"`
		ErrorReason    string `json:"errorReason"`
		ErrorMessage   string `json:"errorMessage"`
		ProviderStatus struct {
			InstanceID string      `json:"instanceId"`
			Conditions []condition `json:"conditions"`
		} `json:"providerStatus"`
	} `json:"status"`
}

type wireCluster struct {
	Spec struct {
		Paused bool `json:"paused"`
	} `json:"spec"`
	Status wireStatus `json:"status"`
}

// wireStatus has both styles of condition, which v1beta1 and v1beta2 keep in
// each other's place.
type wireStatus struct {
	wireSignals `json:",inline"`

	AuthoritativeAPI string      `json:"authoritativeAPI"`
	V1Beta2          wireSignals `json:"v1beta2"`
	Deprecated       struct {
		V1Beta1 wireSignals `json:"v1beta1"`
	} `json:"deprecated"`
}

type wireSignals struct {
	Conditions     []condition `json:"conditions"`
	FailureReason  string      `json:"failureReason"`
	FailureMessage string      `json:"failureMessage"`
}

type condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

func (s wireStatus) signals() []wireSignals {
	return []wireSignals{s.V1Beta2, s.wireSignals, s.Deprecated.V1Beta1}
}

// conditions returns the conditions of this type and status, the newer style first.
func (s wireStatus) conditions(conditionType string, status metav1.ConditionStatus) []condition {
	var found []condition
	for _, signals := range s.signals() {
		for _, c := range signals.Conditions {
			if c.Type == conditionType && c.Status == status {
				found = append(found, c)
			}
		}
	}
	return found
}

func decode[T any](u *unstructured.Unstructured) (T, error) {
	var wire T
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &wire)
	return wire, err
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

func ownerOf(u *unstructured.Unstructured, kind Kind) Owner {
	for _, ref := range u.GetOwnerReferences() {
		if ref.Kind == string(kind) {
			return Owner{Name: ref.Name, UID: ref.UID}
		}
	}
	return Owner{}
}
