package platform

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// labelBudget bounds the bytes that labels take up in the record. It holds about 200, with keys as long as those of Node Feature Discovery.
	labelBudget = 24 << 10
	// labelOverhead is the most that a label takes up beside its key.
	labelOverhead = 70
)

// alike stands for several Nodes that have the same labels.
type alike struct {
	own, given map[string]string
	ids        []string
	// settled is set if one of them expects no more labels.
	settled bool
}

func (a *alike) lacks(key string) bool {
	_, own := a.own[key]
	_, given := a.given[key]
	return !own && !given
}

func groupAlike(samples []Sample) (groups []*alike) {
	byLabels := map[[2]labelSet]*alike{}
	for _, s := range samples {
		labels := [2]labelSet{s.labels, s.givenLabels}
		a := byLabels[labels]
		if a == nil {
			a = &alike{own: maps.Collect(s.labels.all), given: maps.Collect(s.givenLabels.all)}
			byLabels[labels], groups = a, append(groups, a)
		}
		a.ids, a.settled = append(a.ids, digest(s.Name+s.Created.UTC().String())), a.settled || s.Settled
	}
	return groups
}

// addLabels keeps the labels that all of the Nodes have, with one value. A label that has ever
// had two values, or has come off the witness, is given up for good, so the writes come to an end.
//
// The labels of the Machine template are given up too: the owner can take those off without a new Node.
func (l *learned) addLabels(samples []Sample, fromTemplate []string) {
	l.Labels, l.Lacking = orEmpty(l.Labels), orEmpty(l.Lacking)
	nodes := groupAlike(samples)
	values, mixed := maps.Clone(l.Labels), map[string]bool{}
	for _, a := range nodes {
		for key, value := range a.own {
			if known, ok := values[key]; ok && known != value || slices.Contains(fromTemplate, key) {
				mixed[key] = true
			}
			values[key] = value
		}
	}
	room, added := labelBudget-l.labelBytes(), false
	for _, key := range slices.SortedFunc(maps.Keys(values), byImportance) {
		_, known := l.Labels[key]
		_, awaited := l.Lacking[key]
		switch {
		case slices.Contains(l.Mixed, key):
			continue
		case known, awaited:
		// The last tenth of the room is kept for the labels of a CSI driver that is installed later.
		case room < len(key)+labelOverhead, room < labelBudget/10 && !isPlacement(key):
			continue
		default:
			room -= len(key) + labelOverhead
		}
		// A label that appears on a group's only Node, long after that has started, was most likely meant for that Node.
		lone := len(samples) == 1 && samples[0].Settled && l.Witness != "" && !isPlacement(key) && !awaited
		switch without := lacking(nodes, key); {
		case mixed[key] || known && slices.ContainsFunc(without, func(a *alike) bool { return slices.Contains(a.ids, l.Witness) }):
			delete(l.Labels, key)
			delete(l.Lacking, key)
			l.Mixed = append(l.Mixed, key)
		case known:
			// A young Node may only be waiting for it.
			if i := slices.IndexFunc(without, func(a *alike) bool { return a.settled }); i >= 0 {
				delete(l.Labels, key)
				l.Lacking[key] = without[i].ids[0]
			}
		case !lone && l.isOnAll(key, nodes):
			l.Labels[key], added = values[key], true
		}
	}
	slices.Sort(l.Mixed)
	if added || l.Witness == "" {
		l.chooseWitness(nodes)
	}
}

// lacking returns the Nodes that are without a label. One that is without a label for its place does not count: its CSI driver is not up.
func lacking(nodes []*alike, key string) []*alike {
	return slices.DeleteFunc(slices.Clone(nodes), func(a *alike) bool { return isPlacement(key) || !a.lacks(key) })
}

// isOnAll reports whether a new label is on every Node. If not, it notes one Node that lacks it, and waits for that one.
//
// Say that an ingress label is on Node a alone, and that b and c are then scaled down. Every Node now has the
// label, and yet the next will not. A label that an agent is rolling out differs in that b gets it in the end.
func (l *learned) isOnAll(key string, nodes []*alike) bool {
	if id, awaited := l.Lacking[key]; awaited && !slices.ContainsFunc(nodes, func(a *alike) bool { return !a.lacks(key) && slices.Contains(a.ids, id) }) {
		return false
	}
	if without := lacking(nodes, key); len(without) > 0 {
		l.Lacking[key] = without[0].ids[0]
		return false
	}
	delete(l.Lacking, key)
	return true
}

func (l *learned) chooseWitness(nodes []*alike) {
	const nobody = "none"
	l.Witness = nobody
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(l.Labels)), isPlacement)
	if i := slices.IndexFunc(nodes, func(a *alike) bool { return !slices.ContainsFunc(keys, a.lacks) }); i >= 0 {
		l.Witness = nodes[i].ids[0]
	}
}

func (l *learned) labelBytes() (total int) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(l.Labels)), slices.Collect(maps.Keys(l.Lacking)), l.Mixed) {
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
