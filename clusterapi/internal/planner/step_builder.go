package planner

import (
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// stepBuilder collects what a Step does besides writing the group: its edits, its answers and what it waits for.
type stepBuilder struct {
	built Step
	// edited and editedNodes hold the names of the Machines, and of the Nodes, that have an edit.
	edited, editedNodes map[string]bool
	// answered holds the IDs of the requests that have an answer.
	answered map[string]bool
}

func newStepBuilder() stepBuilder {
	return stepBuilder{edited: map[string]bool{}, editedNodes: map[string]bool{}, answered: map[string]bool{}}
}

// edit adds an edit, unless the Machine already has one or cannot be written.
func (b *stepBuilder) edit(op Op, m *Machine, value string) {
	if !b.edited[m.Name] && m.writable() {
		b.add(Edit{Op: op, Machine: m.Name, Value: value})
	}
}

// add adds an edit that the caller has checked.
func (b *stepBuilder) add(edit Edit) {
	b.edited[edit.Machine] = true
	b.built.Edits = append(b.built.Edits, edit)
}

// editNode changes the booking of a Machine's Node, unless that already has an edit.
func (b *stepBuilder) editNode(m *Machine, to Booking, note txn.Note) {
	if !b.editedNodes[m.Node] {
		b.editedNodes[m.Node] = true
		b.built.NodeEdits = append(b.built.NodeEdits, NodeEdit{Node: m.Node, From: m.Booking, To: to, Note: note})
	}
}

func (b *stepBuilder) editCount() int { return len(b.built.Edits) }

// answer ends a request, unless it already has an answer. A nil error means success.
func (b *stepBuilder) answer(request string, err error) {
	if !b.answered[request] {
		b.answered[request] = true
		b.built.Answers = append(b.built.Answers, Answer{Request: request, Err: err})
	}
}

// deliver answers a claim with its Machine.
func (b *stepBuilder) deliver(claim string, m *Machine) {
	b.answered[claim] = true
	b.built.Answers = append(b.built.Answers, Answer{Request: claim, Machine: *m})
}

// count tells the engine that a replica is set aside for a claim.
func (b *stepBuilder) count(claim string) { b.built.Counted = append(b.built.Counted, claim) }

// block says what the group is waiting for. It replaces what an earlier stage said.
func (b *stepBuilder) block(why cause.Cause) { b.built.Blocked = why }

// blockIfUnexplained is block for a lesser reason, which gives way to one from an earlier stage.
func (b *stepBuilder) blockIfUnexplained(why cause.Cause) {
	if !b.built.Blocked.Holds() {
		b.built.Blocked = why
	}
}

// setOverdue says whether the blocked transaction has waited past its deadline.
func (b *stepBuilder) setOverdue(overdue bool) { b.built.Overdue = overdue }
