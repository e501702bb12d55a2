package planner_test

import (
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (w *world) wipeLedger() {
	w.do("the owner replaces the manifest", func() { w.Ledger = planner.Ledger{} })
}

func (w *world) hang(name string) {
	w.Group.CountsDeleting = true
	w.each("start to delete, and hang", []string{name}, func(m *planner.Machine) { m.Deleted, m.Finalizers = w.now, "example.com/disk" })
}

func (w *world) startRollingUpdate() {
	w.do("a rolling update starts", func() { w.Group.Rollout, w.Group.RollingUpdate = cause.New("a rollout is under way"), true })
}

// In these the group's owner, or its platform, does something while a transaction is open.
var ownerScenarios = map[string]func(*world){
	"mark-outlives-a-wiped-ledger": func(w *world) {
		w.remove("down", planner.Victim{Name: "b"})
		w.wait(5 * second)
		w.wipeLedger()
		w.wait(time.Hour)
		w.delete("b")
	},
	"leftover-mark-stays-while-the-platform-may-need-it": func(w *world) {
		w.do("the previous provider has marked b, and lowered replicas", func() {
			b := w.machine("b")
			b.HasDeleteMark, b.LeftoverMark, b.LeftoverSeen, b.Rank = true, true, w.now, planner.RankMarked
			w.Process.ReplacesProvider, w.Group.Replicas = true, 1
		})
		w.wait(time.Hour)
		w.do("someone raises replicas again", func() { w.Group.Replicas, w.machine("b").LeftoverSeen = 2, w.now })
		w.wait(minute)
	},
	"shrink-waits-longer-where-no-proof-will-come": func(w *world) {
		w.Group.NeverAcksMarks = true
		w.remove("down", planner.Victim{Name: "b"})
		w.wait(minute)
	},
	"removal-is-not-decremented-again-after-a-wipe": func(w *world) {
		w.do("a decrement for b has landed, a has absorbed it, and the ledger is gone", func() {
			b := w.machine("b")
			b.OurMarkID, b.HasDeleteMark, b.Rank, w.machine("a").Deleted = "tx0-down", true, planner.RankMarked, w.now
			w.Requests.Removals = []planner.Removal{{
				ID: "down", Victims: []planner.Victim{{Name: "b"}}, Deadline: w.now.Add(minute), Lowered: []string{"b"}, Sent: planner.Revision{Generation: 1},
			}}
			w.Group.Replicas, w.Group.Generation = 1, 2
		})
		w.wait(minute)
	},
	"grow-commits-beside-a-hung-deletion": func(w *world) {
		w.hang("b")
		w.resize("up", 1)
		w.create("c")
		w.wait(minute)
		w.join("c")
		w.wait(time.Hour)
	},
	"grow-names-the-deletion-that-holds-it-up": func(w *world) {
		w.Process.Hold, w.Group.Replicas = true, 1
		w.hang("b")
		w.resize("up", 1)
		w.wait(minute)
	},
	"grow-waits-for-the-verdict-on-an-error": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.fail(txn.Quota, "c")
		w.resize("retry", 2)
		w.wait(11 * second)
	},
	"grow-does-not-wait-for-a-distant-verdict": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.fail(txn.Error, "c")
		w.resize("more", 1)
	},
	"grow-gets-the-time-that-a-health-check-counts-from-its-instance": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.wait(10 * minute)
		w.each("get an instance", []string{"c"}, func(m *planner.Machine) { m.AllowedUntil = w.now.Add(time.Hour) })
		w.wait(time.Hour)
	},
	"claim-moves-on-from-a-replica-that-waits-for-its-machine": func(w *world) {
		w.Group.MayRemoveWorkingFirst = true
		w.provision("x")
		w.wait(5 * minute)
	},
	"heir-writes-off-a-replica-that-waits-for-its-machine": func(w *world) {
		w.Group.MayRemoveWorkingFirst = true
		w.resize("up", 1)
		w.wait(5 * minute)
		w.do("clean takes over", func() { w.Process.TakesOver, w.Process.WritesOff = true, true })
	},
	"grow-gets-the-time-that-its-owner-adds": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.wait(10 * minute)
		w.do("a health check allows an hour", func() { w.Group.JoinTimeout = time.Hour })
		w.wait(50 * minute)
	},
	"grow-does-not-time-out-while-its-cluster-is-out-of-sight": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.do("the workload cluster is out of reach", func() { w.Group.NodesUnreachable = cause.New("unreachable") })
		w.wait(time.Hour)
		w.do("it is back", func() { w.Group.NodesUnreachable, w.Process.Reconnected = cause.Cause{}, w.now })
		w.wait(minute)
		w.join("c")
	},
	"rollback-frees-a-rolling-update": func(w *world) {
		w.startRollingUpdate()
		w.resize("up", 2)
		w.create("surge", "c", "d")
		w.fail(txn.Quota, "surge", "c", "d")
		w.wait(15 * second)
	},
	"rollback-in-a-rolling-update-waits-where-any-machine-could-go": func(w *world) {
		w.Group.MayRemoveWorkingFirst = true
		w.startRollingUpdate()
		w.resize("up", 1)
		w.create("booting", "c")
		w.fail(txn.Quota, "c")
		w.wait(minute)
	},
	"rollback-keeps-a-machine-that-joins-in-an-endless-rollout": func(w *world) {
		w.Group.Rollout = cause.New("an OnDelete rollout is under way")
		w.provision("x")
		w.create("c")
		w.fail(txn.Quota, "c")
		w.wait(minute)
		w.join("c")
	},
	"rollback-keeps-a-replica-that-a-stalled-update-has-filled": func(w *world) {
		w.startRollingUpdate()
		w.provision("x")
		w.create("c", "surge")
		w.fail(txn.Quota, "c")
		w.machine("surge").Joined = true
		w.wait(5 * minute)
	},
	"rollback-in-a-pool-waits-for-the-instance": func(w *world) {
		w.Group.IsMachinePool, w.Group.MayRemoveWorkingFirst = true, true
		w.resize("up", 1)
		w.wait(time.Hour)
		w.create("c")
		w.join("c")
	},
	"rollback-marks-a-machine-that-comes-after-its-decrement": func(w *world) {
		w.resize("up", 1)
		w.wait(minute)
		w.create("c")
		w.join("c")
		w.wait(10 * second)
		w.delete("c")
	},
	"rollback-waits-until-the-controller-has-seen-its-mark": func(w *world) {
		w.resize("up", 1)
		w.create("c")
		w.machine("c").Unobserved = true
		w.fail(txn.Quota, "c")
		w.wait(minute)
		w.each("show the generation of the mark", []string{"c"}, func(m *planner.Machine) { m.Unobserved = false })
	},
}
