package nodegroup

import (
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
	return f.WithInstances().Learn(func(m *machineapi.Machine) (machineapi.Lesson, bool) {
		if n := nodeOf(e.nodes, m); n != nil && n.ready && !m.State.Deleting() {
			return n.lesson, true
		}
		return machineapi.Lesson{}, false
	})
}
