package nodegroup

import (
	"context"
	"time"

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

// choreRetry is how long housekeeping rests after admission has refused or undone it.
const choreRetry = 10 * time.Minute

// keepHouse makes the writes that no transaction waits for. A failure must not
// cost the group its timers, so it is left for the next event to try again.
func (g *group) keepHouse(ctx context.Context, f machineapi.Family, view txn.View) {
	e := g.engine
	if view.Group.Paused != "" || view.Group.Unusable != "" || e.config.ReadOnly || g.now().Before(g.choresAfter) || !f.Untidy() && g.lesson(f, view) == "" {
		return
	}
	stripped := false
	err := e.onConflict(ctx, func() error {
		live, err := e.api.Read(ctx, g.id, known{e.caches})
		if err != nil {
			return err
		}
		e.remember(live.Family)
		if view, _ = g.view(live.Family, e.nodes, fresh); view.Group.Paused != "" {
			return nil
		}
		tidied, err := live.Tidy(ctx)
		for _, set := range tidied {
			e.sets.refresh(set)
		}
		if record := g.lesson(live.Family, view); err == nil && record != "" {
			var written *machineapi.Scalable
			if written, err = live.Remember(ctx, record); err == nil {
				e.storeOf(g.id.Kind).refresh(written)
				live.Group = written
				stripped = g.lesson(live.Family, view) == record
			}
		}
		return err
	})
	if refusal(err) || stripped {
		g.choresAfter = g.now().Add(choreRetry)
	}
	if refusal(err) {
		g.reportRefusal(f.Group, err, txn.Failure{})
	}
}
