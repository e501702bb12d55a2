// Package txn holds the ledger format and decides every write that scaletx
// makes to a node group. It has no client, clock or goroutine: a [View] and a
// time go into [Next], and a [Step] comes out.
//
// The code that carries out a Step must keep to these rules:
//
//  1. Act only on a Step that came from a live read. A Step from a cache says
//     only whether such a read is worth making, unless all that it does is give
//     claims their Machines: then a live read of the group and of the Machines
//     to be written will do, and none if there is only a Node to tell a claim of.
//  2. Work out and carry out one Step at a time for a group.
//  3. Send Step.Write first, checked against the View's resourceVersion. Go on
//     to Step.Edits only if it succeeds. That write is what stops an earlier,
//     timed-out decrement from landing after its victims were unmarked.
//  4. After any error, read again and call Next again. Never undo on an error.
//
// Step.Answers rest on what the View shows as stored, so they hold whatever
// becomes of the writes.
package planner
