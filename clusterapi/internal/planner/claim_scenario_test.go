package planner_test

import (
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

var claimScenarios = map[string]func(*world){
	"claims-share-one-increment": func(w *world) {
		w.Group.Max = 4
		w.provision("x", "y", "z")
		w.create("c", "d")
		w.join("c")
		w.fail(txn.Quota, "d")
		w.wait(11 * second)
		w.delete("d")
	},
	"claim-resumes-after-a-restart": func(w *world) {
		w.provision("x", "y")
		w.restart()
		w.provision("x")
		w.create("c", "d")
		w.join("c", "d")
		w.wait(20 * second)
	},
	"claim-fences-the-machine-that-it-resumes": func(w *world) {
		w.provision("x")
		w.create("c")
		w.restart()
		w.do("the group is paused", func() { w.Group.Paused = cause.New("paused") })
		w.provision("x")
		w.do("the pause ends", func() { w.Group.Paused = cause.Cause{} })
	},
	"claim-that-resumes-gets-no-other-machine": func(w *world) {
		w.do("x, whose Machine has just gone, asks again", func() {
			w.Requests.Claims = []planner.Claim{{ID: "x", Resumed: true, Stage: planner.Binding, Deadline: w.now.Add(minute)}}
		})
	},
	"claim-does-not-adopt-a-later-machine-of-the-name": func(w *world) {
		w.do("x asks for an earlier b", func() {
			w.Requests.Claims = []planner.Claim{{ID: "x", Adopt: "b", AdoptUID: "earlier", Stage: planner.Binding, Deadline: w.now.Add(minute)}}
		})
	},
	"claim-takes-back-a-machine-that-was-released-late": func(w *world) {
		w.enroll()
		w.delete("b")
		w.create("c")
		w.do("a late release lands on c, and x asks again", func() {
			w.machine("c").OurMarkID, w.machine("c").HasDeleteMark = "earlier", true
			w.Requests.Claims = []planner.Claim{{ID: "x", Stage: planner.Binding, Asked: w.now, Deadline: w.now.Add(minute)}}
		})
	},
	"unmark-shuts-out-another-processes-decrement": func(w *world) {
		w.provision("x")
		w.create("c")
		w.do("another process marks b", func() { w.machine("b").OurMarkID, w.machine("b").HasDeleteMark = "tx1", true })
	},
	"claims-gather-behind-the-first": func(w *world) {
		w.provision("x")
		w.provision("y")
		w.provision("z")
		w.wait(second)
	},
	"claim-never-gets-a-second-replica": func(w *world) {
		w.provision("x")
		w.setReplicas("flux", 2)
		w.wait(5 * minute)
	},
	"claim-does-not-take-anothers-replacement": func(w *world) {
		w.provision("x", "y")
		w.create("c", "d")
		w.delete("a")
		w.create("e")
		w.join("c")
		w.wait(minute)
		w.join("d")
	},
	"claim-in-a-rollout-counts-once": func(w *world) {
		w.do("a rollout starts", func() { w.Group.Rollout = cause.New("a rollout is under way") })
		w.create("surge")
		w.join("surge")
		w.provision("x")
		w.wait(second)
		w.create("c")
		w.join("c")
	},
	"claim-keeps-to-the-machine-it-tried": func(w *world) {
		w.provision("x", "y")
		w.claim("y").Machine = "d"
		w.create("c", "d")
	},
	"claim-times-out": func(w *world) {
		w.provision("x")
		w.create("c")
		w.wait(4*minute + second)
	},
	"claim-fails-once-in-a-slow-rollback": func(w *world) {
		w.Process.Policy.BackoffMax = second
		w.provision("x")
		w.create("c")
		w.Group.Lagging = cause.New("the controller is down")
		w.fail(txn.Quota, "c")
		w.wait(12 * second)
		w.do("something else changes", func() {})
	},
	"claim-leaves-the-other-providers-label": func(w *world) {
		w.enroll()
		w.machine("b").Joined, w.machine("b").ClaimedByPreviousProvider = false, true
		w.do("x asks for b", func() {
			w.Requests.Claims = []planner.Claim{{ID: "x", Adopt: "b", Stage: planner.Binding, Deadline: w.now.Add(minute)}}
		})
		w.wait(minute)
	},
	"claim-waits-for-the-platforms-replacement": func(w *world) {
		w.enroll()
		w.delete("b")
		w.provision("x")
		w.wait(30 * second)
		w.create("c")
		w.join("c")
	},
	"claim-stops-waiting-for-a-replacement": func(w *world) {
		w.enroll()
		w.delete("b")
		w.provision("x")
		w.wait(61 * second)
	},
	"claim-leaves-a-failed-stray-to-recovery": func(w *world) {
		w.enroll()
		w.delete("b")
		w.create("c")
		w.provision("x")
		w.fail(txn.Quota, "c")
		w.wait(minute)
		w.provision("y")
	},
	"inherited-claim-gets-no-second-replica": func(w *world) {
		created := w.now
		askAgain := func(id string) {
			w.do(id+" asks again", func() {
				w.Requests.Claims = append(w.Requests.Claims, planner.Claim{ID: id, Inherited: true, Created: created, Stage: planner.Binding, Asked: w.now, Deadline: w.now.Add(minute)})
			})
		}
		w.enroll()
		askAgain("w")
		w.create("c")
		w.join("c")
		w.restart()
		w.delete("c")
		w.create("d")
		w.fail(txn.Quota, "d")
		askAgain("w")
		w.each("is adopted by another claim", []string{"d"}, func(m *planner.Machine) { m.Claim, m.Joined, m.Fault = "other", true, txn.Failure{} })
		askAgain("w")
	},
	"claim-adopts-only-a-free-machine": func(w *world) {
		w.machine("a").Claim, w.machine("b").NodeCreated = "other", w.now
		w.do("x, y and z ask for a, b and b", func() {
			for _, pair := range [][2]string{{"x", "a"}, {"y", "b"}, {"z", "b"}} {
				w.Requests.Claims = append(w.Requests.Claims, planner.Claim{ID: pair[0], Adopt: pair[1], Stage: planner.Binding, Deadline: w.now.Add(minute)})
			}
		})
	},
	"orphans-are-returned": func(w *world) {
		w.machine("b").Claim = "gone-too"
		w.provision("x")
		w.create("c")
		w.restart()
		w.remove("sweep", planner.Victim{Name: "c", Orphan: "x"}, planner.Victim{Name: "b", Orphan: "gone-too"}, planner.Victim{Name: "a", Orphan: "stale"})
		w.wait(5 * second)
	},
}
