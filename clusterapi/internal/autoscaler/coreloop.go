package autoscaler

import (
	"sync"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

// coreLoop follows the core through one loop, to tell whether it has yet classified the
// Nodes as ready, starting and broken. It does that once a loop, soon after Refresh.
//
// From release 1.35 the core asks for a group's options at that point, to learn how long a Node may
// take to start, and the answer may have to be empty: see [StartupRules]. It reads every other option
// later in the loop. The requests look alike, so the calls around them have to tell them apart.
type coreLoop struct {
	mu sync.Mutex
	// sizeRead holds the groups whose target sizes the core has read in this loop.
	sizeRead map[string]bool
	// optionsRead holds the groups whose options it has asked for after that.
	optionsRead map[string]bool
	// classified holds the groups whose Nodes it has classified, and allClassified stands for every group.
	classified    map[string]bool
	allClassified bool
}

// observe takes note of a request, before it is served.
func (l *coreLoop) observe(request any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, newLoop := request.(*pb.RefreshRequest)
	if firstRequest := l.optionsRead == nil; newLoop || firstRequest {
		l.sizeRead = map[string]bool{}
		l.optionsRead = map[string]bool{}
		l.classified = map[string]bool{}
		l.allClassified = false
	}
	switch r := request.(type) {
	case *pb.NodeGroupAutoscalingOptionsRequest:
		// A scale-down that an earlier loop began runs in the background, and can ask for options at any
		// time. A request that comes before this loop has read the size is one of those, and does not count.
		l.optionsRead[r.GetId()] = l.sizeRead[r.GetId()]
	case *pb.NodeGroupTargetSizeRequest:
		// The core reads the sizes before it classifies the Nodes, and again before it plans a scale-down.
		// So a read that follows a request for options shows that the classification is over.
		l.sizeRead[r.GetId()] = true
		l.classified[r.GetId()] = l.optionsRead[r.GetId()]
	case *pb.NodeGroupForNodeRequest:
		// The core asks about the instances that have no Node only when it is done with the Nodes.
		l.allClassified = l.allClassified || isFake(r.GetNode())
	case *pb.NodeGroupIncreaseSizeRequest:
		// The core's next request for options fixes the deadline of this scale-up.
		l.allClassified = true
	}
}

// hasClassified reports whether the core is done with the start-up time of a group's Nodes until its next loop.
func (l *coreLoop) hasClassified(group string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.allClassified || l.classified[group]
}
