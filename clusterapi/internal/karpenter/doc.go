// Package karpenter is scaletx's cloud provider for Karpenter, and the scaletx-karpenter command that runs Karpenter's
// controllers on it. Those controllers are called the core, and a NodeClaim is called a claim.
//
// Karpenter expects to launch one instance for each claim. A machine API only has groups with a replica count. So each group
// is presented as an offering of an instance type, and a launch raises one group by one replica and labels a new Machine as
// the claim's. The engine makes every such change, as a transaction. Nothing in or below this package writes a group or a Machine.
//
// # From NodeClaim to Node
//
//  1. The core's scheduler finds pods that fit on no Node. It calls GetInstanceTypes, which package catalog answers from the groups that
//     the NodePool's ClusterAPINodeClass selects.
//  2. The core creates a claim, through the client of package schedulerview. If only one group can be the best, the claim names it from the start.
//  3. The core calls Create, and package launch takes over. It chooses a group, and writes that on the claim before it changes anything else.
//  4. The engine raises the group's replicas, and labels a new Machine with the claim's UID. The launch writes the Machine's name on the claim.
//  5. Create waits until the Machine is a Node. The core would stop all provisioning for so long, so meanwhile package schedulerview
//     shows it the claim with a placeholder for the provider ID.
//  6. If the Machine fails, the planner rolls its replica back as in any scale-up, and the engine's Provision returns the failure.
//     The launch goes on at step 3 with the next group. When none is left, or that rollback is still owed, Create reports
//     insufficient capacity, and the core deletes the claim and schedules its pods afresh.
//  7. Otherwise Create returns the provider ID and the Node's labels. The core stores them on the claim, and registers the Node.
//  8. From then on, package reconciler keeps the claim in step with its Machine. When the core has drained the Node, it calls Delete, and
//     the engine removes that Machine with its replica.
//
// If the process dies on the way, the next leader's core calls Create again. The launch carries on from the claim's annotations and the Machine's label.
//
// # Where things are
//
// This package starts the process and connects the parts:
//
//   - main.go is the command, with flags.go and crds.go.
//   - connect.go starts the engine, and core.go starts the core and leader election.
//   - parts.go builds the parts below, and watch.go passes events to them.
//   - provider.go is the CloudProvider interface, which mostly delegates.
//   - reschedule.go brings the core up to date as soon as a launch has failed.
//   - interruption.go deletes the claim of a Node that has an interruption notice.
//
// These parts each serve the core in one way:
//
//   - catalog has the instance types, offerings, prices and drift.
//   - launch has Create, and the launches that are in flight.
//   - schedulerview amends the NodePools, claims and Nodes that the core's scheduler sees.
//   - requests offers the groups to ProvisioningRequests, and makes the claims for their Nodes.
//   - reconciler does the periodic work: adoption, orphans, NodeClass status, and Events about problems.
//
// They share these:
//
//   - nodeclaim has the annotations on a claim, and finds its Machine.
//   - workload reads and writes the cluster that Karpenter serves.
//   - enrolment records which Machines a group had before Karpenter came.
//   - inservice keeps the core from tainting or relabelling a Node that pods already rely on.
//   - autoscalerstatus knows which groups cluster-autoscaler scales.
//   - dra turns on Dynamic Resource Allocation.
//   - v1alpha1 is the ClusterAPINodeClass API.
package karpenter
