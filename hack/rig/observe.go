package rig

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// State is a group as an administrator sees it.
type State struct {
	Replicas int32
	// Quantity is the size that Rancher wants the group to have. Without Rancher, it is Replicas.
	Quantity int32
	Ledger   planner.Ledger
	// Next is the annotation that holds the ledger for a count that goes through Rancher, or "". Ledger does not include it.
	Next string
	// Machines includes those that are deleting.
	Machines []clusterv1.Machine
}

// State reads the group from the API server.
func (g *Group) State(ctx context.Context) (State, error) {
	api, object := g.Cluster.Management.Client, g.Object()
	if err := api.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return State{}, err
	}
	list := g.Cluster.List("Machine")
	if err := api.List(ctx, list, client.InNamespace(g.ID.Namespace), client.MatchingLabels(g.machineLabels())); err != nil {
		return State{}, err
	}
	// What tests look at has the same shape on every platform.
	var machines clusterv1.MachineList
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &machines); err != nil {
		return State{}, err
	}
	ledger, err := planner.ParseLedger(object.GetAnnotations()[wellknown.LedgerAnnotation])
	s := State{Replicas: replicasOf(object), Quantity: replicasOf(object), Ledger: ledger, Next: object.GetAnnotations()[wellknown.NextAnnotation], Machines: machines.Items}
	if rancher := g.Cluster.Rancher; rancher != nil && g.ID.Kind == machineapi.MachineDeployment {
		s.Quantity = rancher.Quantity(g.ID.Name)
	}
	return s, err
}

// replicasOf returns -1 for what is not a group.
func replicasOf(o runtime.Object) int32 {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if n, found, _ := unstructured.NestedInt64(fields, "spec", "replicas"); found {
		return int32(n) //nolint:gosec // The field is an int32.
	}
	return -1
}

// Joined returns the names of the Machines that have a Node and are not deleting, in order.
func (s State) Joined() []string {
	var names []string
	for _, m := range s.Machines {
		if m.Status.NodeRef.IsDefined() && m.DeletionTimestamp == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

// AtRest returns an error unless the group has exactly this many replicas, each a
// joined Machine with no mark, and no open transaction.
func (s State) AtRest(replicas int) error {
	if int(s.Replicas) != replicas || len(s.Machines) != replicas || len(s.Joined()) != replicas || s.Ledger.Busy() {
		return fmt.Errorf("want %d replicas at rest, got %d replicas, %d Machines, %d joined, ledger %+v", replicas, s.Replicas, len(s.Machines), len(s.Joined()), s.Ledger)
	}
	if s.Quantity != s.Replicas || s.Next != "" {
		return fmt.Errorf("want %d replicas at rest, got Rancher's quantity %d and the next ledger %q", replicas, s.Quantity, s.Next)
	}
	for _, m := range s.Machines {
		for key := range m.Annotations {
			if strings.HasSuffix(key, "delete-machine") || key == wellknown.MarkAnnotation {
				return fmt.Errorf("machine %s still has %s", m.Name, key)
			}
		}
	}
	return nil
}

// Events returns the Events that scaletx has put on the group.
func (g *Group) Events(ctx context.Context) ([]corev1.Event, error) {
	var events corev1.EventList
	err := g.Cluster.Management.Client.List(ctx, &events, client.InNamespace(g.ID.Namespace),
		client.MatchingFields{"involvedObject.name": g.ID.Name, "source": wellknown.FieldManager})
	return events.Items, err
}
