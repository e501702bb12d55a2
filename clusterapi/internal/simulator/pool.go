package simulator

import (
	"slices"
	"time"
)

func (w *World) wakePool(g *Group) {
	if !g.publishing {
		g.publishing = true
		w.After(w.Between(time.Millisecond, 500*time.Millisecond), func() {
			g.publishing = false
			w.publish(g)
		})
	}
}

// publish is one pass of the MachinePool controller. It copies the provider's list of instances only while that provider reports the pool as ready.
func (w *World) publish(g *Group) {
	var listed []string
	notReady := false
	for _, m := range g.Machines() {
		if m.launched && !m.deleting() {
			listed = append(listed, m.ProviderID())
		}
		notReady = notReady || g.strict && m.fault != none && !m.deleting()
	}
	o := g.object()
	if notReady {
		listed = o.listed
	}
	if notReady != o.notReady || !slices.Equal(listed, o.listed) {
		w.Say("%s lists %v; not ready: %t", o.Name, listed, notReady)
		w.change(o, func(o *Object) { o.listed, o.notReady = listed, notReady })
	}
}

// heal is a pool's provider replacing the instances that have failed, which it does once its cloud is well.
func (w *World) heal(g *Group) {
	for _, m := range g.Machines() {
		if g.pool && g.cloud == none && m.errored() {
			g.disturb()
			w.deleteMachine(m)
		}
	}
}
