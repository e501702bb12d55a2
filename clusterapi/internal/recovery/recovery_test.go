package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/recovery"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world carries out steps, and replaces each deleted Machine at once as a MachineSet does.
type world struct {
	planner.View
	t   *testing.T
	now time.Time
	// fault is what new Machines show. With none they join after boot; the first ones never do.
	fault txn.Class
	boot  time.Duration

	made    int
	deleted []time.Duration
	said    strings.Builder
}

// newWorld returns a group whose Machines have all just shown the fault.
func newWorld(t *testing.T, fault txn.Class, machines int32) *world {
	w := &world{t: t, now: epoch, fault: fault, boot: time.Minute}
	w.Group = planner.Group{Name: "MachineSet/ns/workers", UID: "uid", Replicas: machines, Max: 10}
	// This seed gives no jitter.
	w.Process = planner.Process{Caller: "us", Policy: planner.DefaultPolicy(), NewID: "tx1578"}
	for range machines {
		w.Machines = append(w.Machines, w.make())
	}
	return w
}

func (w *world) make() planner.Machine {
	w.made++
	return planner.Machine{Name: fmt.Sprint("m", w.made), Created: w.now, Fault: txn.Failure{Class: w.fault, Message: "the cloud says no"}, FaultSeen: w.now}
}

func (w *world) run(d time.Duration) {
	w.t.Helper()
	var wake time.Time
	for start, end := w.now, w.now.Add(d); w.now.Before(end); w.now = w.now.Add(time.Second) {
		woken := w.now.Equal(start) || !wake.IsZero() && !w.now.Before(wake)
		for i := range w.Machines {
			if m := &w.Machines[i]; !m.Joined && m.Fault.Class == "" && m.Created.After(epoch) && w.now.Sub(m.Created) >= w.boot {
				m.Joined, m.Ready, woken = true, true, true
			}
		}
		for steps := 0; ; steps++ {
			step := recovery.Next(w.View, w.now)
			if wake = step.Wake; step.Idle() {
				w.say(step.Ongoing)
				break
			}
			if !woken || steps > 10 {
				w.t.Fatalf("at %s there is work that nothing woke us for, or no end to it: %+v", w.now.Sub(epoch), step)
			}
			w.apply(step)
		}
	}
}

func (w *world) apply(step planner.Step) {
	if step.Write != nil {
		text, err := step.Write.Ledger.Encode()
		if err == nil {
			w.Ledger, err = planner.ParseLedger(text)
		}
		if err != nil || step.Write.Replicas != w.Group.Replicas {
			w.t.Fatalf("wrote %+v: %v", step.Write, err)
		}
		w.say(step.Notes)
	}
	for _, e := range step.Edits {
		w.deleted = append(w.deleted, w.now.Sub(epoch))
		w.Machines[slices.IndexFunc(w.Machines, func(m planner.Machine) bool { return m.Name == e.Machine })] = w.make()
	}
}

func (w *world) say(notes []txn.Note) {
	for _, n := range notes {
		if !strings.Contains(w.said.String(), n.Message) {
			fmt.Fprintln(&w.said, n.Reason, n.Message)
		}
	}
}

// wantDeleted checks the times of the deletions, in seconds.
func (w *world) wantDeleted(seconds ...time.Duration) {
	w.t.Helper()
	for i := range seconds {
		seconds[i] *= time.Second
	}
	if diff := cmp.Diff(seconds, w.deleted); diff != "" {
		w.t.Errorf("deletions (-want +got):\n%s%s", diff, &w.said)
	}
}

func TestOneProbeAtATimeAndThenTheRest(t *testing.T) {
	w := newWorld(t, txn.Quota, 3)
	w.run(1000 * time.Second)
	w.fault = ""
	w.run(time.Hour)
	// 60 s for the error to persist, then waits of 30, 60, 120, 240, 300 and 300 s, then the probe's boot.
	w.wantDeleted(90, 150, 270, 510, 810, 1110, 1170, 1170)
	if want := "MachineFailed Machine m1 and 2 more failed with Quota: the cloud says no; the next try is at 2030-01-01T00:01:30Z\n"; !strings.HasPrefix(w.said.String(), want) {
		t.Errorf("it said:\n%s", &w.said)
	}
	if w.Ledger.Version != 0 {
		t.Errorf("the ledger is still %+v", w.Ledger)
	}
}

func TestBackoffSurvivesARestart(t *testing.T) {
	w := newWorld(t, txn.Quota, 1)
	w.run(300 * time.Second)
	w.Machines[0].FaultSeen = w.now
	w.run(300 * time.Second)
	w.wantDeleted(90, 150, 270, 510)
}

func TestProbeThatWasRecordedIsDeletedAfterACrash(t *testing.T) {
	w := newWorld(t, txn.Quota, 2)
	w.run(90 * time.Second)
	step := recovery.Next(w.View, w.now)
	w.apply(planner.Step{Write: step.Write})
	w.run(time.Second)
	w.wantDeleted(90)
}

func TestReplacementBySomeoneElseCountsAsAnAttempt(t *testing.T) {
	w := newWorld(t, txn.Quota, 2)
	w.run(80 * time.Second)
	w.Machines[0] = w.make()
	w.run(100 * time.Second)
	w.wantDeleted(150)
}

