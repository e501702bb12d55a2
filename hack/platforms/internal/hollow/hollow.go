// Package hollow is the cloud API of the platforms' machine controllers. An
// instance is a HollowMachine of the Machine's name, which the rig brings to life.
package hollow

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Instance is what the cloud says of one instance.
type Instance struct {
	ProviderID string
	// Reason is empty until the cloud has looked at the request.
	Reason, Message string
}

// Refused reports whether the instance failed to launch.
func (i *Instance) Refused() bool { return i.Reason == "InstanceStateError" }

// Ended reports whether the instance was launched and is gone.
func (i *Instance) Ended() bool { return i.Reason == "InstanceTerminated" }

// Object returns the HollowMachine of a Machine, with only its name.
func Object(key client.ObjectKey) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion("infrastructure.cluster.x-k8s.io/v1")
	u.SetKind("HollowMachine")
	u.SetNamespace(key.Namespace)
	u.SetName(key.Name)
	return u
}

// Launch asks for an instance, unless there is one.
func Launch(ctx context.Context, c client.Client, key client.ObjectKey, providerSpec *runtime.RawExtension) error {
	u := Object(key)
	var spec map[string]any
	if err := json.Unmarshal(providerSpec.Raw, &spec); err != nil {
		return fmt.Errorf("reading the provider spec of %s: %w", key, err)
	}
	u.Object["spec"] = spec
	return client.IgnoreAlreadyExists(c.Create(ctx, u))
}

// Get returns nil if there is no such instance.
func Get(ctx context.Context, c client.Reader, key client.ObjectKey) (*Instance, error) {
	u := Object(key)
	if err := c.Get(ctx, key, u); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var wire struct {
		Spec struct {
			ProviderID string `json:"providerID"`
		} `json:"spec"`
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &wire); err != nil {
		return nil, err
	}
	instance := &Instance{ProviderID: wire.Spec.ProviderID}
	for _, c := range wire.Status.Conditions {
		instance.Reason, instance.Message = c.Reason, c.Message
	}
	return instance, nil
}

// Terminate asks for an instance to end.
func Terminate(ctx context.Context, c client.Client, key client.ObjectKey) error {
	return client.IgnoreNotFound(c.Delete(ctx, Object(key)))
}
