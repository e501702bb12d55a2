// Package txn has the words in which scaletx tells how a transaction went: the [Note] for each event
// in its life, the errors for a request that is refused, and the [Failure] of a replica.
//
// A transaction is one change of a group's replica count, which either completes or is rolled back.
// Package nodegroup runs transactions.
package txn
