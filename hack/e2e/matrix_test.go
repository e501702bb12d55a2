package e2e

import (
	"slices"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// mishap is what a cell does to its write.
type mishap string

const (
	refused   mishap = "refused"
	replyLost mishap = "reply-lost"
	killed    mishap = "killed"
)

// cell is one mishap at one write. The zero cell is the clean run.
type cell struct {
	write  string
	mishap mishap
}

func (c cell) String() string {
	if c == (cell{}) {
		return "clean"
	}
	return c.write + "," + string(c.mishap)
}

// operation is a row of the matrix.
type operation struct {
	// writes is what the clean run must record, in the words of [writeName].
	writes []string
	// merges names one of them that, when the process is slow, becomes part of the next.
	merges string
	// sample is the cell that runs outside a soak, if any does. Without one, the clean run is left to the soak too.
	sample cell
	// rancher runs it on one of Rancher's pools, with Rancher's role. Its clean run is then left to the soak.
	rancher bool
	// sets runs it in a cluster that has the CRD of NodeGroupSet.
	sets bool
	// separate gives it a workload cluster of its own, so that it sees no other test's pods.
	separate bool
	// Either run gets a cluster of its own for each cell, or inSequence prepares one for them all.
	run        func(*trial, *rig.Cluster)
	inSequence func(*testing.T) func(*trial)
}

var operations = map[string]operation{
	"scale-up": {
		run:    scaleUpTrial,
		writes: []string{"replicas=2,grow", "replicas=2"},
		sample: cell{"replicas=2,grow", replyLost},
	},
	"rollback": {
		run:    rollbackTrial,
		writes: []string{"replicas=2,grow", "replicas=2,grow,backoff", "mark", "replicas=2,owed,backoff", "replicas=1,lowered,backoff", "replicas=1,backoff"},
		merges: "replicas=2,owed,backoff",
		sample: cell{"mark", killed},
	},
	"scale-down": {
		run:    scaleDownTrial,
		writes: []string{"replicas=2,shrink", "mark", "replicas=1,lowered", "replicas=1"},
		sample: cell{"replicas=1,lowered", killed},
	},
	"rancher-scale-up": {
		run:     scaleUpTrial,
		rancher: true,
		writes:  []string{"announce,grow", "scale=2", "confirm,grow", "replicas=2,grow", "replicas=2"},
	},
	"rancher-rollback": {
		run:     rollbackTrial,
		rancher: true,
		writes: []string{
			"announce,grow", "scale=2", "confirm,grow", "replicas=2,grow", "replicas=2,grow,backoff", "mark", "replicas=2,owed,backoff",
			"announce,lowered,backoff", "scale=1", "confirm,lowered,backoff", "replicas=1,lowered,backoff", "replicas=1,backoff",
		},
		merges: "replicas=2,owed,backoff",
	},
	"rancher-scale-down": {
		run:     scaleDownTrial,
		rancher: true,
		writes:  []string{"replicas=2,shrink", "mark", "announce,lowered", "scale=1", "confirm,lowered", "replicas=1,lowered", "replicas=1"},
		sample:  cell{"scale=1", killed},
	},
	"all-or-nothing-commit": {
		run:    wholeCommitTrial,
		writes: []string{"replicas=3,whole", "hold-1", "hold-2", "replicas=3", "book-1", "book-2"},
	},
	"all-or-nothing-rollback": {
		run:    wholeRollbackTrial,
		writes: []string{"replicas=3,whole", "hold-1", "replicas=3,owed,backoff", "mark-1", "mark-2", "replicas=1,lowered,backoff", "replicas=1,backoff"},
		sample: cell{"replicas=3,owed,backoff", killed},
	},
	"return": {
		run: returnTrial,
		// A process that starts after the eviction takes any new pending pod for a replacement, and gives the move up if that stays pending.
		separate: true,
		writes: []string{
			"move,replicas=1", "preferred,replicas=1,grow", "preferred,replicas=1", "taint", "evict", "move,replicas=1,shrink", "mark",
			"move,replicas=0,lowered", "closing", "no-move,replicas=0",
		},
		sample: cell{"evict", killed},
	},
	"notice": {
		run:    noticeTrial,
		writes: []string{"replicas=2,backoff", "replicas=2,shrink,backoff", "mark", "replicas=1,lowered,backoff", "replicas=1,backoff"},
	},
	"set-creation": {
		run:    creationTrial,
		sets:   true,
		writes: []string{"create-hollowmachinetemplates", "create-hollowconfigtemplates", "create-machinedeployments", "reservations", "replicas=1,grow"},
		sample: cell{"create-hollowconfigtemplates", killed},
	},
	"set-removal": {
		run:    removalTrial,
		sets:   true,
		writes: []string{"remembered", "delete-machinedeployments", "delete-hollowmachinetemplates", "delete-hollowconfigtemplates"},
	},
	"replacement": {
		run:    replacementTrial,
		writes: []string{"replicas=2,recovery,backoff", "replicas=2,probe,backoff", "delete-machines", "replicas=2"},
		sample: cell{"delete-machines", refused},
	},
	"binding": {
		inSequence: bindingTrials,
		writes:     []string{"claim,group,revision", "replicas=2,grow", "label", "claim,machine", "replicas=2", "claim,launched", "claim,provider-id"},
		sample:     cell{"label", killed},
	},
}

func (o operation) cells() (cells []cell) {
	for _, write := range o.writes {
		for _, m := range []mishap{refused, replyLost, killed} {
			cells = append(cells, cell{write, m})
		}
	}
	return cells
}

// The clean run of each operation holds its list of writes to the recording, so that a new write cannot go without its cells.
func TestCrashMatrix(t *testing.T) {
	t.Parallel()
	var chosen, all, clean int
	for name, o := range operations {
		cells := o.cells()
		all += len(cells)
		equal(t, "the sample of "+name+" is one of its cells", slices.Contains(cells, o.sample) || o.sample == cell{}, true)
		equal(t, "writes of "+name+" that a fault can tell apart", len(slices.Compact(slices.Sorted(slices.Values(o.writes)))), len(o.writes))
		if !soaking() {
			cells = slices.DeleteFunc(cells, func(c cell) bool { return c != o.sample })
		}
		chosen += len(cells)
		if soaking() || !o.rancher && o.sample != (cell{}) {
			cells = append([]cell{{}}, cells...)
			clean++
		}
		if len(cells) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o.try(t, cells)
		})
	}
	t.Logf("%d of %d cells, and %d clean runs", chosen, all, clean)
}

