package planner_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestEachFormatSurvivesARoundTrip(t *testing.T) {
	for version := 1; version <= planner.LedgerVersion; version++ {
		stored, err := os.ReadFile(fmt.Sprintf("testdata/ledger-%d.json", version))
		if err != nil {
			t.Fatal(err)
		}
		ledger, err := planner.ParseLedger(string(stored))
		if err != nil || ledger.Version != version {
			t.Fatalf("format %d is read as format %d: %v", version, ledger.Version, err)
		}
		if got, err := ledger.Encode(); err != nil || got != strings.TrimSpace(string(stored)) {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestLedgerIsNeverGuessedAt(t *testing.T) {
	const head, scaleUp = `{"version":1,"owner":"o"`, `{"id":"a","count":1,"deadline":"2030-01-01T00:00:00Z"}`
	const whole = `{"id":"b","count":1,"deadline":"2030-01-01T00:00:00Z","allOrNothing":true}`
	for text, want := range map[string]string{
		`{"version":1,`:                       "not a JSON ledger",
		head + `} {}`:                         "not a JSON ledger",
		`null`:                                "no version",
		`{"version":3,"grows":"reshaped"}`:    "it has format 3",
		`{"version":1}`:                       "no owner",
		head + `,"extra":1}`:                  `unknown field "extra"`,
		head + `,"replicas":-1}`:              "negative",
		head + `,"shrink":{"victims":["a"]}}`: "no ID",
		head + `,"grows":[` + scaleUp + `,` + scaleUp + `]}`:                "repeated",
		head + `,"grows":[{"id":"a","count":-1}]}`:                          "count -1",
		head + `,"grows":[{"id":"a","count":1}]}`:                           "no deadline",
		head + `,"grows":[{"id":"a","count":1e99999}]}`:                     "does not follow format 1",
		head + `,"grows":[` + whole + `]}`:                                  "takes format 2",
		`{"version":2,"owner":"o","grows":[` + scaleUp + `,` + whole + `]}`: "not alone",
	} {
		if _, err := planner.ParseLedger(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// The world fails any write of a ledger over 16 KiB.
func TestLedgerStaysSmall(t *testing.T) {
	w := newWorld(t)
	w.brief, w.Group.Max, w.Process.Caller = true, 2000, "karpenter/"+strings.Repeat("u", 36)
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprintf("%s-%04d", strings.Repeat("m", 58), i))
	}
	for batch := range slices.Chunk(names, 10) {
		w.provision(batch...)
		w.wait(time.Second / 2)
	}
	if w.Group.Replicas != 1000 {
		t.Fatalf("1000 claims gave %d replicas", w.Group.Replicas)
	}
	w.create(names...)
	w.fail(txn.Quota, names...)
	w.wait(11 * time.Second)
	for range 20 {
		w.delete(w.Ledger.Decrement.Victims...)
	}
	if w.Group.Replicas != 0 || w.Ledger.Busy() || len(w.Requests.Claims) > 0 {
		t.Errorf("%d replicas and %d claims are left, with the ledger%s", w.Group.Replicas, len(w.Requests.Claims), summary(w.Ledger))
	}
}

func TestBackoffDoublesToItsCapAndSuccessEndsIt(t *testing.T) {
	w := newWorld(t)
	for i, want := range []time.Duration{30 * second, minute, 2 * minute, 4 * minute, 5 * minute, 5 * minute} {
		name := fmt.Sprint("m", i)
		w.resize(name, 1)
		w.create(name)
		w.fail(txn.Quota, name)
		w.wait(11 * second)
		w.delete(name)
		b := w.Ledger.Backoff
		if got := b.Until.Sub(b.Since); got > want || got < want*9/10 {
			t.Fatalf("failure %d backs off for %s, want %s less up to a tenth", i+1, got, want)
		}
		w.wait(want)
	}
	w.resize("works", 1)
	w.create("good")
	w.join("good")
	if text, _ := w.Ledger.Encode(); text != "" {
		t.Errorf("the ledger is still %s", text)
	}
}

func TestCleanKeepsCloudTextHarmless(t *testing.T) {
	if got := safetext.Clean(" a\n\x1b[31mb\u202e\xff "); got != "a [31mb ?" {
		t.Errorf("got %q", got)
	}
	if got := safetext.Clean(strings.Repeat("€", 1000)); len(got) > 512 || !utf8.ValidString(got) || !strings.HasSuffix(got, "€ [cut]") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}