func TestBackoffOutlivesAFailedMachineThatSomeoneDeletes(t *testing.T) {
	w := newWorld(t, txn.Quota, 1)
	w.run(300 * time.Second)
	w.Machines = nil
	w.run(20 * time.Second)
	w.Machines = append(w.Machines, w.make())
	w.run(20 * time.Second)
	if got := w.Ledger.Backoff.Attempts; got != 5 || strings.Contains(w.said.String(), "Recovered") {
		t.Errorf("%d attempts, and it said:\n%s", got, &w.said)
	}
}

func TestMachinesThatWillNotGoDoNotPileUp(t *testing.T) {
	w := newWorld(t, txn.Quota, 1)
	w.Machines = append(w.Machines, planner.Machine{Name: "stuck", Deleted: epoch, Finalizers: "slow"})
	w.run(time.Hour)
	w.wantDeleted(90)
	if !strings.Contains(w.said.String(), "ReplacementHangs Machine stuck") {
		t.Errorf("it said:\n%s", &w.said)
	}
}

func TestSlowBooterGetsThrough(t *testing.T) {
	w := newWorld(t, "", 3)
	w.boot = 40 * time.Minute
	w.run(5 * time.Hour)
	// The time to join goes from 15 to 30 to 60 minutes, and stays there for the last one.
	// The first probe is late, and joins while it waits to be replaced.
	w.wantDeleted(930, 2730, 5130)
	if w.Ledger.Version != 0 {
		t.Errorf("the ledger is still %+v", w.Ledger)
	}
}

func TestEachSafeguardHolds(t *testing.T) {
	hadNode := func(w *world) { w.Machines[0].Joined = true }
	inScaleUp := func(g planner.ScaleUp) func(*world) {
		return func(w *world) {
			g.ID, g.Count, g.Started, g.Deadline = "tx", 1, epoch, epoch.Add(2*time.Hour)
			w.Ledger = planner.Ledger{Version: 1, Owner: w.Group.Name, UID: "uid", Replicas: 1, ScaleUps: []planner.ScaleUp{g}}
		}
	}
	for name, tc := range map[string]struct {
		// Without safeguard, and with setUp alone, the Machine is replaced.
		setUp, safeguard func(*world)
		says             string
	}{
		"a Ready Node":         {setUp: hadNode, safeguard: func(w *world) { w.Machines[0].Ready = true }},
		"instance not gone":    {setUp: hadNode, safeguard: func(w *world) { w.Machines[0].Fault.Class = txn.Error }},
		"a MachineHealthCheck": {setUp: hadNode, safeguard: func(w *world) { w.Machines[0].Covered = cause.New("a check covers it") }, says: "a check covers it"},
		"exempt": {
			setUp:     func(w *world) { w.Machines[0].Covered = cause.New("only counts once it has joined") },
			safeguard: func(w *world) { w.Machines[0].Exempt = cause.New("it opted out") }, says: "it opted out",
		},
		"a paused Machine":   {safeguard: func(w *world) { w.Machines[0].Paused = true }, says: "it is paused"},
		"a claimed Machine":  {safeguard: func(w *world) { w.Machines[0].Claim = "c" }, says: "its claim"},
		"a paused group":     {safeguard: func(w *world) { w.Group.Paused = cause.New("paused") }},
		"another's business": {safeguard: func(w *world) { w.Process.SkipsRecovery = true }},
		"a bad ledger":       {safeguard: func(w *world) { w.Group.Unusable = cause.New("unreadable") }},
		"unreachable Nodes":  {safeguard: func(w *world) { w.Group.NodesUnreachable = cause.New("it is dark") }, says: "it is dark"},
		"just reconnected":   {safeguard: func(w *world) { w.Process.Reconnected = epoch.Add(59 * time.Minute) }, says: "out of sight"},
		"just moved":         {safeguard: func(w *world) { w.Group.Resumed = epoch.Add(58*time.Minute + time.Second) }, says: "moved"},
		"off":                {safeguard: func(w *world) { w.Process.Recovery = txn.Off }, says: "recovery is off"},
		"a dry run":          {safeguard: func(w *world) { w.Process.Recovery = txn.DryRun }, says: "dry run"},
		"no right":           {safeguard: func(w *world) { w.Process.CannotDelete = true }, says: "grant delete on machines"},
		"a decrement": {safeguard: func(w *world) {
			w.Ledger = planner.Ledger{UID: "uid", Replicas: 1, Decrement: planner.Decrement{ID: "tx"}}
		}},
		"an open scale-up": {
			setUp: func(w *world) {
				inScaleUp(planner.ScaleUp{Caller: "us", Owed: true})(w)
				w.Group.Rollout = cause.New("a rollout")
			},
			safeguard: inScaleUp(planner.ScaleUp{Caller: "us"}),
		},
		"another caller's rollback": {
			setUp: func(w *world) {
				inScaleUp(planner.ScaleUp{Caller: "us", Owed: true})(w)
				w.Group.Rollout = cause.New("a rollout")
			},
			safeguard: inScaleUp(planner.ScaleUp{Caller: "them", Owed: true}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, guarded := range []bool{false, true} {
				w := newWorld(t, txn.Vanished, 1)
				if tc.setUp != nil {
					tc.setUp(w)
				}
				if guarded {
					tc.safeguard(w)
				}
				w.run(time.Hour)
				acted := len(w.deleted) > 0 || w.Ledger.Recovery.Open()
				if acted == guarded || guarded && !strings.Contains(w.said.String(), tc.says) {
					t.Errorf("with the safeguard %t, %d Machines were deleted, and it said:\n%s", guarded, len(w.deleted), &w.said)
				}
			}
		})
	}
}
