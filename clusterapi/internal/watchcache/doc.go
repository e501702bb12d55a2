// Package watchcache watches the machine API and the workload cluster's Nodes, and answers questions about them from memory.
//
// It differs from a set of informers in three ways. It keeps a small parsed view of each object, and never the object. It also takes
// the replies to our own requests, so a read never goes back behind a write. And it follows the links between objects, so that
// a change of a Node, a Machine or a MachineSet is reported as a change of the group that it belongs to.
//
// It never writes to a cluster, and decides nothing.
package watchcache
