// Package recovery decides when to replace a Machine that has failed outside a
// transaction. Like package planner it is pure, and its steps follow the same rules.
//
// No MachineSet controller backs off: it makes a new Machine as soon as an old
// one goes. Backoff therefore means waiting before we delete. One failed Machine
// is replaced as a probe. If a Machine made since then fails, the wait doubles.
// If one joins, the fault is over and the rest are replaced at once. It does not
// matter who caused that Machine to be made.
//
// assess.go finds the failed Machines, and what keeps them from being replaced.
// next.go decides what to do about them, and report.go tells people about those that stay.
package recovery
