package engine

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// template returns the group's next Node, and whether every source has been heard from.
func (e *Engine) template(s *platform.Scalable) (t platform.Template, settled bool) {
	infra, settled := e.infraTemplates.get(s.Namespace, s.InfraTemplate)
	return s.Template(infra, e.config.DefaultArch), settled
}

// lesson returns the record to store of a group's Nodes, or "". It learns only
// from a group at rest, whose Nodes are then all of the present template.
func (g *group) lesson(f platform.GroupObjects, view planner.View) string {
	e, state := g.engine, view.Group
	if !e.config.Learn || !e.config.scales(f.Group) || view.Ledger.Busy() || state.Rollout.Holds() || state.Lagging.Holds() || state.Misconfigured.Holds() {
		return ""
	}
	now := e.host.Now()
	return f.WithInstances().Learn(func(m *platform.Machine) (platform.Sample, bool) {
		if n := nodeOf(e.nodes, m); n != nil && n.ready && !m.State.Deleting() {
			return platform.Sample{NodeTraits: n.public.NodeTraits, Name: n.Name, Created: n.public.Created, Settled: now.Sub(n.public.Created) > LabelTime}, true
		}
		return platform.Sample{}, false
	})
}

// LabelTime is how long a new Node may wait for the labels that agents such as Node Feature Discovery add.
// It is under the 10 minutes after which cluster-autoscaler removes a Node that was bought for a label which it never got.
const LabelTime = 8 * time.Minute

// learnedTaintNotes tells, of an empty group, each undeclared taint that keeps pods from waking it.
func (e *Engine) learnedTaintNotes(s *platform.Scalable) (notes []txn.Note) {
	if s.Replicas > 0 || !e.config.Learn || !e.config.scales(s) {
		return nil
	}
	template, _ := e.template(s)
	for _, t := range template.ObservedTaints {
		if t.Effect != corev1.TaintEffectPreferNoSchedule {
			notes = append(notes, txn.Note{Reason: txn.TaintLearned, Message: "the group's Nodes had the taint " + t.ToString() + ", so only pods that tolerate it get a new one; " +
				"declare the taint, or remove the annotation " + wellknown.LearnedAnnotation + " if new Nodes will not have it"})
		}
	}
	return notes
}
