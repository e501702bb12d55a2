package nodetemplate

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Sample is a Ready Node of the group, as [Group.Learn] needs it.
type Sample struct {
	NodeTraits
	// Name and Created are the Node's.
	Name    string
	Created time.Time
	// Settled is set if the Node is so old that no more labels are to be expected.
	Settled bool
}

// Machines are the Machines of a group. They are given by functions, so that a call that learns nothing allocates nothing.
type Machines struct {
	Count int
	// Created returns when a Machine was created.
	Created func(i int) time.Time
	// Node returns false for a Machine with no Ready Node.
	Node func(i int) (Sample, bool)
	// Replaced is set if the platform is sure to replace them when the group's template changes.
	Replaced bool
	// Undated is set if they are the bare instances of a pool, which have no creation time.
	Undated bool
}

var hashSeed = maphash.MakeSeed()

// Learn returns the record to store after seeing the group's Nodes, or "" if the stored one needs no change.
func (g *Group) Learn(machines Machines) string {
	// Most calls see the same Nodes as the one before, and need not decode the record.
	var nodes uint64 = 1
	for i := range machines.Count {
		node, _ := machines.Node(i)
		nodes += maphash.Comparable(hashSeed, node)
	}
	if g.lastNodes.Load() == nodes {
		return ""
	}
	text := g.nextRecord(machines)
	if text == "" || text == g.recordText {
		g.lastNodes.Store(nodes)
		return ""
	}
	return text
}

// nextRecord returns the stored record with the Nodes folded in, or "" if that must not be stored.
func (g *Group) nextRecord(machines Machines) string {
	r, current := g.storedRecord()
	if r.Version > recordVersion {
		return ""
	}
	templateChanged := !current && r.Template != ""
	if templateChanged && machines.Undated {
		return "" // The instances of the old template cannot be told from those of the new.
	}
	if !current {
		r = record{Version: recordVersion, Source: g.fingerprint}
	}
	oldMachinesStay := templateChanged && !machines.Replaced
	if oldMachinesStay {
		r.After = machines.lastCreated()
	}
	r.followDeclaration(g.declared.capacity, machines)
	r.Template = g.strictFingerprint
	if samples := machines.samplesAfter(r.After); len(samples) > 0 {
		if r.Redeclared == nil {
			r.Declared = g.declared.capacity
		}
		r.addAmounts(samples)
		r.addTaints(samples, &g.declared)
		r.addLabels(samples, g.declared.templateLabels)
	}
	// A record with no Node in it is stored only for its After. So an empty MachineDeployment keeps
	// its old record, which serves again if the template is put back.
	if len(r.Allocatable) == 0 && !oldMachinesStay {
		return ""
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return ""
	}
	return string(encoded)
}

// followDeclaration keeps [record.Redeclared] up to date, and starts the record afresh once a newer Machine has a Node.
func (r *record) followDeclaration(declared corev1.ResourceList, machines Machines) {
	switch {
	case len(r.Allocatable) == 0 || maps.EqualFunc(r.Declared, declared, resource.Quantity.Equal):
		r.Redeclared = nil
	case machines.Undated && r.Redeclared == nil:
		r.Redeclared = new(time.Unix(1, 0).UTC()) // No undated instance counts as newer, so the pool has to be empty first.
	case r.Redeclared == nil || machines.Count == 0:
		r.Redeclared = new(machines.lastCreated())
	case len(machines.samplesAfter(*r.Redeclared)) > 0:
		*r = record{Version: recordVersion, Source: r.Source, After: *r.Redeclared}
	}
}

// samplesAfter returns the Ready Nodes of the Machines that were created after a time, or of all if that is zero.
func (ms Machines) samplesAfter(after time.Time) (samples []Sample) {
	for i := range ms.Count {
		node, ready := ms.Node(i)
		if ready && (after.IsZero() || ms.Created(i).After(after)) {
			samples = append(samples, node)
		}
	}
	return samples
}

func (ms Machines) lastCreated() (last time.Time) {
	for i := range ms.Count {
		if created := ms.Created(i); created.After(last) {
			last = created.UTC()
		}
	}
	return last
}
