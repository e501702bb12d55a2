// Package platform turns a machine API's objects into small typed views, and the planner's decisions into writes.
// It holds what all machine APIs have in common. What sets one apart is in a package of its own, behind [Platform].
//
// It reads and writes objects as unstructured data, so an update keeps every field that this package does not know.
// It needs only the verbs get, list, watch and update, and delete and patch where those are granted.
//
// # What is where
//
//   - The interface that a platform implements: platform.go, with reports.go and optional.go.
//   - From an object to a view: a [Parser] makes a [Scalable], a [Machine], a [Cluster], a [HealthCheck] or an [InfraMachine].
//   - Why a Machine does not work: [Evidence], in evidence.go, with infra.go, event.go and provider.go.
//   - From views to the planner's input: [GroupObjects] and its method State, in state.go, with rollout.go and pool.go.
//   - Requests: a [Client] offers a [Source] for each watch, and [Client.Read] for a [Live] group, from which every write starts.
//     write.go changes the group, with relay_write.go for Rancher, and edit.go changes its Machines.
//
// The packages below this one:
//
//   - clusterapi, kubermatic and openshift are the platforms, and supported lists them.
//   - wire reads the fields of an object, and errorrules gives an error its failure class.
//   - handover and legacy hold parts that several platforms use, and platformtest helps to test them.
package platform
