package main

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/scaletx/scaletx/hack/platforms/internal/hollow"
)

// The real actuator asks for patience for 20 s after a launch, and the controller then doubles its wait after each
// look for the instance. These shorter times spare the tests a minute.
const (
	patience  = 2 * time.Second
	lookAgain = 5 * time.Second
)

// actuator writes the statuses and Events of the one for AWS. A refused launch fails the
// Machine. An instance's ID is recorded at launch, and its provider ID only once it is seen.
type actuator struct {
	client client.Client
	events record.EventRecorder
}

func (a actuator) Create(ctx context.Context, m *machinev1.Machine) error {
	key := client.ObjectKeyFromObject(m)
	if m.Status.ProviderStatus != nil {
		// Only this Event tells an instance that is gone from one that the actuator has not looked for yet.
		a.failed(m, m.Name+": Machine was already created, InstanceID is set in providerStatus. Possible eventual-consistency discrepancy; returning an error to requeue")
		return &machine.RequeueAfterError{RequeueAfter: lookAgain}
	}
	if err := hollow.Launch(ctx, a.client, key, m.Spec.ProviderSpec.Value); err != nil {
		return err
	}
	instance, err := hollow.Get(ctx, a.client, key)
	switch {
	case err != nil:
		return err
	case instance == nil || instance.Reason == "":
		return &machine.RequeueAfterError{RequeueAfter: time.Second}
	case instance.Refused():
		// The real actuator drops EC2's error code, and keeps its prose. The rig's own words follow that.
		refusal := machine.InvalidMachineConfiguration("error launching instance: You have requested more vCPU capacity than your current vCPU limit allows. %s", instance.Message)
		a.failed(m, "failed to launch instance: "+refusal.Message)
		return refusal
	}
	a.events.Eventf(m, corev1.EventTypeNormal, "Create", "Created Machine %s", m.Name)
	return a.client.Status().Patch(ctx, m, merge(`{"status":{"providerStatus":{"instanceId":%q}}}`, "i-"+m.Name))
}

func (a actuator) failed(m *machinev1.Machine, cause string) {
	a.events.Eventf(m, corev1.EventTypeWarning, "FailedCreate", "%s: reconciler failed to Create machine: %s", m.Name, cause)
}

func (a actuator) Exists(ctx context.Context, m *machinev1.Machine) (bool, error) {
	instance, err := hollow.Get(ctx, a.client, client.ObjectKeyFromObject(m))
	switch {
	case instance == nil:
		return false, err
	case m.DeletionTimestamp != nil:
		return true, nil
	case instance.Ended() && instance.ProviderID == "" && m.Status.ProviderStatus != nil && time.Since(m.Status.LastUpdated.Time) < patience:
		return false, &machine.RequeueAfterError{RequeueAfter: 20 * time.Second}
	case instance.Ended():
		// One that got as far as a provider ID was seen once.
		return instance.ProviderID != "" && m.Spec.ProviderID == nil && m.Status.ProviderStatus != nil, nil
	}
	return m.Status.ProviderStatus != nil, nil
}

func (a actuator) Update(ctx context.Context, m *machinev1.Machine) error {
	instance, err := hollow.Get(ctx, a.client, client.ObjectKeyFromObject(m))
	if instance == nil || instance.ProviderID == "" || m.Spec.ProviderID != nil {
		return err
	}
	return a.client.Patch(ctx, m, merge(`{"spec":{"providerID":%q}}`, instance.ProviderID))
}

func (a actuator) Delete(ctx context.Context, m *machinev1.Machine) error {
	return hollow.Terminate(ctx, a.client, client.ObjectKeyFromObject(m))
}

// Reconcile touches a Machine when its instance changes, to spare tests the controller's 30 s poll.
func (a actuator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	instance, err := hollow.Get(ctx, a.client, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	m := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	err = a.client.Patch(ctx, m, merge(`{"metadata":{"annotations":{"rig.scaletx.dev/instance":%q}}}`, fmt.Sprint(instance)))
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func merge(format, value string) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, value))
}
