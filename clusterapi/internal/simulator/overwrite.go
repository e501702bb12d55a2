package simulator

import (
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// afterOurWrite may have the group's owner overwrite it at the worst of times, before the platform has acted on our write.
func (w *World) afterOurWrite(g *Group) {
	switch {
	case w.Injects(ManifestReplaced, 10):
		w.After(w.Between(0, 300*time.Millisecond), func() { w.replaceManifest(g) })
	case w.Injects(BackupRestored, 5):
		w.After(w.Between(0, 300*time.Millisecond), func() { w.restoreBackup(g) })
	}
}

// replaceManifest is "kubectl replace" with the owner's own file, which has none of our annotations. Most leave the count as it is.
func (w *World) replaceManifest(g *Group) {
	replicas := g.object().replicas
	if w.Chance(20) {
		replicas = g.manifest.replicas
	}
	w.overwrite(g, "kubectl-replace", g.manifest, replicas)
}

// restoreBackup puts back any earlier version of the group, with the ledger that it had then.
func (w *World) restoreBackup(g *Group) {
	versions := slices.DeleteFunc(slices.Clone(w.history[g.kind]), func(o *Object) bool { return o.Name != g.ID.Name })
	backup := versions[w.IntN(len(versions))]
	w.overwrite(g, "velero", backup, backup.replicas)
}

func (w *World) overwrite(g *Group, manager string, from *Object, replicas int32) {
	old := g.object()
	const key = wellknown.LedgerAnnotation
	resized := replicas != old.replicas || w.platform.rancher && replicas != g.quantity.count
	w.setQuantity(g, replicas)
	o := w.change(old, func(o *Object) {
		o.annotations = from.annotations
		w.noteLedger(old, o, manager)
		if replicas != o.replicas {
			o.replicas, o.manager = replicas, manager
		}
	})
	if w.tracing {
		w.Say("%s writes %s", manager, describe(old, o))
	}
	if o.annotations[key] != old.annotations[key] || o.ledger.Replicas != old.ledger.Replicas || resized {
		g.overruled(replicas, old.replicas-replicas)
		g.forgetPayments()
	}
}
