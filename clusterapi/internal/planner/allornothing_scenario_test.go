package planner_test

import (
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func (w *world) growAllOrNothing(id string, delta int32) {
	w.do(fmt.Sprintf("%s asks for %+d, all or nothing", id, delta), func() {
		w.Requests.Resizes = append(w.Requests.Resizes, planner.Resize{ID: id, Delta: delta, AllOrNothing: true, Deadline: w.now.Add(45 * second)})
	})
}

// register gives Machines Nodes that we can see, and that are not Ready yet.
func (w *world) register(names ...string) {
	w.each("register", names, func(m *planner.Machine) {
		m.Joined, m.ProviderID, m.Node, m.NodeCreated, m.Rank = true, "id-"+m.Name, m.Name, w.now, 0
	})
}

func (w *world) becomeReady(names ...string) {
	w.register(names...)
	w.each("are Ready", names, func(m *planner.Machine) { m.Ready = true })
}

// partlyFailed opens a scale-up of c, d and e, in which e shows an error and the others are Ready.
func (w *world) partlyFailed() {
	w.growAllOrNothing("up", 3)
	w.create("c", "d", "e")
	w.becomeReady("c", "d")
	w.fail(txn.Quota, "e")
}

var allOrNothingScenarios = map[string]func(*world){
	"all-or-nothing-commits-once-all-are-ready": func(w *world) {
		w.growAllOrNothing("up", 2)
		w.create("c", "d")
		w.becomeReady("c")
		w.register("d")
		w.wait(minute)
		w.each("is Ready", []string{"d"}, func(m *planner.Machine) { m.Ready = true })
		w.wait(20 * minute)
	},
	"all-or-nothing-rolls-back-what-has-joined": func(w *world) {
		w.partlyFailed()
		w.wait(16 * second)
		w.delete("c", "d", "e")
	},
	"all-or-nothing-keeps-a-node-that-has-a-pod": func(w *world) {
		w.pods = map[string]string{"c": "shop/web"}
		w.partlyFailed()
		w.wait(16 * second)
		w.delete("d", "e")
	},
	"all-or-nothing-keeps-a-node-that-gets-a-pod-after-its-mark": func(w *world) {
		w.partlyFailed()
		w.wait(11 * second)
		w.do("c gets a pod", func() { w.pods = map[string]string{"c": "shop/web"} })
		w.wait(5 * second)
	},
	"all-or-nothing-holds-back-nodes-whose-pods-are-unknown": func(w *world) {
		w.podsHidden = true
		w.partlyFailed()
		w.wait(12 * second)
		w.delete("e")
		w.wait(minute)
		w.do("pods can be listed again", func() { w.podsHidden = false })
		w.wait(6 * second)
	},
	"all-or-nothing-times-out-on-a-node-that-is-never-ready": func(w *world) {
		w.growAllOrNothing("up", 2)
		w.create("c", "d")
		w.becomeReady("c")
		w.register("d")
		w.wait(15*minute + 6*second)
	},
	"all-or-nothing-loses-no-machine-to-another-caller": func(w *world) {
		w.partlyFailed()
		w.do("we are another caller", func() { w.Process.Caller = "them" })
		w.remove("down", planner.Victim{Name: "e"})
	},
	"all-or-nothing-is-alone": func(w *world) {
		w.resize("plain", 1)
		w.growAllOrNothing("early", 1)
		w.create("c")
		w.join("c")
		w.wait(second)
		w.growAllOrNothing("up", 1)
		w.resize("beside", 1)
		w.growAllOrNothing("second", 1)
	},
	"all-or-nothing-is-refused-where-it-could-not-be-rolled-back": func(w *world) {
		w.Group.IsMachinePool = true
		w.growAllOrNothing("pool", 1)
		w.Group.IsMachinePool, w.Group.Rollout = false, cause.New("a rollout is under way")
		w.growAllOrNothing("rolling", 1)
		w.Group.Rollout = cause.Cause{}
		w.growAllOrNothing("large", 9)
	},
	"all-or-nothing-leaves-a-replacement-in-service": func(w *world) {
		w.growAllOrNothing("up", 2)
		w.delete("a")
		w.create("c")
		w.becomeReady("c")
		w.wait(second)
		w.create("d", "e")
		w.becomeReady("d")
		w.fail(txn.Quota, "e")
		w.wait(16 * second)
	},
	"all-or-nothing-gives-way-to-a-rollout": func(w *world) {
		w.partlyFailed()
		w.do("a rollout starts", func() { w.Group.Rollout = cause.New("a rollout is under way") })
		w.wait(3 * minute)
	},
	"all-or-nothing-commits-on-nodes-that-it-cannot-hold": func(w *world) {
		w.growAllOrNothing("up", 1)
		w.create("c")
		w.each("is Ready, by the platform's word alone", []string{"c"}, func(m *planner.Machine) { m.Joined, m.Ready = true, true })
		w.wait(17 * minute)
	},
	"all-or-nothing-keeps-nodes-that-it-may-not-hold": func(w *world) {
		w.growAllOrNothing("up", 2)
		w.create("c", "d")
		w.Process.CannotHold = true
		w.each("is Ready, and has no taint", []string{"c"}, func(m *planner.Machine) { m.Joined, m.Ready = true, true })
		w.fail(txn.Quota, "d")
		w.wait(12 * second)
	},
	"all-or-nothing-keeps-a-node-with-a-pod-that-its-caller-takes-for-failed": func(w *world) {
		w.Group.AllOrNothing, w.Process.Hold, w.pods = true, true, map[string]string{"c": "shop/web"}
		w.resize("up", 1)
		w.create("c")
		w.register("c")
		w.wait(15 * minute)
		w.remove("failed", planner.Victim{Name: "c", Pending: true})
		w.wait(10 * second)
	},
	"all-or-nothing-releases-its-nodes-when-another-writer-sets-the-count": func(w *world) {
		w.partlyFailed()
		w.setReplicas("kubectl", 6)
	},
	"all-or-nothing-is-given-up-with-one-of-its-vacancies": func(w *world) {
		w.Group.AllOrNothing, w.Process.Hold = true, true
		w.resize("up", 2)
		w.create("c")
		w.becomeReady("c")
		w.wait(61 * second)
		w.resize("less", -1)
		w.wait(6 * second)
	},
	"all-or-nothing-takes-off-a-taint-that-a-kubelet-registered-with": func(w *world) {
		w.do("b has the taint", func() { w.machine("b").Node, w.machine("b").Booking.Tainted = "b", true })
	},
	"all-or-nothing-serves-a-burst-of-claims": func(w *world) {
		w.Group.AllOrNothing = true
		w.enroll()
		w.provision("x")
		w.wait(second)
		w.provision("y")
		w.wait(3 * second)
		w.create("c", "d")
		w.becomeReady("c")
		w.becomeReady("d")
	},
	"all-or-nothing-fails-a-burst-of-claims": func(w *world) {
		w.Group.AllOrNothing = true
		w.enroll()
		w.provision("x", "y")
		w.wait(3 * second)
		w.create("c", "d")
		w.becomeReady("c")
		w.fail(txn.Quota, "d")
		w.wait(16 * second)
	},
	"all-or-nothing-is-rolled-back-when-no-claim-asks-again": func(w *world) {
		w.Group.AllOrNothing = true
		w.enroll()
		w.provision("x", "y")
		w.wait(3 * second)
		w.create("c", "d")
		w.becomeReady("c")
		w.restart()
		w.wait(21 * second)
	},
}
