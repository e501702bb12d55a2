package e2e

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// returnWriteName is writeName for the two groups of a return. It tells whether the fallback has a move on record.
func returnWriteName(r rig.Request) string {
	name := writeName(r)
	if name == "" || r.Resource != "machinedeployments" {
		return name
	}
	meta := body(r).Metadata
	var record struct {
		Move *struct{} `json:"move"`
	}
	_ = json.Unmarshal([]byte(meta.Annotations[wellknown.ReturnAnnotation]), &record) // No record has no move.
	switch {
	case r.Name == "preferred":
		if name == "replicas=1" && meta.Annotations[wellknown.LearnedAnnotation] != "" {
			return "" // What the new Node shows is stored at no fixed place.
		}
		return "preferred," + name
	case name == "replicas=0" && record.Move != nil, name == "replicas=0,lowered" && record.Move == nil:
		return "closing" // The scale-down and the move are closed in either order, and this is the first of the two.
	case record.Move == nil:
		return "no-move," + name
	}
	return "move," + name
}

// drainWriteName names the writes of a drain to the workload cluster.
func drainWriteName(r rig.Request) string {
	var node corev1.Node
	switch {
	case isEviction(r):
		return "evict"
	case !r.IsWrite() || r.Resource != "nodes":
		return ""
	}
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, &node) // A bad body gives a name that no operation lists.
	if hasTaintKey(&node, wellknown.DrainTaint) {
		return "taint"
	}
	return "untaint"
}

// returnTrial moves one pod. Whatever the mishap, it is evicted once, one node is bought, and no taint or record is left.
func returnTrial(r *trial, c *rig.Cluster) {
	p := onFallback(r.t, c, 1, rig.GroupSpec{})
	first, workload := launchBehindProxies(r.t, c)
	first.loop()
	p.fallback.learned()
	journal := startJournal(r.t, c)
	r.arm(p.fallback, first.Process, func() { launch(r.t, c).loop() }, tap{proxy: first.proxy, name: returnWriteName}, tap{proxy: workload, name: drainWriteName})
	p.askForReturn()
	r.finish(func(rig.State) error { return p.hasReturned(r.t.Context(), 1) })
	p.fallback.went(1, 0)
	equal(r.t, "the Nodes that the app has been on", nodesEverBoundTo(r.t, journal, p.app), []string{p.fallback.first[0], p.preferred.state().Joined()[0]})
	p.preferred.went(0, 1)
}

func noticeTrial(r *trial, c *rig.Cluster) {
	g := newGroup(r.t, c, rig.GroupSpec{Replicas: 2})
	r.underLauncher(g)
	// Unmarked, the MachineSet would take the first.
	g.taint(spotTaint, g.first[1])
	r.finish(func(s rig.State) error { return s.AtRest(1) })
	g.went(2, 1)
	r.left(0, g.first[0])
	g.backsOffForNotice()
}
