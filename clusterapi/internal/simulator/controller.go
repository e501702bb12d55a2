package simulator

import (
	"cmp"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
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
				w.acknowledge(o)
				w.wakeController()
			},
			relist: func(list objects) {
				c.cache[k] = slices.Clone(list)
				for _, o := range list {
					w.acknowledge(o)
				}
				w.wakeController()
			},
		})
	}
}

// acknowledge reports a Machine's generation as observed, and copies our mark to its Node, once the cache has them.
func (w *World) acknowledge(m *Object) {
	if m.kind != machines || !w.platform.acksMarks {
		return
	}
	if live := w.objects[machines].get(m.Name); w.exists(m) && live.observed < m.generation {
		w.change(live, func(o *Object) { o.observed = m.generation })
	}
	if m.linked == 0 {
		return
	}
	mark := m.annotations[wellknown.MarkAnnotation]
	if n := w.objects[nodes].get(m.instance.node); n != nil && n.annotations[wellknown.MarkAnnotation] != mark {
		w.change(n, func(n *Object) { n.annotations = with(n.annotations, wellknown.MarkAnnotation, mark) })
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
	var count, working int32
	for _, m := range c.cache[machines] {
		if m.ownerUID == set.uid && (!m.deleting() || w.platform.countsDeleting && !g.pool) {
			if counted, count = append(counted, m), count+1; m.ready && !m.deleting() {
				working++
			}
		}
	}
	surplus := len(counted) - int(set.replicas)
	creates := g.cloud != refusal && (!g.onDelete || set.template == g.object().template)
	for i := surplus; i < 0 && creates; i++ {
		took += w.Between(time.Millisecond, time.Second)
		w.After(took, func() {
			if w.exists(set) {
				c.awaited = w.createMachine(set).version
			}
		})
	}
	if surplus > 0 {
		for _, m := range w.rank(counted)[:surplus] {
			switch live := w.objects[machines].get(m.Name); {
			case live == nil || live.uid != m.uid || live.deleting():
			case w.protects(live):
				w.Say("the admission policy refuses the deletion of %s", m.Name)
				w.After(time.Second, w.wakeController)
			default:
				w.deletedAsSurplus(set, live)
				w.deleteMachine(live)
				c.awaited = w.version
			}
		}
	}
	w.After(took, func() {
		if live := w.objects[sets].get(set.Name); w.exists(set) && (live.observed < set.generation || live.counted != count || live.working != working) {
			w.change(live, func(o *Object) { o.observed, o.counted, o.working = max(o.observed, set.generation), count, working })
		}
	})
	if surplus <= 0 && c.watches[sets].current() && c.watches[machines].current() && set.replicas == g.object().replicas && !g.rolling() {
		g.calm()
	}
	return took
}

// leavingLabel is what the chart's admission policy selects.
const leavingLabel = "scaletx.dev/leaving"

// protects is the chart's admission policy. It refuses the deletion of a healthy Machine while another of its MachineSet waits with our mark.
func (w *World) protects(m *Object) bool {
	return w.guarded && m.linked != 0 && !w.marked(m) && !m.errored() && slices.ContainsFunc(w.objects[machines], func(other *Object) bool {
		_, leaving := other.Labels[leavingLabel]
		return leaving && other.ownerUID == m.ownerUID && w.marked(other) && !other.deleting()
	})
}

func (w *World) exists(o *Object) bool {
	live := w.objects[o.kind].get(o.Name)
	return live != nil && live.uid == o.uid
}

// rank puts first the Machines that the platform deletes first.
func (w *World) rank(list objects) objects {
	if w.platform.countsDeleting && !list[0].Group.pool {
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
