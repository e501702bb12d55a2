package simulator

import (
	"slices"
	"strconv"
	"time"
)

func (w *World) wakeDeployment(g *Group) {
	if g.kind == deployments && !g.syncing {
		g.syncing = true
		w.After(w.Between(time.Millisecond, 300*time.Millisecond), func() {
			g.syncing = false
			w.syncDeployment(g)
		})
	}
}

// syncDeployment is one pass of the MachineDeployment controller. It never looks at marks.
func (w *World) syncDeployment(g *Group) {
	d, current, old := g.object(), w.currentSet(g), g.sets()
	old = slices.DeleteFunc(old, func(set *Object) bool { return set.uid == current.uid })
	if g.onDelete {
		w.replaceOnDelete(d, current, old)
	} else {
		w.rollingUpdate(d, current, old)
	}
	var counted, working int32
	for _, set := range g.sets() {
		counted, working = counted+set.counted, working+set.working
	}
	if d.observed < d.generation || d.counted != counted || d.working != working {
		w.change(d, func(o *Object) { o.observed, o.counted, o.working = o.generation, counted, working })
	}
}

// currentSet makes the MachineSet of the group's template, or gives the newest revision to one from before.
func (w *World) currentSet(g *Group) *Object {
	d, all := g.object(), g.sets()
	revision := map[string]string{w.platform.revisionKey: strconv.Itoa(g.rollouts + 1)}
	i := slices.IndexFunc(all, func(set *Object) bool { return set.template == d.template })
	switch {
	case i < 0:
		return w.create(&Object{
			kind: sets, Name: d.Name + "-" + strconv.Itoa(d.template), Group: g, Labels: d.Labels, owner: d.Name, ownerUID: d.uid, template: d.template, annotations: revision,
		})
	case all[i].annotations[w.platform.revisionKey] != revision[w.platform.revisionKey]:
		return w.change(all[i], func(o *Object) { o.annotations = revision })
	}
	return all[i]
}

func (w *World) scale(set *Object, replicas int32) {
	if replicas != set.replicas {
		w.Say("the platform scales %s from %d to %d", set.Name, set.replicas, replicas)
		w.change(set, func(o *Object) { o.replicas = replicas })
	}
}

// rollingUpdate has a surge of 1, and keeps as many Machines available as there are replicas.
func (w *World) rollingUpdate(d, current *Object, old []*Object) {
	g := d.Group
	total, available := current.replicas, min(current.replicas, g.available(current))
	for _, set := range old {
		total, available = total+set.replicas, available+min(set.replicas, g.available(set))
	}
	w.scale(current, min(d.replicas, current.replicas+max(0, d.replicas+1-total)))
	spare, unavailable := available-d.replicas, total-d.replicas-(current.replicas-g.available(current))
	for _, set := range old {
		broken := max(0, min(unavailable, set.replicas-g.available(set)))
		working := max(0, min(spare, set.replicas-broken))
		unavailable, spare = unavailable-broken, spare-working
		g.retiring[set.Name] += broken + working
		w.scale(set, set.replicas-broken-working)
	}
}

// replaceOnDelete moves a replica to the current set once its Machine is gone, and takes a decrement from the oldest set.
func (w *World) replaceOnDelete(d, current *Object, old []*Object) {
	total := current.replicas
	for _, set := range old {
		total += min(set.replicas, set.counted)
	}
	wanted := min(d.replicas, current.replicas+max(0, d.replicas-total))
	surplus := total + wanted - current.replicas - d.replicas
	w.scale(current, wanted)
	for _, set := range old {
		has := min(set.replicas, set.counted)
		// If the status has yet to count a new Machine, the rollout itself takes that one away.
		var live int32
		for _, m := range d.Group.Machines() {
			if m.ownerUID == set.uid && !m.deleting() {
				live++
			}
		}
		d.Group.retiring[set.Name] += max(0, min(set.replicas, live)-has)
		cut := max(0, min(has, surplus))
		surplus -= cut
		w.scale(set, has-cut)
	}
}
