package nodetemplate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/util/labelset"
)

const (
	// labelBudget bounds the bytes that labels take up in the record. It holds about 200, with keys as long as those of Node Feature Discovery.
	labelBudget = 24 << 10
	// labelOverhead is the most that a label takes up beside its key.
	labelOverhead = 70
)

// lookalikes are the Nodes that have one set of labels.
type lookalikes struct {
	// own and added are as in [NodeTraits].
	own, added map[string]string
	ids        []string
	// settled is set if one of them expects no more labels.
	settled bool
}

func (a *lookalikes) lacks(key string) bool {
	_, own := a.own[key]
	_, added := a.added[key]
	return !own && !added
}

func groupByLabels(samples []Sample) (groups []*lookalikes) {
	byLabels := map[[2]labelset.Set]*lookalikes{}
	for _, s := range samples {
		labels := [2]labelset.Set{s.labels, s.addedLabels}
		a := byLabels[labels]
		if a == nil {
			a = &lookalikes{own: maps.Collect(s.labels.All), added: maps.Collect(s.addedLabels.All)}
			byLabels[labels] = a
			groups = append(groups, a)
		}
		a.ids = append(a.ids, digest(s.Name+s.Created.UTC().String()))
		a.settled = a.settled || s.Settled
	}
	return groups
}

// addLabels keeps the labels that all of the Nodes have, with one value. A label that has ever had two
// values, or has come off the Node that [record.Witness] names, is given up for good, so the writes come to an end.
//
// The labels of the Machine template are given up too: the owner can take those off without a new Node.
func (r *record) addLabels(samples []Sample, fromTemplate []string) {
	if r.Labels == nil {
		r.Labels = map[string]string{}
	}
	if r.Lacking == nil {
		r.Lacking = map[string]string{}
	}
	nodes := groupByLabels(samples)
	values, mixed := r.labelValues(nodes, fromTemplate)
	// A label that appears on a group's only Node, long after that has started, was most likely meant for that Node.
	onlyOldNode := len(samples) == 1 && samples[0].Settled && r.Witness != ""
	room := labelBudget - r.labelBytes()
	learnedAny := false
	for _, key := range slices.SortedFunc(maps.Keys(values), byImportance) {
		if slices.Contains(r.Mixed, key) {
			continue
		}
		_, known := r.Labels[key]
		_, awaited := r.Lacking[key]
		if !known && !awaited {
			if !labelFits(key, room) {
				continue
			}
			room -= len(key) + labelOverhead
		}
		without := lacking(nodes, key)
		cameOffWitness := known && slices.ContainsFunc(without, func(a *lookalikes) bool { return slices.Contains(a.ids, r.Witness) })
		switch {
		case mixed[key] || cameOffWitness:
			delete(r.Labels, key)
			delete(r.Lacking, key)
			r.Mixed = append(r.Mixed, key)
		case known:
			// Only a settled Node counts against the label. A young Node may just be waiting for it.
			if i := slices.IndexFunc(without, func(a *lookalikes) bool { return a.settled }); i >= 0 {
				delete(r.Labels, key)
				r.Lacking[key] = without[i].ids[0]
			}
		case onlyOldNode && !isPlacement(key) && !awaited:
			// It says nothing of the next Node.
		case r.isOnAll(key, nodes):
			r.Labels[key] = values[key]
			learnedAny = true
		}
	}
	slices.Sort(r.Mixed)
	if learnedAny || r.Witness == "" {
		r.chooseWitness(nodes)
	}
}

// labelValues returns the labels of the record and of the Nodes together, and the keys of those that must be given up.
func (r *record) labelValues(nodes []*lookalikes, fromTemplate []string) (values map[string]string, mixed map[string]bool) {
	values = maps.Clone(r.Labels)
	mixed = map[string]bool{}
	for _, a := range nodes {
		for key, value := range a.own {
			earlier, seen := values[key]
			if seen && earlier != value || slices.Contains(fromTemplate, key) {
				mixed[key] = true
			}
			values[key] = value
		}
	}
	return values, mixed
}

// labelFits reports whether a new label may take up some of the room that is left in the record.
// The last tenth of the room is kept for the labels of a CSI driver that is installed later.
func labelFits(key string, room int) bool {
	return room >= len(key)+labelOverhead && (room >= labelBudget/10 || isPlacement(key))
}

// lacking returns the Nodes that are without a label. One that is without a label for its place does not count: its CSI driver is not up.
func lacking(nodes []*lookalikes, key string) []*lookalikes {
	return slices.DeleteFunc(slices.Clone(nodes), func(a *lookalikes) bool { return isPlacement(key) || !a.lacks(key) })
}

// isOnAll reports whether a new label is on every Node. If not, it notes one Node that lacks it, and waits for that one.
//
// Say that an ingress label is on Node a alone, and that b and c are then scaled down. Every Node now has the
// label, and yet the next will not. A label that an agent is rolling out differs in that b gets it in the end.
func (r *record) isOnAll(key string, nodes []*lookalikes) bool {
	id, awaited := r.Lacking[key]
	if awaited && !slices.ContainsFunc(nodes, func(a *lookalikes) bool { return !a.lacks(key) && slices.Contains(a.ids, id) }) {
		return false
	}
	if without := lacking(nodes, key); len(without) > 0 {
		r.Lacking[key] = without[0].ids[0]
		return false
	}
	delete(r.Lacking, key)
	return true
}

func (r *record) chooseWitness(nodes []*lookalikes) {
	const nobody = "none"
	r.Witness = nobody
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(r.Labels)), isPlacement)
	if i := slices.IndexFunc(nodes, func(a *lookalikes) bool { return !slices.ContainsFunc(keys, a.lacks) }); i >= 0 {
		r.Witness = nodes[i].ids[0]
	}
}

func (r *record) labelBytes() (total int) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(r.Labels)), slices.Collect(maps.Keys(r.Lacking)), r.Mixed) {
		total += len(key) + labelOverhead
	}
	return total
}

// byImportance puts first the labels that pods are most likely to ask for, in case not all have room.
func byImportance(a, b string) int {
	rank := func(key string) int {
		switch {
		case isPlacement(key):
			return 0
		case strings.HasPrefix(key, "feature.node.kubernetes.io/"):
			return 2
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b))
}
