package planner_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestLedgerIsReadAndWrittenUpToEachLimit(t *testing.T) {
	addScaleUp := func(l *planner.Ledger, count int32) {
		l.ScaleUps = append(l.ScaleUps, planner.ScaleUp{ID: fmt.Sprint(len(l.ScaleUps)), Count: count, Deadline: epoch})
	}
	for name, tc := range map[string]struct {
		limit int
		fill  func(l *planner.Ledger, n int)
	}{
		"bytes": {64 << 10, func(l *planner.Ledger, n int) {
			text, _ := l.Encode()
			l.UID = strings.Repeat("u", n-len(text))
		}},
		"grows": {128, func(l *planner.Ledger, n int) {
			for range n {
				addScaleUp(l, 1)
			}
		}},
		"victims": {4096, func(l *planner.Ledger, n int) {
			for i := range n {
				l.Decrement.Victims = append(l.Decrement.Victims, fmt.Sprint(i))
			}
		}},
		"replicas": {100_000, func(l *planner.Ledger, n int) {
			addScaleUp(l, 99_999)
			for range n - 99_999 {
				addScaleUp(l, 1)
			}
		}},
	} {
		for n, want := range map[int]string{tc.limit: "<nil>", tc.limit + 1: fmt.Sprintf("%d %s, and the limit is %d", tc.limit+1, name, tc.limit)} {
			l := planner.Ledger{Version: 1, Owner: "o", Decrement: planner.Decrement{ID: "s"}}
			tc.fill(&l, n)
			stored, err := json.Marshal(l)
			if err != nil {
				t.Fatal(err)
			}
			_, readErr := planner.ParseLedger(string(stored))
			_, writeErr := l.Encode()
			if !strings.HasSuffix(fmt.Sprint(readErr), want) || !strings.HasSuffix(fmt.Sprint(writeErr), want) {
				t.Errorf("%d %s: reading gives %v and writing %v, want %q", n, name, readErr, writeErr, want)
			}
		}
	}
}

func TestLedgerThatCouldDoHarmIsRefused(t *testing.T) {
	const most = `,"count":2147483647,"deadline":"2030-01-01T00:00:00Z"}`
	for fields, want := range map[string]string{
		`"replicas":2147483648`:                                 "does not follow format 1",
		`"grows":[{"id":"a"` + most + `,{"id":"b"` + most + `]`: "4294967294 replicas",
		`"backoff":{"attempts":1073741825}`:                     "the limit of 1073741824",
		`"shrink":{"id":"s","victims":["a","b","a"]}`:           "victim is repeated",
		`"recovery":{"probed":"9999-12-31T23:59:59Z"}`:          "year 9999",
		`"pool":{"from":"2030-01-01T00:00:00+24:00"}`:           "cannot be written",
		`"` + strings.Repeat("x", 50_000) + `":1`:               "x [cut]",
	} {
		if _, err := planner.ParseLedger(`{"version":1,"owner":"o",` + fields + `}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %.600v, want %q", fields, err, want)
		}
	}
}

func TestHugeScaleUpIsRefusedInOneStep(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.Requests.Resizes = []planner.Resize{{ID: "up", Delta: math.MaxInt32, Deadline: epoch.Add(minute)}}
	if step := w.next(); step.Write != nil || len(step.Answers) != 1 || !errors.Is(step.Answers[0].Err, txn.ErrBounds) {
		t.Errorf("got %+v", step)
	}
}

func TestCleanLooksOnlyAtTheStart(t *testing.T) {
	if got := safetext.Clean("start" + strings.Repeat(" ", 8<<20) + "end"); got != "start [cut]" {
		t.Errorf("got %q", got)
	}
}

func TestScaleUpPastTheLedgersLimitIsRefused(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.Group.Max = math.MaxInt32
	w.Requests.Resizes = []planner.Resize{{ID: "up", Delta: 100_001, Deadline: epoch.Add(minute)}}
	if step := w.next(); step.Write != nil || len(step.Answers) != 1 || !errors.Is(step.Answers[0].Err, txn.ErrBounds) {
		t.Errorf("got %+v", step)
	}
}

// The world fails any write of a large ledger.
func TestBurstOfWithdrawalsKeepsTheLedgerSmall(t *testing.T) {
	w := newWorld(t)
	w.Group.Replicas = 200
	for i := range 200 {
		w.Requests.Resizes = append(w.Requests.Resizes, planner.Resize{ID: fmt.Sprint("less", i), Delta: -1, Deadline: epoch.Add(minute)})
	}
	if w.wait(minute); w.Group.Replicas != 0 || w.Ledger.Busy() {
		t.Errorf("%d replicas are left, with the ledger%s", w.Group.Replicas, summary(w.Ledger))
	}
}
