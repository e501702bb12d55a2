package planner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// fixtures returns the stored ledgers by name. Clusters hold values like these
// through an upgrade, so the files never change: a new format gets new files.
func fixtures(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/ledger-*.json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	stored := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		stored[strings.TrimSuffix(filepath.Base(path), ".json")] = strings.TrimSpace(string(text))
	}
	return stored
}

// upgrade is the cluster around a fixture, and how it must end. It has the joined Machines a and b.
type upgrade struct {
	fixture string
	// booting and failed are Machines that have not joined. One that boots joins within a minute.
	booting, failed []string
	// marks holds our mark on each Machine that has one.
	marks map[string]string
	// also sets up the rest.
	also func(*world)
	// want is the Machines at the end, one for each replica. The platform calls those that it makes new1, new2 and so on.
	want []string
	// lasts is the least time for which the ledger must stay.
	lasts time.Duration
}

var upgrades = map[string]upgrade{
	"an open scale-up commits":               {fixture: "ledger-1-open-grow", booting: []string{"c", "d"}, want: []string{"a", "b", "c", "d"}},
	"an open scale-up fails in part":         {fixture: "ledger-1-open-grow", booting: []string{"c"}, failed: []string{"d"}, want: []string{"a", "b", "c"}},
	"a held scale-up outlasts its caller":    {fixture: "ledger-1-held-grow", failed: []string{"c", "d"}, want: []string{"a", "b"}, also: wantHeld},
	"an all-or-nothing scale-up commits":     {fixture: "ledger-2", booting: []string{"c", "d"}, want: []string{"a", "b", "c", "d"}},
	"an all-or-nothing scale-up fails whole": {fixture: "ledger-2", booting: []string{"c"}, failed: []string{"d"}, want: []string{"a", "b"}},
	"claims that ask again are served": {
		fixture: "ledger-1-claims-grow", booting: []string{"c", "d"}, want: []string{"a", "b", "c", "d", "new1"},
		also: func(w *world) { bindClaims(w); w.provision("y", "z") },
	},
	"the replica of a claim that is gone is returned": {
		fixture: "ledger-1-claims-grow", booting: []string{"c", "d"}, want: []string{"a", "b", "c", "d"},
		also: func(w *world) { bindClaims(w); w.provision("y") },
	},
	"an owed rollback is paid": {
		fixture: "ledger-1-owed-rollback", failed: []string{"c", "d"}, want: []string{"a", "b"},
		marks: map[string]string{"c": "tx-f2xcbhxuuz3z", "d": "tx-f2xcbhxuuz3z"},
	},
	"a named scale-down is dropped": {fixture: "ledger-1-named-shrink", marks: map[string]string{"b": "tx1-down"}, want: []string{"a", "b"}},
	"a named scale-down goes on if its caller asks again": {
		fixture: "ledger-1-named-shrink", marks: map[string]string{"b": "tx1-down"}, want: []string{"a"},
		also: func(w *world) { w.remove("again", planner.Victim{Name: "b"}) },
	},
	"a lowered scale-down takes its victim": {fixture: "ledger-1-lowered-shrink", marks: map[string]string{"b": "tx1-down"}, want: []string{"a"}},
	"a reverter is remembered, and then forgiven": {
		fixture: "ledger-1-backoff-reverter", want: []string{"a", "b"}, lasts: 59 * minute,
		also: func(w *world) { w.Group.OtherWriter = "argocd-controller" },
	},
	"a probe is sent, and the rest follow": {fixture: "ledger-1-recovery-probe", failed: []string{"c", "d"}, want: []string{"a", "b", "new1", "new2"}},
	"a scale-up, a rollback and a scale-down end together": {
		fixture: "ledger-1", booting: []string{"c", "d", "e"}, failed: []string{"f", "workers-b"}, want: []string{"a", "b", "c", "d", "e"},
		marks: map[string]string{"f": "tx-b", "workers-b": "tx-c-down"},
		also:  func(w *world) { bindClaims(w); w.machine("e").Claim = "z" },
	},
}

func bindClaims(w *world) {
	c := w.machine("c")
	c.Claim, c.Joined, c.ProviderID, c.NodeCreated = "x", true, "id-c", epoch
	w.machine("d").Claim = "y"
}

func wantHeld(w *world) {
	if w.wait(2 * minute); w.Group.Replicas != 4 {
		w.t.Errorf("the failed replicas did not wait for their caller\n%s", &w.log)
	}
}

