package nodegroup

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// template returns the group's next Node, and whether every source has been heard from.
func (e *Engine) template(s *machineapi.Scalable) (t machineapi.Template, settled bool) {
	infra, settled := e.infraTemplates.get(s.Namespace, s.InfraTemplate)
	return s.Template(infra, e.config.DefaultArch), settled
}

// lesson returns the record to store of a group's Nodes, or "". It learns only
// from a group at rest, whose Nodes are then all of the present template.
func (g *group) lesson(f machineapi.Family, view txn.View) string {
	e, state := g.engine, view.Group
	if !e.config.Learn || !e.config.scales(f.Group) || view.Ledger.Busy() || state.Rollout != "" || state.Lagging != "" || state.Misconfigured != "" {
		return ""
	}
	now := e.host.Now()
	return f.WithInstances().Learn(func(m *machineapi.Machine) (machineapi.Sample, bool) {
		if n := nodeOf(e.nodes, m); n != nil && n.ready && !m.State.Deleting() {
			return machineapi.Sample{Lesson: n.public.Lesson, Name: n.Name, Created: n.public.Created, Settled: now.Sub(n.public.Created) > LabelTime}, true
		}
		return machineapi.Sample{}, false
	})
}

// LabelTime is how long a new Node may wait for the labels that agents such as Node Feature Discovery add.
// It is under the 10 minutes after which cluster-autoscaler removes a Node that was bought for a label which it never got.
const LabelTime = 8 * time.Minute

// taintLearned is the reason of an Event.
const taintLearned txn.Reason = "TaintLearned"

// learnedTaintNotes tells, of an empty group, each undeclared taint that keeps pods from waking it.
func (e *Engine) learnedTaintNotes(s *machineapi.Scalable) (notes []txn.Note) {
	if s.Replicas > 0 || !e.config.Learn || !e.config.scales(s) {
		return nil
	}
	template, _ := e.template(s)
	for _, t := range template.ObservedTaints {
		if t.Effect != corev1.TaintEffectPreferNoSchedule {
			notes = append(notes, txn.Note{Reason: taintLearned, Message: "the group's Nodes had the taint " + t.ToString() + ", so only pods that tolerate it get a new one; " +
				"declare the taint, or remove the annotation " + machineapi.LearnedAnnotation + " if new Nodes will not have it"})
		}
	}
	return notes
}
