package autoscaler

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// An instance that has no Node gets an ID of ours. It holds until the Node joins,
// whether or not the Machine has a provider ID by then.
const (
	machinePrefix = "scaletx-machine:"
	vacancyPrefix = "scaletx-vacancy:"
)

// The core's classes of error.
const (
	outOfResources = 1
	otherError     = 99
)

func instances(g *group) []*pb.Instance {
	list := make([]*pb.Instance, 0, len(g.Machines)+len(g.Vacancies))
	for _, m := range g.Machines {
		instance := &pb.Instance{Id: m.ProviderID, Status: &pb.InstanceStatus{InstanceState: pb.InstanceStatus_instanceRunning}}
		joined := m.Joined && !slices.Contains(g.overtime, m.Name)
		if !joined || m.ProviderID == "" {
			instance.Id = machinePrefix + g.ID.Namespace + "/" + m.Name
		}
		switch {
		case m.Leaving:
			instance.Status.InstanceState = pb.InstanceStatus_instanceDeleting
		case !joined, m.Failure.Class != "":
			instance.Status = creating(m.Pending)
		}
		list = append(list, instance)
	}
	// Without these the core would find the target above the instances, and
	// stall every group while it tried to put that right.
	for i, id := range vacancyIDs(g.Group) {
		list = append(list, &pb.Instance{Id: id, Status: creating(g.Vacancies[i].Pending)})
	}
	return list
}

// creating carries an error only for a failure in an open transaction, because
// the core deletes every instance that has one.
func creating(p engine.Pending) *pb.InstanceStatus {
	status, f := &pb.InstanceStatus{InstanceState: pb.InstanceStatus_instanceCreating}, p.Failure
	if f.Class == "" || p.Transaction == "" {
		return status
	}
	status.ErrorInfo = &pb.InstanceErrorInfo{ErrorCode: string(f.Class), ErrorMessage: f.Message, InstanceErrorClass: otherError}
	if f.Class == txn.Quota || f.Class == txn.Capacity {
		status.ErrorInfo.InstanceErrorClass = outOfResources
	}
	return status
}

// vacancyIDs names a group's vacancies. They are alike, so each ID holds how many
// there are: once some are withdrawn, a repeat of that call names none.
func vacancyIDs(g *engine.Group) []string {
	total, seen := map[string]int{}, map[string]int{}
	for _, v := range g.Vacancies {
		total[v.Transaction]++
	}
	ids := make([]string, len(g.Vacancies))
	for i, v := range g.Vacancies {
		owner := v.Transaction
		if owner == "" {
			owner = fmt.Sprintf("generation-%d", g.Generation)
		}
		seen[v.Transaction]++
		ids[i] = fmt.Sprintf("%s%s#%s-%d-of-%d", vacancyPrefix, g.ID, owner, seen[v.Transaction], total[v.Transaction])
	}
	return ids
}

// target is what the core means by a node.
type target struct {
	group machineapi.ID
	// victim is zero for a vacancy.
	victim planner.Victim
}

func (p *provider) resolve(node *pb.ExternalGrpcNode) (target, error) {
	id := node.GetProviderID()
	if rest, ok := strings.CutPrefix(id, vacancyPrefix); ok {
		text, _, _ := strings.Cut(rest, "#")
		group, err := machineapi.ParseID(text)
		return target{group: group}, err
	}
	if rest, ok := strings.CutPrefix(id, machinePrefix); ok {
		namespace, name, _ := strings.Cut(rest, "/")
		at, err := p.engine.FindMachine(namespace, name)
		return target{group: at.Group, victim: planner.Victim{Name: name, Unjoined: true}}, err
	}
	at, err := p.engine.FindNode(id, node.GetName())
	return target{group: at.Group, victim: planner.Victim{Name: at.Machine}}, err
}
