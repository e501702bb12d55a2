package autoscaler

import (
	"sync"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

// progress follows the core through one loop, to tell whether it has yet classified the
// Nodes as ready, starting and broken. It does that once a loop, soon after Refresh.
//
// From release 1.35 the core asks for a group's options at that point, to learn how long a Node may
// take to start, and the answer may have to be empty: see [startupRules]. It reads every other option
// later in the loop. The requests look alike, so the calls around them have to tell them apart.
type progress struct {
	mu sync.Mutex
	// sized holds the groups whose targets the core has read in this loop, and asked those whose options it has asked for since.
	sized, asked map[string]bool
	// classified holds the groups whose Nodes it has classified, and allClassified stands for every group.
	classified    map[string]bool
	allClassified bool
}

// observe takes note of a request, before it is served.
func (p *progress) observe(request any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, begins := request.(*pb.RefreshRequest); begins || p.asked == nil {
		p.sized, p.asked, p.classified, p.allClassified = map[string]bool{}, map[string]bool{}, map[string]bool{}, false
	}
	switch r := request.(type) {
	case *pb.NodeGroupAutoscalingOptionsRequest:
		// A scale-down of an earlier loop, which runs beside this one, can ask at any time.
		p.asked[r.GetId()] = p.sized[r.GetId()]
	case *pb.NodeGroupTargetSizeRequest:
		// The core reads the targets before it classifies the Nodes, and again before it plans a scale-down.
		p.sized[r.GetId()], p.classified[r.GetId()] = true, p.asked[r.GetId()]
	case *pb.NodeGroupForNodeRequest:
		// It turns to the instances that have no Node when it is done with the Nodes.
		p.allClassified = p.allClassified || isFake(r.GetNode())
	case *pb.NodeGroupIncreaseSizeRequest:
		// Its next question fixes the deadline of this scale-up.
		p.allClassified = true
	}
}

// hasClassified reports whether the core is done with the start-up time of a group's Nodes until its next loop.
func (p *progress) hasClassified(group string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.allClassified || p.classified[group]
}