func (o operation) try(t *testing.T, cells []cell) {
	var inSequence func(*trial)
	if o.inSequence != nil {
		inSequence = o.inSequence(t)
	}
	for _, c := range cells {
		passed := t.Run(c.String(), func(t *testing.T) {
			if inSequence != nil {
				o.tryCell(t, c, inSequence)
				return
			}
			t.Parallel()
			o.tryCell(t, c, func(r *trial) { o.run(r, o.newCluster(t)) })
		})
		if !passed {
			return // The next cell would start from what this one left.
		}
	}
}

func (o operation) newCluster(t *testing.T) *rig.Cluster {
	if o.rancher {
		return rancherCluster(t)
	}
	if o.sets {
		return clusterWithSets(t, rig.Shared)
	}
	if o.separate {
		return newCluster(t, rig.Separate)
	}
	return newCluster(t, rig.Shared)
}

// maxTrials is how often a cell is run in search of a write that merges.
const maxTrials = 8

func (o operation) tryCell(t *testing.T, c cell, run func(*trial)) {
	for range maxTrials {
		r := &trial{t: t, cell: c, mayMiss: c.write == o.merges}
		run(r)
		recorded := r.recorded()
		t.Logf("replicas %v, writes %q", r.g.history.Values(), recorded)
		if c == (cell{}) {
			want := slices.DeleteFunc(slices.Clone(o.writes), func(w string) bool { return w == o.merges && !slices.Contains(recorded, w) })
			// Writes that do not wait for each other come in any order.
			equal(t, "the writes of a clean run", slices.Sorted(slices.Values(recorded)), slices.Sorted(slices.Values(want)))
			return
		}
		if r.hits() == 1 {
			return
		}
	}
	t.Fatalf("the write was not made in %d runs", maxTrials)
}
