package reconciler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/nodeclaim"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

var (
	takeOverClaim  = cause.Define("take on NodeClaim %s")
	releaseMachine = cause.Define("give back Machine %s/%s")
)

// MachineWriter is the part of the engine that labels and removes Machines.
type MachineWriter interface {
	Adopt(ctx context.Context, id machineapi.ID, claim string, machine engine.Machine) error
	Shrink(ctx context.Context, id machineapi.ID, victims ...planner.Victim) error
}

// Migration deals with what karpenter-provider-cluster-api has left behind.
type Migration struct {
	Engine   MachineWriter
	Workload *workload.Client
	Catalog  *catalog.Catalog
}

// needsTakeOver reports whether a launched claim, or its Machine, lacks what our own launch would have written on it.
func needsTakeOver(machine claimedMachine) bool {
	return !machine.Leaving && (machine.Claim == "" || machine.claim.Annotations[nodeclaim.MachineAnnotation] == "")
}

func (m Migration) takeOverTask(g catalog.Group, machine claimedMachine) task {
	return task{
		action: takeOverClaim.With(machine.claim.Name),
		run: func(ctx context.Context) error {
			return m.takeOver(ctx, m.Catalog.ForClaim(ctx, machine.claim, g.Group), machine)
		},
	}
}

// takeOver makes a claim that the other provider has launched look like one of ours, with its Machine and its Node.
func (m Migration) takeOver(ctx context.Context, g catalog.Group, machine claimedMachine) error {
	if machine.Claim == "" {
		if err := m.Engine.Adopt(ctx, g.ID, string(machine.claim.UID), machine.Machine); err != nil {
			return err
		}
	}
	// That provider leaves out labels that consolidation needs. Those that are there stay as they are.
	needed := m.Catalog.LabelsFor(ctx, machine.claim, g, machine.Machine)
	if machine.Node != nil {
		if err := m.addNodeLabels(ctx, machine.Node.Name, needed); err != nil {
			return err
		}
	}
	claim := machine.claim.DeepCopy()
	claim.Labels = labels.Merge(needed, claim.Labels)
	claim.Annotations = labels.Merge(claim.Annotations, map[string]string{
		nodeclaim.GroupAnnotation:   g.ID.String(),
		nodeclaim.MachineAnnotation: nodeclaim.MachineKey(g.ID, machine.Name),
	})
	delete(claim.Annotations, nodeclaim.LegacyMachineAnnotation)
	return m.Workload.Patch(ctx, machine.claim, claim)
}

func (m Migration) addNodeLabels(ctx context.Context, name string, needed map[string]string) error {
	var node corev1.Node
	if err := m.Workload.Cache.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return fmt.Errorf("reading Node %s: %w", name, err)
	}
	labelled := node.DeepCopy()
	labelled.Labels = labels.Merge(needed, node.Labels)
	if err := m.Workload.Patch(ctx, &node, labelled); err != nil {
		return fmt.Errorf("labelling Node %s: %w", node.Name, err)
	}
	return nil
}

func (m Migration) releaseTask(group machineapi.ID, machine string) task {
	return task{
		action: releaseMachine.With(group.Namespace, machine),
		run:    func(ctx context.Context) error { return m.release(ctx, group, machine) },
	}
}

// release gives back a Machine that the other provider has claimed and then lost, if it is still no Node.
// Our cache may lack the claim that names the Machine, so it asks the API server first.
func (m Migration) release(ctx context.Context, group machineapi.ID, machine string) error {
	var claims karpv1.NodeClaimList
	if err := m.Workload.Live.List(ctx, &claims); err != nil {
		return fmt.Errorf("listing NodeClaims: %w", err)
	}
	for i := range claims.Items {
		if namespace, name := nodeclaim.MachineName(&claims.Items[i]); namespace == group.Namespace && name == machine {
			return nil
		}
	}
	return m.Engine.Shrink(ctx, group, planner.Victim{Name: machine, Unjoined: true})
}
