package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// controller is the platform's MachineSet controller. MachineSets and Machines reach it on separate watches.
type controller struct {
	cache   [kinds]objects
	watches [kinds]*watch
	// busy is set from when a pass is due until it is over. awaited is the last version that it wrote.
	busy, again bool
	awaited     int
}

func (w *World) startController() {
	c := &w.controller
	for _, k := range []kind{sets, machines} {
		c.watches[k] = w.watch(&watch{
			kind: k,
			event: func(o *Object) {
				c.cache[k].put(o)
				w.echo(o)
				w.wakeController()
			},
			relist: func(list objects) {
				c.cache[k] = slices.Clone(list)
				for _, o := range list {
					w.echo(o)
				}
				w.wakeController()
			},
		})
	}
}

// echo copies our mark to the Node, once the cache has it.
func (w *World) echo(m *Object) {
	if m.kind != machines || !w.platform.echoes || m.linked == 0 {
		return
	}
	mark := m.annotations[machineapi.MarkAnnotation]
	if n := w.objects[nodes].get(m.instance.node); n != nil && n.annotations[machineapi.MarkAnnotation] != mark {
		w.change(n, func(n *Object) { n.annotations = with(n.annotations, machineapi.MarkAnnotation, mark) })
	}
}

func (w *World) wakeController() {
	c := &w.controller
	if c.again = c.busy; c.busy {
		return
	}
	c.busy = true
	w.After(w.Between(time.Millisecond, 100*time.Millisecond), func() {
		// Every platform's controller waits for its cache to show its own writes.
		var took time.Duration
		if history := w.history[machines]; c.watches[machines].current() || history[c.watches[machines].cursor].version > c.awaited {
			for _, set := range c.cache[sets] {
				took = max(took, w.syncSet(set))
			}
		}
		w.After(took, func() {
			if c.busy = false; c.again {
				w.wakeController()
			}
		})
	})
}

// syncSet is one pass over a MachineSet. It returns how long the pass goes on making Machines.
func (w *World) syncSet(set *Object) (took time.Duration) {
	c, g := &w.controller, set.Group
	var counted objects
	for _, m := range c.cache[machines] {
		if m.ownerUID == set.uid && (!m.deleting() || w.platform.countsDeleting) {
			counted = append(counted, m)
		}
	}
	surplus := len(counted) - int(set.replicas)
	for i := surplus; i < 0 && g.cloud != refusal; i++ {
		took += w.Between(time.Millisecond, time.Second)
		w.After(took, func() {
			if w.exists(set) {
				c.awaited = w.createMachine(set).version
			}
		})
	}
	if surplus > 0 {
		for _, m := range w.rank(counted)[:surplus] {
			if live := w.objects[machines].get(m.Name); live != nil && live.uid == m.uid && !live.deleting() {
				w.deletedAsSurplus(set, live)
				w.deleteMachine(live)
				c.awaited = w.version
			}
		}
	}
	w.After(took, func() {
		if live := w.objects[sets].get(set.Name); w.exists(set) && live.observed < set.generation {
			w.change(live, func(o *Object) { o.observed = set.generation })
		}
	})
	if surplus <= 0 && c.watches[sets].current() && c.watches[machines].current() && set.replicas == g.object().replicas && !g.rolling() {
		g.calm()
	}
	return took
}

func (w *World) exists(o *Object) bool {
	live := w.objects[o.kind].get(o.Name)
	return live != nil && live.uid == o.uid
}

// rank puts first the Machines that the platform deletes first.
func (w *World) rank(list objects) objects {
	if w.platform.countsDeleting {
		slices.SortFunc(list, func(a, b *Object) int { return cmp.Compare(a.Name, b.Name) })
	} else {
		w.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	score := func(m *Object) float64 {
		age := (w.now - m.created).Hours() / 1000
		return w.platform.score(m, w.marked(m), w.order, [...]float64{random: 20, oldest: age, newest: 30 - age}[w.order])
	}
	slices.SortStableFunc(list, func(a, b *Object) int { return cmp.Compare(score(b), score(a)) })
	return list
}

func (w *World) wakeDeployment(g *Group) {
	if g.kind == deployments && !g.syncing {
		g.syncing = true
		w.After(w.Between(time.Millisecond, 300*time.Millisecond), func() {
			g.syncing = false
			w.syncDeployment(g)
		})
	}
}

// syncDeployment is one pass of a rolling update with a surge of 1. It never looks at marks.
func (w *World) syncDeployment(g *Group) {
	d, all := g.object(), g.sets()
	if len(all) == 0 || all[len(all)-1].template != d.template {
		all = append(all, w.create(&Object{
			kind: sets, Name: d.Name + "-" + strconv.Itoa(d.template), Group: g, Labels: d.Labels, owner: d.Name, ownerUID: d.uid, template: d.template,
			annotations: map[string]string{w.platform.revisionKey: strconv.Itoa(d.template)},
		}))
	}
	current, old := all[len(all)-1], all[:len(all)-1]
	scale := func(set *Object, replicas int32) {
		if replicas != set.replicas {
			w.change(set, func(o *Object) { o.replicas = replicas })
		}
	}
	var total, available int32
	for _, set := range all {
		total, available = total+set.replicas, available+min(set.replicas, g.available(set))
	}
	wanted := min(d.replicas, current.replicas+max(0, d.replicas+1-total))
	scale(current, wanted)
	spare, unavailable := available-d.replicas, total-d.replicas-(current.replicas-g.available(current))
	for _, set := range old {
		broken := max(0, min(unavailable, set.replicas-g.available(set)))
		working := max(0, min(spare, set.replicas-broken))
		unavailable, spare = unavailable-broken, spare-working
		scale(set, set.replicas-broken-working)
	}
	if d.observed < d.generation {
		w.change(d, func(o *Object) { o.observed = o.generation })
	}
}
