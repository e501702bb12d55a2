// Package launch gets a NodeClaim its Node. It is all of the CloudProvider's Create.
//
// A launch takes a claim through the groups that fit it, the cheapest first. For each group it writes the group's name on the
// claim, and then has the engine raise replicas, label a Machine and wait for its Node. The claim moves on to the next group only after
// the engine has rolled that back. So whenever the process dies, the claim names the one group that may have a replica of its own.
//
//   - launcher.go is Create itself, which turns the outcome into the answer that the core expects.
//   - launch.go goes through the groups, and choose.go picks each one.
//   - attempt.go is the attempt in one group, and deadline.go says how long that may take.
//   - record.go writes the claim's annotations, and notices when another process has written them.
//   - finish.go completes the claim once it has a Node.
//   - inflight.go tracks the calls of Create that are under way.
//   - orphans.go gives back the Machines whose claims are gone.
package launch
