// Package nodegroup scales node groups in transactions. It is the Go API of scaletx.
//
// An [Engine] is made with [New], fills its watch caches in [Engine.Start], and
// may write only after [Engine.Lead]. Reads such as [Engine.Groups] come from
// the caches and make no request.
//
// While it leads, an engine also replaces Machines that have failed outside a
// transaction, unless [Config.Recovery] says otherwise.
//
// [Engine.Grow], [Engine.Shrink] and [Engine.Provision] each change a group's
// replicas at most once. A call that fails undoes its own change before it
// returns, even if its context was cancelled. What it cannot undo in time stays
// in the group's ledger, an annotation where this process or the next finds it.
//
// # In another autoscaler
//
// Give [Config.Caller] a name of your own, and call Lead once you hold your lease.
// Then put Grow where you raised replicas, and Shrink where you marked a Machine
// and lowered them. [Engine.Group] has the size to report and each replica's
// failure. [Config.Reported] tells how each transaction ends, and [Engine.Await]
// waits for that. If your autoscaler has to see a failure before it is rolled back,
// set [Config.HoldFailures].
//
// The directory example has a whole program.
package nodegroup
