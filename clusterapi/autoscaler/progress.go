package autoscaler

import (
	"sync"

	pb "github.com/scaletx/scaletx/clusterapi/autoscaler/externalgrpc"
)

// progress follows the core through one loop, to tell whether it has yet sorted the
// Nodes into ready, starting and broken. It does that once a loop, soon after Refresh.
//
// From release 1.35 the core asks for a group's options to learn how long a Node may
// take to start. The protocol has no field for that, so any answer sets it to zero, and
// only an empty answer leaves the flag in force. All of the other options are read later
// in the loop. The requests look alike, so the calls around them have to tell them apart.
type progress struct {
	mu sync.Mutex
	// asked holds the groups whose options the core has asked for in this loop.
	asked map[string]bool
	// sorted holds the groups whose Nodes it has sorted since, and allSorted stands for every group.
	sorted    map[string]bool
	allSorted bool
}

// observe takes note of a request, before it is served.
func (p *progress) observe(request any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, begins := request.(*pb.RefreshRequest); begins || p.asked == nil {
		p.asked, p.sorted, p.allSorted = map[string]bool{}, map[string]bool{}, false
	}
	switch r := request.(type) {
	case *pb.NodeGroupAutoscalingOptionsRequest:
		p.asked[r.GetId()] = true
	case *pb.NodeGroupTargetSizeRequest:
		// The core reads the targets before it sorts the Nodes, and again before it plans a scale-down.
		p.sorted[r.GetId()] = p.asked[r.GetId()]
	case *pb.NodeGroupForNodeRequest:
		// It turns to the instances that have no Node when it is done with the Nodes.
		p.allSorted = p.allSorted || isFake(r.GetNode())
	case *pb.NodeGroupIncreaseSizeRequest:
		// Its next question fixes the deadline of this scale-up.
		p.allSorted = true
	}
}

// hasSorted reports whether the core is done with the start-up time of a group's Nodes until its next loop.
func (p *progress) hasSorted(group string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.allSorted || p.sorted[group]
}
