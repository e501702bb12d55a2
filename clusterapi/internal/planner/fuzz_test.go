package planner_test

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// ledgerSeeds returns the fixtures, and ledgers as an edit by hand could leave them.
func ledgerSeeds(f *testing.F) []string {
	const head = `{"version":1,"owner":"o","uid":"uid","replicas":4,`
	seeds := []string{
		"", "null", `{"version":2}`,
		head + `"grows":[{"id":"g","caller":"us","count":2,"deadline":"2030-01-01T00:00:00+24:00"}]}`,
		head + `"grows":[{"id":"g","caller":"us","count":2,"deadline":"2030-01-01T00:00:00Z"}],"backoff":{"attempts":9223372036854775807}}`,
		head + `"grows":[{"id":"g","caller":"us","count":2,"deadline":"2030-01-01T00:00:00Z"}],"backoff":{"attempts":1073741824,"reverter":"tool","reverts":1073741824}}`,
		head + `"pool":{"claims":true},"grows":[{"id":"g","caller":"us","count":2147483647,"deadline":"2030-01-01T00:00:00Z"}]}`,
		head + `"shrink":{"id":"s","caller":"us","victims":["b","b"]}}`,
		head + `"recovery":{"failure":{"class":"Quota"},"probe":"x","probed":"9999-12-31T23:59:59Z"}}`,
		head + `"recovery":{"failure":{"class":"Quota"},"probe":"x","probed":"0000-01-01T00:00:00+01:00"}}`,
	}
	for _, stored := range fixtures(f) {
		seeds = append(seeds, stored)
	}
	slices.Sort(seeds)
	return seeds
}

func FuzzLedgerRoundTrip(f *testing.F) {
	for _, seed := range ledgerSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ledger, err := planner.ParseLedger(text)
		if err != nil {
			if !cmp.Equal(ledger, planner.Ledger{}) || len(err.Error()) > 1<<10 {
				t.Fatalf("the refusal %q comes with %+v", err, ledger)
			}
			return
		}
		written, err := ledger.Encode()
		if err != nil {
			t.Fatalf("it was read, and cannot be written: %v", err)
		}
		if keep := ledger.Busy() || ledger.Recovery.Open() || ledger.Backoff.Attempts > 0; keep != (written != "") {
			t.Fatalf("%+v is written as %q", ledger, written)
		}
		again, err := planner.ParseLedger(written)
		if diff := cmp.Diff(ledger, again, cmpopts.EquateEmpty()); err != nil || written != "" && diff != "" {
			t.Fatalf("reading back %s: %v\n%s", written, err, diff)
		}
	})
}

// The bits of a situation.
const (
	inRollout uint8 = 1 << iota
	reverted
	scalingUp
	removing
	claiming
	unableToDelete
)

// Whatever a ledger says, it must not cost a working Machine that nobody named, or add a replica that nobody asked for.
func FuzzLedgerIsActedOn(f *testing.F) {
	for _, seed := range ledgerSeeds(f) {
		for _, situation := range []uint8{0, inRollout | claiming, reverted | scalingUp, removing, removing | unableToDelete} {
			f.Add(seed, situation)
		}
	}
	f.Fuzz(func(t *testing.T, text string, situation uint8) {
		ledger, err := planner.ParseLedger(text)
		// The world refuses large writes, and the limits have tests of their own.
		if written, _ := ledger.Encode(); err != nil || len(written) > 8<<10 {
			return
		}
		w := worldAround(t, ledger, situation)
		ceiling := int64(w.Group.Replicas) + int64(len(w.Requests.Resizes)+len(w.Requests.Claims))
		for range 30 {
			before, _ := w.Ledger.Encode()
			step := w.next()
			if step.Idle() {
				step = recovery.Next(w.View, w.now)
			}
			if after, _ := w.Ledger.Encode(); after != before {
				t.Fatalf("deciding changed the view's ledger from %s to %s", before, after)
			}
			for _, e := range step.Edits {
				named := slices.Contains(ledger.Decrement.Victims, e.Machine) || e.Machine == "b" && situation&removing != 0
				if e.Op == planner.Delete && w.machine(e.Machine).Joined && !named && !ledger.NewMachines.Claims && situation&claiming == 0 {
					t.Fatalf("working Machine %s is deleted\n%s", e.Machine, &w.log)
				}
			}
			w.apply(step) // This reads back what is written.
			if n := w.Group.Replicas; n < 0 || int64(n) > ceiling {
				t.Fatalf("there are %d replicas, and at most %d were asked for\n%s", n, ceiling, &w.log)
			}
			if step.Idle() {
				w.now = w.now.Add(w.now.Sub(epoch) + 3*second)
			}
		}
	})
}

// worldAround returns a group that has two working Machines, one that boots and one that has failed.
func worldAround(t *testing.T, l planner.Ledger, situation uint8) *world {
	w := newWorld(t, "a", "b")
	w.Ledger, w.Group.UID, w.Group.Replicas, w.Group.Generation = l, l.UID, l.Replicas, l.Generation
	w.Machines = append(w.Machines,
		planner.Machine{Name: "c", Created: epoch, Rank: 50},
		planner.Machine{Name: "d", Created: epoch, Rank: 50, Fault: txn.Failure{Class: txn.Quota, Message: "no"}, FaultSeen: epoch})
	w.Process.CannotDelete = situation&unableToDelete != 0
	deadline := epoch.Add(time.Minute)
	if situation&inRollout != 0 {
		w.Group.Rollout = cause.New("a rollout is under way")
	}
	if situation&reverted != 0 {
		w.Group.Replicas, w.Group.OtherWriter = 2, "tool"
	}
	if situation&scalingUp != 0 {
		w.Requests.Resizes = []planner.Resize{{ID: "up", Delta: 1, Deadline: deadline}}
	}
	if situation&removing != 0 {
		w.Requests.Removals = []planner.Removal{{ID: "down", Victims: []planner.Victim{{Name: "b"}}, Deadline: deadline}}
	}
	if situation&claiming != 0 {
		w.Requests.Claims = []planner.Claim{{ID: "x", Stage: planner.Binding, Asked: epoch, Deadline: deadline}}
	}
	return w
}

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"", "Quota exceeded", " a\n\x1b[31mb\u202e\xff ", strings.Repeat("€", 200), strings.Repeat("a ", 300), strings.Repeat("a", 512)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := safetext.Clean(text)
		if len(got) > 512 || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%q is not one short, printable line", got)
		}
		// A message is cleaned at each place that stores it.
		if again := safetext.Clean(got); again != got {
			t.Fatalf("%q becomes %q", got, again)
		}
		ink := func(s string) string {
			return strings.Map(func(r rune) rune {
				if r == ' ' || !unicode.IsPrint(r) {
					return -1
				}
				return r
			}, strings.ToValidUTF8(s, "?"))
		}
		if kept, marked := strings.CutSuffix(got, "[cut]"); ink(got) != ink(text) && (!marked || !strings.HasPrefix(ink(text), ink(kept))) {
			t.Fatalf("%q is neither all of the text nor a marked start of it", got)
		}
	})
}
