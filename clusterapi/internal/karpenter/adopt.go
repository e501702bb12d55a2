package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// user is a pool that could have nodes of a group, and the group as its class presents it.
type user struct {
	pool  *karpv1.NodePool
	offer offer
}

// adopt makes a claim for a Machine that has a Node and no claim, in one of the pools that could use its group.
func (s *survey) adopt(ctx context.Context, o offer, m engine.Machine, users []user) {
	if node := s.inService(ctx, m, s.host.Now()); node != nil {
		if users = hosts(users, node); len(users) == 0 {
			if s.unfit[m.UID] = true; !s.misfits[m.UID] {
				s.engine.ReportProblem(o.ID, "Node "+node.Name+" is in service and is not adopted, since each NodePool that uses the group would change one of its labels; let a NodePool allow the Node's labels")
			}
			return
		}
	}
	claim := claimFor(heir(users, s.held[o.ID]), m.Name)
	s.add(func(ctx context.Context) error { return s.writer.create(ctx, claim) }, "adopt Machine %s/%s", o.ID.Namespace, m.Name)
}

// heir picks the pool for a Machine that no claim asked for. It is most likely in the
// place of one that is going, and otherwise like the rest of its group.
func heir(users []user, siblings []held) user {
	going, staying := map[string]int{}, map[string]int{}
	for _, h := range siblings {
		pool := h.claim.Labels[karpv1.NodePoolLabelKey]
		if staying[pool]++; h.Leaving || h.Outdated {
			going[pool]++
		}
	}
	return slices.MaxFunc(users, func(a, b user) int {
		x, y := a.pool, b.pool
		return cmp.Or(going[x.Name]-going[y.Name], staying[x.Name]-staying[y.Name],
			cmp.Compare(ptr.Deref(x.Spec.Weight, 0), ptr.Deref(y.Spec.Weight, 0)), cmp.Compare(y.Name, x.Name))
	})
}

// claimFor makes the claim that the core would have made for a Machine. Its name comes from the Machine's, so it is made once.
func claimFor(u user, machine string) *karpv1.NodeClaim {
	template := provisioning.NewNodeClaimTemplate(u.pool.DeepCopy())
	template.IsStaticNodeClaim = true // It then needs no list of instance types.
	for key, value := range u.offer.labels {
		if template.Requirements.Has(key) {
			template.Requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, value))
		}
	}
	claim, id := template.ToNodeClaim(), u.offer.ID
	for i := range claim.Spec.Requirements {
		claim.Spec.Requirements[i].MinValues = nil // There is no choice left to keep wide.
	}
	claim.GenerateName, claim.Name = "", fmt.Sprintf("%.50s-%s", u.pool.Name, shortHash(id.Namespace+"/"+machine))
	maps.Copy(claim.Annotations, map[string]string{groupAnnotation: id.String(), revisionAnnotation: u.offer.Revision, adoptAnnotation: id.Namespace + "/" + machine})
	return claim
}

// takeOn makes ours a claim that karpenter-provider-cluster-api has launched.
func (p *provider) takeOn(ctx context.Context, o offer, h held) error {
	if h.Claim == "" {
		if err := p.engine.Adopt(ctx, o.ID, string(h.claim.UID), h.Machine); err != nil {
			return err
		}
	}
	// That provider leaves out labels that consolidation needs. Those that are there stay.
	labels := p.labelsFor(ctx, h.claim, o, h.Machine)
	if h.Node != nil {
		var node corev1.Node
		if err := p.cached.Get(ctx, client.ObjectKey{Name: h.Node.Name}, &node); err != nil {
			return fmt.Errorf("reading Node %s: %w", h.Node.Name, err)
		}
		labelled := node.DeepCopy()
		labelled.Labels = merged(labels, node.Labels)
		if err := p.patch(ctx, &node, labelled, false); err != nil {
			return fmt.Errorf("labelling Node %s: %w", node.Name, err)
		}
	}
	claim := h.claim.DeepCopy()
	claim.Labels = merged(labels, claim.Labels)
	claim.Annotations = merged(claim.Annotations, map[string]string{groupAnnotation: o.ID.String(), machineAnnotation: o.ID.Namespace + "/" + h.Name})
	delete(claim.Annotations, legacyAnnotation)
	return p.patch(ctx, h.claim, claim, false)
}

// giveBack returns a Machine that karpenter-provider-cluster-api has claimed and then lost, if it is still no Node.
func (p *provider) giveBack(ctx context.Context, id machineapi.ID, machine string) error {
	var claims karpv1.NodeClaimList
	if err := p.live.List(ctx, &claims); err != nil {
		return fmt.Errorf("listing NodeClaims: %w", err)
	}
	for i := range claims.Items {
		if namespace, name := machineOf(&claims.Items[i]); namespace == id.Namespace && name == machine {
			return nil
		}
	}
	return p.engine.Shrink(ctx, id, planner.Victim{Name: machine, Unjoined: true})
}