func TestEveryFixtureIsReadWhole(t *testing.T) {
	for name, stored := range fixtures(t) {
		ledger, err := planner.ParseLedger(stored)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := ledger.Encode(); err != nil || got != stored {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestEveryFixtureIsFinished(t *testing.T) {
	stored, unused := fixtures(t), fixtures(t)
	for name, u := range upgrades {
		delete(unused, u.fixture)
		t.Run(name, func(t *testing.T) {
			w := u.start(t, stored[u.fixture])
			start, made, lasted := w.now, 0, time.Duration(0)
			for ; w.now.Sub(start) < 2*time.Hour; w.wait(5 * second) {
				actAsPlatform(w, &made)
				w.run()
				w.apply(recovery.Next(w.View, w.now))
				if text, _ := w.Ledger.Encode(); text != "" {
					lasted = w.now.Sub(start)
				}
			}
			var got []string
			for _, m := range w.Machines {
				if got = append(got, m.Name); !m.Joined || m.HasDeleteMark || m.OurMarkID != "" || m.Booking.Unreleased() {
					t.Errorf("this Machine is left: %+v", m)
				}
			}
			if diff := cmp.Diff(u.want, got); diff != "" || int(w.Group.Replicas) != len(u.want) {
				t.Errorf("%d replicas, and Machines (-want +got):\n%s", w.Group.Replicas, diff)
			}
			if text, err := w.Ledger.Encode(); text != "" || err != nil || lasted < u.lasts {
				t.Errorf("the ledger lasted %s, and is now %q, %v", lasted, text, err)
			}
			// Such an end could have the right count by chance.
			if log := w.log.String(); t.Failed() || strings.Contains(log, string(txn.Superseded)) || strings.Contains(log, string(txn.BystanderLost)) {
				t.Errorf("the transcript:\n%s", log)
			}
		})
	}
	for name := range unused {
		t.Errorf("no case finishes %s", name)
	}
}

// start returns the group as a new process finds it.
func (u upgrade) start(t *testing.T, stored string) *world {
	w := newWorld(t, "a", "b")
	var err error
	if w.Ledger, err = planner.ParseLedger(stored); err != nil {
		t.Fatal(err)
	}
	l := w.Ledger
	w.Group.Name, w.Group.UID, w.Group.Replicas, w.Group.Generation = l.Owner, l.UID, l.Replicas, l.Generation
	w.now, w.ids = epoch.Add(150*second), 100
	w.Process.Inherited = w.now
	for _, name := range u.booting {
		w.Machines = append(w.Machines, planner.Machine{Name: name, Created: epoch, Rank: 50})
	}
	for _, name := range u.failed {
		fault := txn.Failure{Class: txn.Quota, Message: "the cloud says no"}
		w.Machines = append(w.Machines, planner.Machine{Name: name, Created: epoch, Rank: 50, Fault: fault, FaultSeen: w.now})
	}
	for name, mark := range u.marks {
		m := w.machine(name)
		m.OurMarkID, m.HasDeleteMark, m.MarkSeen, m.Rank = mark, true, w.now, planner.RankMarked
	}
	if u.also != nil {
		u.also(w)
	}
	return w
}

// actAsPlatform makes one pass of a MachineSet controller, over a cloud in which new Machines work.
func actAsPlatform(w *world, made *int) {
	w.Machines = slices.DeleteFunc(w.Machines, func(m planner.Machine) bool { return m.Deleting() })
	for i := range w.Machines {
		if m := &w.Machines[i]; !m.Joined && m.Fault.Class == "" && w.now.Sub(m.Created) >= minute {
			m.Joined, m.Ready, m.ProviderID, m.Node, m.NodeCreated = true, true, "id-"+m.Name, m.Name, w.now
		}
	}
	for len(w.Machines) < int(w.Group.Replicas) {
		*made++
		w.Machines = append(w.Machines, planner.Machine{Name: fmt.Sprint("new", *made), Created: w.now, Rank: 50})
	}
	// Ties go to the oldest, so a decrement without a mark takes a working Machine.
	ranked := slices.Clone(w.Machines)
	slices.SortStableFunc(ranked, func(a, b planner.Machine) int { return b.Rank - a.Rank })
	for _, m := range ranked[:len(ranked)-int(w.Group.Replicas)] {
		w.machine(m.Name).Deleted = w.now
	}
}
